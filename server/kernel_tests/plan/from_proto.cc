#include "server/kernel_tests/plan/from_proto.h"

#include <fmt/ranges.h>

#include <cmath>

namespace assay::kernel_tests {
namespace {

using ops::Fill;

template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <typename... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

absl::StatusOr<Fill::Constant> ConstantFromProto(const v1::Scalar& scalar) {
  if (scalar.has_integer()) return Fill::Constant{scalar.integer()};
  if (scalar.has_real()) return Fill::Constant{std::complex(scalar.real())};
  if (!scalar.has_complex()) return InvalidArgument("generator.constant: has no value");
  return Fill::Constant{std::complex(scalar.complex().real(), scalar.complex().imag())};
}

void SetConstant(const Fill::Constant& constant, v1::Scalar& scalar) {
  const auto* number = std::get_if<std::complex<double>>(&constant.value);
  if (number == nullptr) return scalar.set_integer(std::get<int64_t>(constant.value));
  if (number->imag() == 0) return scalar.set_real(number->real());
  scalar.mutable_complex()->set_real(number->real());
  scalar.mutable_complex()->set_imag(number->imag());
}

void SetRange(double low, double high, v1::Generator::Range& range) {
  range.set_low(low);
  range.set_high(high);
}

}  // namespace

absl::StatusOr<Fill> FillFromProto(const v1::Generator& generator) {
  Fill fill{.ramp = generator.ramp()};
  if (generator.has_uniform()) {
    fill.kind = Fill::Uniform{generator.uniform().low(), generator.uniform().high()};
  } else if (generator.has_normal()) {
    fill.kind = Fill::Normal{generator.normal().mean(), generator.normal().std()};
  } else if (generator.has_integers()) {
    fill.kind = Fill::Integers{generator.integers().low(), generator.integers().last()};
  } else if (generator.has_constant()) {
    ASSAY_ASSIGN_OR_RETURN(fill.kind, ConstantFromProto(generator.constant()));
  } else if (generator.has_distinct()) {
    fill.kind = Fill::Distinct{};
  } else if (generator.has_magnitudes()) {
    fill.kind = Fill::Magnitudes{generator.magnitudes().low(), generator.magnitudes().high()};
  }
  const v1::Generator::Sprinkle& sprinkle = generator.sprinkle();
  if (!v1::Generator::Sprinkle::Where_IsValid(sprinkle.where())) {
    return InvalidArgument("generator.sprinkle.where: not a known place");
  }
  fill.sprinkle = {{sprinkle.values().begin(), sprinkle.values().end()},
                   static_cast<Fill::Sprinkle::Where>(sprinkle.where()),
                   sprinkle.fraction()};
  return fill;
}

v1::Generator FillToProto(const Fill& fill) {
  v1::Generator out;
  std::visit(
      Overloaded{
          [](Fill::Default) {},
          [&](Fill::Uniform kind) { SetRange(kind.low, kind.high, *out.mutable_uniform()); },
          [&](Fill::Magnitudes kind) { SetRange(kind.low, kind.high, *out.mutable_magnitudes()); },
          [&](Fill::Normal kind) {
            out.mutable_normal()->set_mean(kind.mean);
            out.mutable_normal()->set_std(kind.std);
          },
          [&](Fill::Integers kind) {
            out.mutable_integers()->set_low(kind.low);
            out.mutable_integers()->set_last(kind.last);
          },
          [&](Fill::Constant kind) { SetConstant(kind, *out.mutable_constant()); },
          [&](Fill::Distinct) { out.mutable_distinct(); },
      },
      fill.kind);
  out.set_ramp(fill.ramp);
  if (!fill.sprinkle.values.empty()) {
    v1::Generator::Sprinkle& sprinkle = *out.mutable_sprinkle();
    sprinkle.mutable_values()->Add(fill.sprinkle.values.begin(), fill.sprinkle.values.end());
    sprinkle.set_where(static_cast<v1::Generator::Sprinkle::Where>(fill.sprinkle.where));
    sprinkle.set_fraction(fill.sprinkle.fraction);
  }
  return out;
}

std::optional<ops::Attr> AttrFromProto(const v1::Attr& attr) {
  const auto& integers = attr.integers().values();
  const auto& reals = attr.reals().values();
  if (attr.has_integer()) return attr.integer();
  if (attr.has_real()) return attr.real();
  if (attr.has_text()) return attr.text();
  if (attr.has_integers()) return ops::Ints(integers.begin(), integers.end());
  if (attr.has_reals()) return ops::Reals(reals.begin(), reals.end());
  return std::nullopt;
}

v1::Attr AttrToProto(const ops::Attr& attr) {
  v1::Attr out;
  std::visit(Overloaded{
                 [&](int64_t value) { out.set_integer(value); },
                 [&](double value) { out.set_real(value); },
                 [&](const std::string& value) { out.set_text(value); },
                 [&](const ops::Ints& list) {
                   out.mutable_integers()->mutable_values()->Add(list.begin(), list.end());
                 },
                 [&](const ops::Reals& list) {
                   out.mutable_reals()->mutable_values()->Add(list.begin(), list.end());
                 },
             },
             attr);
  return out;
}

std::string RealText(double value) {
  if (std::isnan(value)) return std::signbit(value) ? "-.nan" : ".nan";
  if (std::isinf(value)) return value < 0 ? "-.inf" : ".inf";
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string ScalarText(const v1::Scalar& scalar) {
  if (scalar.has_integer()) return std::to_string(scalar.integer());
  if (scalar.has_real()) return RealText(scalar.real());
  if (!scalar.has_complex()) return "an empty value";
  return fmt::format("{}{:+}j", scalar.complex().real(), scalar.complex().imag());
}

std::string AttrText(const ops::Operator* op, std::string_view name, const ops::Attr& attr) {
  const bool is_boolean = op != nullptr && std::ranges::any_of(op->attrs, [&](const auto& spec) {
                            return spec.name == name && spec.kind == ops::AttrSpec::kBool;
                          });
  if (is_boolean && std::holds_alternative<int64_t>(attr)) {
    return std::get<int64_t>(attr) != 0 ? "true" : "false";
  }
  return std::visit(
      Overloaded{
          [](int64_t value) { return std::to_string(value); },
          [](double value) { return RealText(value); },
          [](const std::string& value) { return value; },
          [](const ops::Ints& list) { return fmt::format("[{}]", fmt::join(list, ", ")); },
          [](const ops::Reals& list) {
            std::vector<std::string> texts;
            for (const double value : list) texts.push_back(RealText(value));
            return fmt::format("[{}]", fmt::join(texts, ", "));
          },
      },
      attr);
}

}  // namespace assay::kernel_tests
