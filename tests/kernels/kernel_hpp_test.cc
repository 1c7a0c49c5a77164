#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <assay/kernel.hpp>
#include <iterator>
#include <typeinfo>
#include <utility>

namespace assay {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class KernelHppTest : public ::testing::Test {
 protected:
  KernelHppTest() {
    call_.message = message_;
    call_.message_size = sizeof message_;
  }

  char message_[64] = {};
  AssayCall call_ = {};
};

TEST_F(KernelHppTest, DispatchPicksTheTypeOfEachDType) {
  const std::pair<DLDataType, const std::type_info&> cases[] = {
      {{ASSAY_DL_BOOL, 8, 1}, typeid(bool)},
      {{kDLUInt, 8, 1}, typeid(uint8_t)},
      {{kDLInt, 8, 1}, typeid(int8_t)},
      {{kDLInt, 64, 1}, typeid(int64_t)},
      {{10, 8, 1}, typeid(Float8E4M3FN)},
      {{12, 8, 1}, typeid(Float8E5M2)},
      {{kDLFloat, 16, 1}, typeid(Half)},
      {{kDLBfloat, 16, 1}, typeid(BFloat16)},
      {{kDLFloat, 64, 1}, typeid(double)},
      {{kDLComplex, 64, 1}, typeid(Complex<float>)},
      {{kDLComplex, 128, 1}, typeid(Complex<double>)},
  };
  for (const auto& entry : cases) {
    const auto check = [&]<typename T>() {
      return typeid(T) == entry.second ? ASSAY_INDEX_ERROR : ASSAY_FAILED;
    };
    EXPECT_EQ(
        (Dispatch<bool, Integers, Float8s, Types<Floats, Complexes>>(&call_, entry.first, check)),
        ASSAY_INDEX_ERROR)
        << entry.second.name();
  }
}

TEST_F(KernelHppTest, DispatchRefusesAnotherDTypeByName) {
  const auto succeed = []<typename T>() { return ASSAY_OK; };
  EXPECT_EQ(Dispatch<Half>(&call_, {kDLBfloat, 16, 1}, succeed), ASSAY_UNSUPPORTED);
  EXPECT_STREQ(message_, "this kernel does not cover bfloat16");
  EXPECT_EQ(Dispatch<Integers>(&call_, {ASSAY_DL_BOOL, 8, 1}, succeed), ASSAY_UNSUPPORTED);
  EXPECT_STREQ(message_, "this kernel does not cover bool");
  EXPECT_EQ(Dispatch<FloatsUpTo32>(&call_, {kDLFloat, 64, 1}, succeed), ASSAY_UNSUPPORTED);
  EXPECT_STREQ(message_, "this kernel does not cover float64");
}

// Kernels that dispatch on Floats need not compile for fp8.
TEST_F(KernelHppTest, FloatsLeavesOutFp8) {
  const auto succeed = []<typename T>() { return ASSAY_OK; };
  EXPECT_EQ(Dispatch<Floats>(&call_, {ASSAY_DL_FLOAT8_E4M3FN, 8, 1}, succeed), ASSAY_UNSUPPORTED);
  EXPECT_STREQ(message_, "this kernel does not cover float8_e4m3fn");
  EXPECT_EQ(Dispatch<Floats>(&call_, {ASSAY_DL_FLOAT8_E5M2, 8, 1}, succeed), ASSAY_UNSUPPORTED);
  EXPECT_STREQ(message_, "this kernel does not cover float8_e5m2");
}

TEST_F(KernelHppTest, RefuseCutsALongReason) {
  call_.message_size = 6;
  EXPECT_EQ(Refuse(&call_, ASSAY_VALUE_ERROR, "%d is odd", 123), ASSAY_VALUE_ERROR);
  EXPECT_STREQ(message_, "123 i");
}

TEST_F(KernelHppTest, AttributesAreReadByNameOrFallBack) {
  const int64_t ints[] = {2, 0};
  const double floats[] = {0.5};
  const AssayAttr attrs[] = {
      {"axis", ASSAY_ATTR_INT, 3, 3.0, nullptr, nullptr, 0, nullptr, 0},
      {"mode", ASSAY_ATTR_STRING, 0, 0, "tanh", nullptr, 0, nullptr, 0},
      {"perm", ASSAY_ATTR_INTS, 0, 0, nullptr, ints, 2, nullptr, 0},
      {"taps", ASSAY_ATTR_FLOATS, 0, 0, nullptr, nullptr, 0, floats, 1},
  };
  call_.attrs = attrs;
  call_.num_attrs = std::size(attrs);
  EXPECT_EQ(IntAttr(&call_, "axis", 7), 3);
  EXPECT_EQ(FloatAttr(&call_, "axis"), 3.0);
  EXPECT_EQ(StringAttr(&call_, "mode"), "tanh");
  EXPECT_THAT(IntsAttr(&call_, "perm"), ElementsAre(2, 0));
  EXPECT_THAT(FloatsAttr(&call_, "taps"), ElementsAre(0.5));

  EXPECT_EQ(IntAttr(&call_, "other", 7), 7);
  EXPECT_EQ(FloatAttr(&call_, "other", 0.25), 0.25);
  EXPECT_EQ(StringAttr(&call_, "other", "none"), "none");
  EXPECT_THAT(IntsAttr(&call_, "other"), IsEmpty());
}

TEST(ViewTest, FollowsStrides) {
  int32_t data[] = {0, 1, 2, 3, 4, 5};
  int64_t shape[] = {3, 1, 2};
  int64_t transposed[] = {1, 99, 3};
  const View<int32_t> view(DLTensor{data, {}, 3, {}, shape, transposed, 0});
  EXPECT_EQ(view.Size(), 6);
  EXPECT_EQ(view.Size(1, 3), 2);
  EXPECT_FALSE(view.IsContiguous());
  EXPECT_EQ(view(2, 0, 1), 5);
  const int32_t row_major[] = {view[0], view[1], view[2], view[3], view[4], view[5]};
  EXPECT_THAT(row_major, ElementsAre(0, 3, 1, 4, 2, 5));

  int64_t dense[] = {2, 99, 1};
  EXPECT_TRUE(View<int32_t>(DLTensor{data, {}, 3, {}, shape, dense, 0}).IsContiguous());
}

TEST(ViewTest, BroadcastsAlongMissingAxesAndThoseOfLengthOne) {
  int32_t data[] = {10, 99, 20};
  int64_t shape[] = {2, 1};
  int64_t strides[] = {2, 1};
  int64_t out_shape[] = {2, 2, 3};
  int64_t out_strides[] = {6, 3, 1};
  const View<float> out(DLTensor{nullptr, {}, 3, {}, out_shape, out_strides, 0});
  const auto view = View<int32_t>(DLTensor{data, {}, 2, {}, shape, strides, 0}).BroadcastTo(out);
  ASSERT_EQ(view.Size(), 12);
  for (int i = 0; i < 12; ++i) EXPECT_EQ(view[i], i / 3 % 2 == 0 ? 10 : 20) << i;
  EXPECT_EQ(view(1, 1, 2), 20);

  const View<int32_t> scalar(DLTensor{data, {}, 0, {}, nullptr, nullptr, 0});
  EXPECT_EQ(scalar.BroadcastTo(out)[11], 10);
}

TEST(ViewTest, AScalarHasOneElementAndNoStrides) {
  float value = 4;
  const View<const float> view(DLTensor{&value, {}, 0, {}, nullptr, nullptr, 0});
  EXPECT_EQ(view.Size(), 1);
  EXPECT_TRUE(view.IsContiguous());
  EXPECT_EQ(view(), 4);
  EXPECT_EQ(view[0], 4);
}

}  // namespace
}  // namespace assay
