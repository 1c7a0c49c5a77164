#include "report/json_text.h"

#include <gmock/gmock.h>
#include <google/protobuf/util/json_util.h>

#include "tests/client/report/from_text.h"

namespace assay::client {
namespace {

namespace pb = google::protobuf;

TEST(ToJson, IsReadBackByProtobufWithoutLoss) {
  const auto report = FromText<v1::Report>(R"(
    format_version: 1
    jobs { seed: 18446744073709551615 create_time { seconds: 1700000000 nanos: 5 } notes: ["a", "{"] }
    results {
      name: "quote \" slash \\ tab \t line \n bell \007 é" verdict: VERDICT_FLAKY expected_failure: true
      checks { mismatches {
        worst { index: [0, 9007199254740993] got { real: nan } expected { integer: 0 } allowed: inf }
        worst { got { complex { real: -inf imag: 1e-300 } } expected { real: 0.1 } }
        heat_map { rows: 1 wrong: [0.1, 1] } } } })");
  v1::Report read;
  ASSERT_TRUE(pb::util::JsonStringToMessage(ToJson(report), &read).ok()) << ToJson(report);
  EXPECT_EQ(read.SerializeAsString(), report.SerializeAsString()) << read.DebugString();
}

TEST(ToJson, PrintsZerosButNotWhatIsAbsent) {
  EXPECT_EQ(ToJson(FromText<v1::Mismatches::Element>("got { real: -0.0 }")),
            R"({"index":[],"got":{"real":-0.0},"allowed":0})");
}

TEST(ToJson, PrintsAMapAsASortedObject) {
  const auto environment = FromText<v1::Environment>(
      R"(python_packages { key: "b" value: "2" } python_packages { key: "a" value: "1" })");
  EXPECT_THAT(ToJson(environment), testing::HasSubstr(R"("python_packages":{"a":"1","b":"2"})"));
}

// Bytes, other maps and most well-known types have JSON forms of their own.
void ExpectPlainFields(const pb::Descriptor& type) {
  if (type.well_known_type() == pb::Descriptor::WELLKNOWNTYPE_TIMESTAMP) return;
  EXPECT_EQ(type.file()->package(), "assay.v1") << type.full_name();
  for (int i = 0; i < type.field_count(); ++i) {
    const pb::FieldDescriptor& field = *type.field(i);
    EXPECT_NE(field.type(), pb::FieldDescriptor::TYPE_BYTES) << field.full_name();
    EXPECT_TRUE(!field.is_map() ||
                field.message_type()->map_key()->type() == pb::FieldDescriptor::TYPE_STRING)
        << field.full_name();
    if (field.message_type() != nullptr) ExpectPlainFields(*field.message_type());
  }
}

TEST(ToJson, CoversEveryKindOfFieldInAReport) { ExpectPlainFields(*v1::Report::descriptor()); }

}  // namespace
}  // namespace assay::client
