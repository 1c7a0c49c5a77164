// Each refusal has the right kind, and names the input and the value.
#include "server/ops/sweep/values.h"
#include "tests/ops/evaluate.h"
#include "tests/support/status_matchers.h"

namespace assay::ops {
namespace {

constexpr auto kValueError = absl::StatusCode::kInvalidArgument;
constexpr auto kTypeError = absl::StatusCode::kFailedPrecondition;
constexpr auto kIndexError = absl::StatusCode::kOutOfRange;

Literal Singles(Shape shape, Reals values = {}) {
  return {{DType::kFloat32, std::move(shape)}, std::move(values)};
}

Literal Longs(Shape shape, Reals values = {}) {
  return {{DType::kInt64, std::move(shape)}, std::move(values)};
}

void ExpectRefusal(std::string_view op, const std::vector<Literal>& inputs, const Attrs& attrs,
                   const std::string& text, absl::StatusCode code = kValueError) {
  EXPECT_THAT(FromLiterals(op, inputs, attrs).status(), IsError(code, text)) << op;
}

TEST(Refusals, Attributes) {
  ExpectRefusal("sum", {Singles({2})}, {{"keepdim", int64_t{1}}}, "did you mean 'keepdims'?");
  ExpectRefusal("sum", {Singles({2})}, {{"keepdims", int64_t{2}}}, "must be true or false");
  ExpectRefusal("softmax", {Singles({2})}, {{"axis", 0.5}}, "`axis` of softmax must be an integer");
  ExpectRefusal("relu", {Singles({2})}, {{"axis", int64_t{0}}}, "relu has no attributes");
  ExpectRefusal("gelu", {Singles({2})}, {{"approximate", "fast"}}, "approximate is `fast`");
}

TEST(Refusals, Types) {
  ExpectRefusal("softmax", {Longs({2})}, {}, "x is int64, but softmax takes float16", kTypeError);
  ExpectRefusal("add", {Singles({2}), Longs({2})}, {}, "y is int64", kTypeError);
  ExpectRefusal("gather", {Singles({2}), Singles({1})}, {}, "index is float32", kTypeError);
  ExpectRefusal("normal", {Singles({}), Longs({})}, {}, "std is int64", kTypeError);
  ExpectRefusal("cast", {Singles({})}, {{"to", "complex64"}}, "to is complex64", kTypeError);
  EXPECT_THAT(Sweep(*FindOperator("div"), DType::kInt8), IsError(kTypeError, "int8"));
}

TEST(Refusals, RanksAndAxes) {
  ExpectRefusal("atleast_1d", {}, {}, "one or more inputs");
  ExpectRefusal("add", {Singles({2})}, {}, "takes the inputs [x, y], but has 1 input");
  ExpectRefusal("relu", {Singles(Shape(9, 1))}, {}, "x has rank 9");
  ExpectRefusal("gather", {Singles(Shape(8, 1)), Longs({1, 1})}, {}, "out has rank 9");
  ExpectRefusal("softmax", {Singles({})}, {}, "axis -1 is out of range for x, which has shape []");
  ExpectRefusal("sum", {Singles({2, 3})}, {{"axes", Ints{1, -1}}}, "names axis 1 of x twice");
  ExpectRefusal("sum", {Singles({2, 3})}, {{"axes", Ints{2}}}, "axes: axis 2 is out of range");
  ExpectRefusal("transpose", {Singles({2, 3})}, {{"perm", Ints{0}}}, "perm is [0]");
  ExpectRefusal("max", {Singles({2, 0})}, {}, "empty axis 1");
  ExpectRefusal("argmax", {Singles({0, 0})}, {}, "empty axis 1");
  EXPECT_THAT(Sweep(*FindOperator("cumsum"), DType::kInt32, {.given = {{"axis", int64_t{8}}}}),
              IsError(kValueError, "axis 8"));
}

TEST(Refusals, OperatorsOfModels) {
  ExpectRefusal("topk", {Singles({3})}, {}, "needs the attribute k");
  ExpectRefusal("topk", {Singles({3})}, {{"k", int64_t{4}}}, "k is 4, but axis 0 of x has 3");
  ExpectRefusal("quantize", {Singles({1, 6})}, {{"group", int64_t{4}}}, "divide the 6 columns");
  ExpectRefusal("cross_entropy", {Singles({1, 2}), Longs({1}, {2})}, {}, "labels[0] is 2",
                kIndexError);
  const Literal table = Singles({2, 1});
  ExpectRefusal("rope", {Singles({1, 1, 2}), table, table, Longs({1}, {2})}, {},
                "positions[0] is 2", kIndexError);
  ExpectRefusal("rope", {Singles({1, 1, 1}), table, table, Longs({1})}, {}, "only 0 pairs");
  const Literal bytes = {{DType::kInt8, {3, 3}}};
  ExpectRefusal("scaled_matmul", {bytes, bytes, Singles({2, 1}), Singles({1, 1})}, {},
                "scale_a has shape [2, 1]");
  const Literal one = Singles({1, 1, 1, 1});
  ExpectRefusal("conv2d", {one, one, Singles({2})}, {}, "bias has shape [2]");
  ExpectRefusal("attention", {one, one, one}, {{"window", int64_t{2}}}, "causal");
}

TEST(Refusals, Shapes) {
  ExpectRefusal("mul", {Singles({2}), Singles({3})}, {}, "y has shape [3], which do not broadcast");
  ExpectRefusal("silu_grad", {Singles({2}), Singles({1})}, {}, "grad_out has shape [1]");
  ExpectRefusal("layer_norm", {Singles({2, 3}), Singles({3}), Singles({2})}, {},
                "bias has shape [2]");
  ExpectRefusal("matmul", {Singles({}), Singles({1})}, {}, "neither may be 0-D");
  ExpectRefusal("matmul", {Singles({2, 3}), Singles({2, 3})}, {}, "inner dimensions differ");
  ExpectRefusal("matmul", {Singles({2, 1, 1}), Singles({3, 1, 1})}, {}, "do not broadcast");
  const auto attend = [](const Shape& q, const Shape& kv, const std::string& text) {
    ExpectRefusal("attention", {Singles(q), Singles(kv), Singles(kv)}, {}, text);
  };
  attend({1, 1, 1}, {1, 1, 1, 1}, "rank 4");
  attend({1, 3, 1, 1}, {1, 2, 1, 1}, "must divide");
  attend({1, 1, 1, 1}, {1, 0, 1, 1}, "must divide");
  attend({1, 1, 1, 1}, {1, 1, 0, 1}, "at least one key");
  attend({1, 1, 1, 0}, {1, 1, 1, 0}, "may not be empty");
}

TEST(Refusals, Values) {
  ExpectRefusal("gather", {Singles({3}), Longs({2}, {-3, 3})}, {}, "index[1] is 3", kIndexError);
  ExpectRefusal("gather_grad", {Singles({3}), Longs({}, {-4}), Singles({})}, {}, "index is -4",
                kIndexError);
  ExpectRefusal("normal", {Singles({}), Singles({2}, {0, -1})}, {}, "std[1] is -1");
  ExpectRefusal("normal", {Singles({}), Singles({}, {kNan})}, {}, "std is nan");
  ExpectRefusal("cast", {Singles({2}, {-128.5, 128})}, {{"to", "int8"}}, "x[1] is 128");
  ExpectRefusal("cast", {Singles({}, {0x1p63})}, {{"to", "int64"}}, "does not fit int64");
  ExpectRefusal("cast", {Singles({}, {kNan})}, {{"to", "int32"}}, "x is nan");
  ExpectRefusal("cast", {Longs({}, {-1})}, {{"to", "uint8"}}, "x is -1");
  ExpectRefusal("rms_norm", {Singles({1}), Singles({1})}, {{"epsilon", -1.0}}, "epsilon is -1");
}

TEST(Refusals, Uniform) {
  const auto range = [](double min, double max) {
    return Attrs{{"shape", Ints{}}, {"min", min}, {"max", max}};
  };
  ExpectRefusal("uniform", {}, {}, "needs the attribute shape");
  ExpectRefusal("uniform", {}, {{"shape", Ints{2, -1}}}, "negative extent");
  ExpectRefusal("uniform", {}, {{"shape", Ints(4, 1 << 20)}}, "overflows");
  ExpectRefusal("uniform", {}, range(1, 1), "min is 1 and max is 1");
  ExpectRefusal("uniform", {}, range(2048.5, 2050), "no float16 lies");
  ExpectRefusal("uniform", {}, range(65'505, 1e6), "no float16 lies");
  EXPECT_OK(FromLiterals("uniform", {}, range(2048.5, 2050.5)));
  EXPECT_OK(FromLiterals("uniform", {}, range(-2049, -2047.5)));
}

}  // namespace
}  // namespace assay::ops
