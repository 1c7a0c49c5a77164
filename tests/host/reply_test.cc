#include "server/host/pool/reply.h"

#include <cmath>
#include <csignal>

#include "tests/support/status_matchers.h"

namespace assay::host {
namespace {

Observation ObserveReply(const wire::Reply& reply) {
  ReplyReader reader(7);
  Observation observation;
  const std::string frame = wire::Frame(reply);
  for (size_t i = 0; i < frame.size(); ++i) {
    EXPECT_EQ(reader.Take(frame.substr(i, 1), observation).value(), i + 1 == frame.size());
  }
  return observation;
}

TEST(ReplyTest, ShortensLongTexts) {
  wire::Reply reply;
  reply.set_id(7);
  reply.set_message(std::string(5000, 'x'));
  const Observation seen = ObserveReply(reply);
  EXPECT_EQ(seen.ending, Observation::kReplied);
  EXPECT_EQ(seen.reply.message().size(), 4096);
}

TEST(ReplyTest, WaitsThroughNoticesOfCompiling) {
  wire::Reply notice;
  notice.set_compiling(true);
  ReplyReader reader(7);
  Observation observation;
  EXPECT_FALSE(reader.Take(wire::Frame(notice), observation).value());
  EXPECT_TRUE(reader.compiling());
  notice.set_compiling(false);
  wire::Reply reply;
  reply.set_id(7);
  EXPECT_TRUE(reader.Take(wire::Frame(notice) + wire::Frame(reply), observation).value());
  EXPECT_FALSE(reader.compiling());
  EXPECT_EQ(observation.ending, Observation::kReplied);
}

TEST(ReplyTest, RefusesImpossibleTimings) {
  wire::Reply reply;
  reply.set_id(7);
  reply.add_sample_seconds(NAN);
  EXPECT_EQ(ObserveReply(reply).ending, Observation::kDied);
}

TEST(ReplyTest, KeepsOnlyTheCrashOfAReplyThatHasOne) {
  wire::Reply reply;
  reply.set_message("all is well");
  reply.mutable_crash()->set_signal(SIGSEGV);
  const Observation seen = ObserveReply(reply);
  EXPECT_EQ(seen.ending, Observation::kDied);
  EXPECT_THAT(seen.cause, testing::HasSubstr("SIGSEGV"));
  EXPECT_EQ(seen.reply.message(), "");
}

}  // namespace
}  // namespace assay::host
