// The imports of a Python file, found without running it.
#ifndef ASSAY_CLIENT_SUITE_CODE_IMPORTS_H_
#define ASSAY_CLIENT_SUITE_CODE_IMPORTS_H_

#include <string>
#include <string_view>
#include <vector>

namespace assay::client {

struct Import {
  // The number of dots before a relative name.
  int level = 0;
  // `from a.b import c` gives {a, b, c}, although c may be no module.
  std::vector<std::string> parts;

  bool operator==(const Import&) const = default;
};

// All of them, inside functions and conditions too. It takes any bytes.
std::vector<Import> ScanImports(std::string_view text);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_CODE_IMPORTS_H_
