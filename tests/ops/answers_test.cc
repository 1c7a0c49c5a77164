// Results worked out by hand or taken from tables.
#include "server/ops/sweep/values.h"
#include "tests/ops/evaluate.h"
#include "tests/support/status_matchers.h"

namespace assay::ops {
namespace {

Literal Doubles(Shape shape, Reals values) {
  return {{DType::kFloat64, std::move(shape)}, std::move(values)};
}

Literal Vector(DType dtype, Reals values) {
  const int64_t length = std::ssize(values) / Parts(dtype);
  return {{dtype, {length}}, std::move(values)};
}

void ExpectAnswer(std::string_view op, const std::vector<Literal>& inputs, const Attrs& attrs,
                  const Literal& answer) {
  SCOPED_TRACE(op);
  ASSERT_OK_AND_ASSIGN(const Example example, FromLiterals(op, inputs, attrs));
  EXPECT_EQ(TypeText(example.call.outputs[0]), TypeText(answer.type));
  EXPECT_THAT(Evaluate(example)[0].values,
              testing::Pointwise(testing::NanSensitiveDoubleNear(1e-9), answer.values));
}

Literal OneToSix() { return Doubles({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(Answers, Indexing) {
  const Literal index = Vector(DType::kInt32, {2, -3, 2});
  const Attrs last = {{"axis", int64_t{-1}}};
  ExpectAnswer("gather", {OneToSix(), index}, last, Doubles({2, 3}, {3, 1, 3, 6, 4, 6}));
  ExpectAnswer("gather", {OneToSix(), {{DType::kInt64, {}}, {1}}}, {}, Doubles({3}, {4, 5, 6}));
  ExpectAnswer("gather_grad", {OneToSix(), index, OneToSix()}, last,
               Doubles({2, 3}, {2, 0, 4, 5, 0, 10}));
  ExpectAnswer("atleast_3d", {Doubles({2}, {7, 8})}, {}, Doubles({1, 2, 1}, {7, 8}));
  ExpectAnswer("atleast_2d", {Doubles({}, {7})}, {}, Doubles({1, 1}, {7}));
  ExpectAnswer("transpose", {OneToSix()}, {}, Doubles({3, 2}, {1, 4, 2, 5, 3, 6}));
  ExpectAnswer("transpose", {Doubles({2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7})},
               {{"perm", Ints{1, -1, 0}}}, Doubles({2, 2, 2}, {0, 4, 1, 5, 2, 6, 3, 7}));
}

TEST(Answers, Arithmetic) {
  ExpectAnswer("sub", {Doubles({2, 1}, {10, 20}), Doubles({2}, {1, 2})}, {},
               Doubles({2, 2}, {9, 8, 19, 18}));
  ExpectAnswer("add", {Vector(DType::kInt8, {127}), Vector(DType::kInt8, {2})}, {},
               Vector(DType::kInt8, {-127}));
  ExpectAnswer("mul", {Vector(DType::kComplex64, {1, 2}), Vector(DType::kComplex64, {3, 4})}, {},
               Vector(DType::kComplex64, {-5, 10}));
  ExpectAnswer("div", {Doubles({3}, {1, -1, 0}), Doubles({}, {0})}, {},
               Doubles({3}, {kInf, -kInf, kNan}));
  ExpectAnswer("maximum", {Doubles({3}, {kNan, 1, 2}), Doubles({3}, {1, kNan, -3})}, {},
               Doubles({3}, {kNan, kNan, 2}));
}

TEST(Answers, Activations) {
  const std::vector<Literal> x = {Doubles({2}, {1, -2})};
  ExpectAnswer("relu", {Doubles({3}, {-1, 2, kNan})}, {}, Doubles({3}, {0, 2, kNan}));
  ExpectAnswer("sigmoid", x, {}, Doubles({2}, {0.7310585786, 0.1192029220}));
  ExpectAnswer("silu", x, {}, Doubles({2}, {0.7310585786, -0.2384058440}));
  ExpectAnswer("tanh", x, {}, Doubles({2}, {0.7615941560, -0.9640275801}));
  ExpectAnswer("exp", x, {}, Doubles({2}, {2.7182818285, 0.1353352832}));
  ExpectAnswer("log", {Doubles({3}, {2, 0, -1})}, {}, Doubles({3}, {0.6931471806, -kInf, kNan}));
  ExpectAnswer("gelu", x, {}, Doubles({2}, {0.8413447461, -0.0455002639}));
  ExpectAnswer("gelu", x, {{"approximate", "tanh"}}, Doubles({2}, {0.8411919906, -0.0454023059}));
}

TEST(Answers, Cast) {
  ExpectAnswer("cast", {Doubles({4}, {257, 259, 257 + 0x1p-40, 3.14})}, {{"to", "bfloat16"}},
               Vector(DType::kBFloat16, {256, 260, 258, 3.140625}));
  ExpectAnswer("cast", {Doubles({2}, {-0.9, 255.9})}, {{"to", "uint8"}},
               Vector(DType::kUint8, {0, 255}));
  ExpectAnswer("cast", {Doubles({3}, {0, 0.1, kNan})}, {{"to", "bool"}},
               Vector(DType::kBool, {0, 1, 1}));
}

TEST(Answers, Reductions) {
  const Attrs first = {{"axis", int64_t{0}}};
  ExpectAnswer("sum", {OneToSix()}, {}, Doubles({}, {21}));
  ExpectAnswer("sum", {OneToSix()}, {{"axes", Ints{}}}, OneToSix());
  ExpectAnswer("mean", {OneToSix()}, {{"axes", int64_t{0}}, {"keepdims", int64_t{1}}},
               Doubles({1, 3}, {2.5, 3.5, 4.5}));
  ExpectAnswer("sum", {Doubles({0}, {})}, {}, Doubles({}, {0}));
  ExpectAnswer("mean", {Doubles({0}, {})}, {}, Doubles({}, {kNan}));
  ExpectAnswer("cumsum", {OneToSix()}, first, Doubles({2, 3}, {1, 2, 3, 5, 7, 9}));
  const Literal tied = Doubles({2, 3}, {-2, -1, -1, kInf, kNan, kNan});
  ExpectAnswer("max", {tied}, {{"axes", Ints{1}}}, Doubles({2}, {-1, kNan}));
  ExpectAnswer("argmax", {tied}, {}, Vector(DType::kInt64, {1, 1}));
}

TEST(Answers, SoftmaxAndNorms) {
  const std::vector<Literal> logits = {Doubles({3}, {-kInf, 1000, 1000 + std::log(3)})};
  ExpectAnswer("softmax", logits, {}, Doubles({3}, {0, 0.25, 0.75}));
  ExpectAnswer("log_softmax", logits, {}, Doubles({3}, {-kInf, std::log(0.25), std::log(0.75)}));
  const Literal weight = Doubles({2}, {5, 10});
  ExpectAnswer("layer_norm", {Doubles({2}, {1, 7}), weight, Doubles({2}, {1, 2})},
               {{"epsilon", 16.0}}, Doubles({2}, {-2, 8}));
  ExpectAnswer("rms_norm", {Doubles({2}, {1, 7}), weight}, {{"epsilon", 75.0}},
               Doubles({2}, {0.5, 7}));
}

TEST(Answers, Products) {
  ExpectAnswer("matmul", {OneToSix(), Doubles({3, 2}, {1, 0, 0, 1, 1, 1})}, {},
               Doubles({2, 2}, {4, 5, 10, 11}));
  ExpectAnswer("matmul", {Doubles({2}, {1, -1}), OneToSix()}, {}, Doubles({3}, {-3, -3, -3}));
  ExpectAnswer("matmul", {Doubles({1, 0}, {}), Doubles({0, 1}, {})}, {}, Doubles({1, 1}, {0}));
  // Two query heads share a key head, and the first query sees the first key alone.
  ExpectAnswer("attention",
               {Doubles({1, 2, 2, 1}, {9, 1, 9, 0}), Doubles({1, 1, 2, 1}, {0, std::log(3)}),
                Doubles({1, 1, 2, 1}, {4, 8})},
               {{"causal", int64_t{1}}}, Doubles({1, 2, 2, 1}, {4, 7, 4, 6}));
}

TEST(Answers, CastToFloat8) {
  const Literal x = Doubles({5}, {17, 19, 464, 465, -kInf});
  ExpectAnswer("cast", {x}, {{"to", "float8_e4m3fn"}},
               Vector(DType::kFloat8E4M3, {16, 20, 448, 448, -448}));
  ExpectAnswer("cast", {x}, {{"to", "float8_e4m3fn"}, {"saturate", int64_t{0}}},
               Vector(DType::kFloat8E4M3, {16, 20, 448, kNan, kNan}));
  ExpectAnswer("cast", {x}, {{"to", "float8_e5m2"}},
               Vector(DType::kFloat8E5M2, {16, 20, 448, 448, -57344}));
}

TEST(Answers, FusedLayers) {
  ExpectAnswer("silu_and_mul", {Doubles({4}, {1, -2, 10, 1})}, {},
               Doubles({2}, {7.310585786, -0.2384058440}));
  ExpectAnswer("gelu_and_mul", {Doubles({2}, {1, 2})}, {}, Doubles({1}, {1.6826894921}));
  ExpectAnswer("add_rms_norm", {Doubles({2}, {0, 3}), Doubles({2}, {1, 4}), Doubles({2}, {4, 9})},
               {{"epsilon", 75.0}, {"weight_offset", 1.0}}, Doubles({2}, {0.5, 7}));
  // A quarter turn of the first pair and a half turn of the second.
  const std::vector<Literal> rope = {Doubles({1, 1, 5}, {1, 2, 3, 4, 5}),
                                     {{DType::kFloat32, {2, 2}}, {1, 1, 0, -1}},
                                     {{DType::kFloat32, {2, 2}}, {0, 0, 1, 0}},
                                     Vector(DType::kInt64, {1})};
  ExpectAnswer("rope", rope, {}, Doubles({1, 1, 5}, {-3, -2, 1, -4, 5}));
  ExpectAnswer("rope", rope, {{"interleaved", int64_t{1}}}, Doubles({1, 1, 5}, {-2, 1, -3, -4, 5}));
}

TEST(Answers, CrossEntropy) {
  const Literal logits = Doubles({2, 2}, {0, std::log(3), 5, 6});
  const Literal labels = Vector(DType::kInt64, {0, -100});
  ExpectAnswer("cross_entropy", {logits, labels}, {}, Doubles({}, {std::log(4)}));
  ExpectAnswer("cross_entropy", {logits, labels}, {{"reduction", "none"}, {"label_smoothing", 0.5}},
               Doubles({2}, {std::log(4) - std::log(3) / 4, 0}));
  ExpectAnswer("cross_entropy", {logits, Vector(DType::kInt64, {-100, -100})}, {},
               Doubles({}, {kNan}));
}

TEST(Answers, ScaledMatmulAndConvolution) {
  ExpectAnswer("scaled_matmul",
               {{{DType::kInt8, {1, 2}}, {3, 4}},
                {{DType::kInt8, {2, 2}}, {1, 2, 3, 4}},
                {{DType::kFloat32, {1, 2}}, {1, 10}},
                {{DType::kFloat32, {1, 2}}, {1, 0.5}}},
               {{"to", "float32"}}, {{DType::kFloat32, {1, 2}}, {123, 83}});
  ExpectAnswer(
      "conv2d",
      {Doubles({1, 1, 1, 4}, {1, 2, 3, 4}), Doubles({1, 1, 1, 2}, {1, 10}), Doubles({1}, {100})},
      {{"stride", Ints{1, 2}}, {"padding", Ints{0, 1}}, {"dilation", Ints{1, 2}}},
      Doubles({1, 1, 1, 2}, {120, 142}));
}

TEST(Answers, MaskedAndPagedAttention) {
  // With equal scores, a query gives the mean of the values that it sees.
  const Literal values = Doubles({1, 1, 3, 1}, {1, 2, 6});
  ExpectAnswer("attention", {Doubles({1, 1, 2, 1}, {}), values, values},
               {{"causal", int64_t{1}}, {"causal_align", "bottom_right"}, {"window", int64_t{2}}},
               Doubles({1, 1, 2, 1}, {1.5, 4}));
  const Literal cache = Doubles({2, 2, 1, 1}, {6, kNan, 1, 2});
  ExpectAnswer("paged_attention",
               {Doubles({2, 1, 1}, {}),
                cache,
                cache,
                Vector(DType::kInt32, {0, 2}),
                Vector(DType::kInt32, {3}),
                {{DType::kInt32, {1, 3}}, {1, 0, -7}}},
               {}, Doubles({2, 1, 1}, {1.5, 3}));
}

TEST(Answers, KernelsSeeNormalizedAttributes) {
  ASSERT_OK_AND_ASSIGN(const Example sum,
                       FromLiterals("sum", {Doubles({1, 1, 1}, {})}, {{"axes", Ints{-1, 0}}}));
  EXPECT_EQ(sum.call.attrs, (Attrs{{"axes", Ints{0, 2}}, {"keepdims", int64_t{0}}}));
  const Literal heads = Doubles({1, 1, 1, 16}, {});
  ASSERT_OK_AND_ASSIGN(const Example attention, FromLiterals("attention", {heads, heads, heads}));
  EXPECT_EQ(attention.call.attrs, (Attrs{{"causal", int64_t{0}},
                                         {"causal_align", "top_left"},
                                         {"scale", 0.25},
                                         {"softcap", 0.0},
                                         {"window", int64_t{0}}}));
}

}  // namespace
}  // namespace assay::ops
