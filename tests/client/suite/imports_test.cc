#include "client/suite/code/imports.h"

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace assay::client {
namespace {

using testing::ElementsAre;

std::vector<std::string> Imported(std::string_view text) {
  std::vector<std::string> names;
  for (const Import& import : ScanImports(text)) {
    names.push_back(std::string(import.level, '.') + absl::StrJoin(import.parts, "."));
  }
  return names;
}

TEST(ImportsTest, FindsEveryForm) {
  EXPECT_THAT(Imported("import a.b as c, d\nif x: import e; from ..f.g import h, i as j"),
              ElementsAre("a.b", "d", "e", "..f.g.h", "..f.g.i"));
  EXPECT_THAT(Imported("from . import (\r\n  a,  # b,\r\n  c\r\n)\r\nfrom d \\\r\n import *"),
              ElementsAre(".a", ".c", "d"));
}

TEST(ImportsTest, PassesOverCommentsStringsAndOtherUsesOfFrom) {
  EXPECT_THAT(Imported("# import a\n'''it's\nimport b'''\nx = \"\\\" import c\"\n"
                       "yield from d\nimport e\nraise F from g"),
              ElementsAre("e"));
}

TEST(ImportsTest, TakesAFileThatBreaksOffAnywhere) {
  const std::string text = "from .a import (b as c, \\\n d)\n'''\\\\'\"";
  for (size_t length = 0; length <= text.size(); ++length) {
    EXPECT_LE(Imported(text.substr(0, length)).size(), 2);
  }
}

}  // namespace
}  // namespace assay::client
