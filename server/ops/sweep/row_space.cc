#include "server/ops/sweep/row_space.h"

#include "server/ops/rules/rules.h"
#include "server/ops/sweep/sizes.h"

namespace assay::ops {
namespace {

// A form has a letter for each axis: M, N or 1. A size is factored over two axes if its letter
// comes twice.
using Forms = std::vector<std::string>;

Forms OtherForms(RowFamily::Axes axes) {
  switch (axes) {
    case RowFamily::kNone:
      return {"MMN"};
    case RowFamily::kImplied:
      return {"MMN", "MNN", "MMNN", "M1N"};
    case RowFamily::kLast:
      return {"MMN", "M1N"};
    case RowFamily::kOne:
      return {"MMN", "MNM", "M1N", "1MN1", "1N1M"};
    case RowFamily::kSeveral:
      return {"MMN", "MNM", "M1N", "1N1M", "MNN", "NMN", "NNM", "NMNM"};
    case RowFamily::kTrailing:
      return {"MMN", "MNN", "M1N", "1MN1", "MMNN"};
  }
  __builtin_unreachable();
}

Shape ShapeOfForm(std::string_view form, const Point& point) {
  Shape shape(form.size(), 1);
  for (const std::string_view name : {"M", "N"}) {
    const size_t first = form.find(name);
    if (first == std::string_view::npos) continue;
    const int64_t size = point[name];
    int64_t divisor = 1;
    for (int64_t d = 2; first != form.rfind(name) && d * d <= size; ++d) {
      if (size % d == 0) divisor = d;
    }
    shape[first] = divisor;
    shape[form.rfind(name)] = size / divisor;
  }
  return shape;
}

// The axes that an attribute names for this form.
Ints NamedAxes(std::string_view form, RowFamily::Axes axes) {
  Ints named;
  for (int64_t axis = 0; axis < std::ssize(form); ++axis) {
    if (form[axis] == 'N' && (named.empty() || axes == RowFamily::kSeveral)) named.push_back(axis);
  }
  return named;
}

std::optional<Ints> GivenAxes(const Attrs& given, RowFamily::Axes axes) {
  if (axes == RowFamily::kSeveral && given.contains("axes"))
    return std::get<Ints>(given.at("axes"));
  if (given.contains("axis")) return Ints{AxisOr(given, 0)};
  return std::nullopt;
}

Ints FromTheFront(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  return axes;
}

// The simplest form for axes that none of the usual ones has.
std::string FormFor(const Ints& given) {
  int64_t rank = 2;
  for (const int64_t axis : given)
    rank = std::clamp<int64_t>(axis < 0 ? -(axis + 1) : axis, rank - 1, kMaxRank - 1) + 1;
  const Ints named = FromTheFront(given, rank);
  std::string form;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const char letter = std::ranges::count(named, axis) > 0 ? 'N' : 'M';
    form += std::ranges::count(form, letter) < 2 ? letter : '1';
  }
  return form;
}

class RowGrids {
 public:
  RowGrids(const Attrs& given, const RowFamily& family, const std::vector<Values>& values)
      : axes_(family.axes),
        given_(GivenAxes(given, axes_)),
        choices_(Choice("choice", 0, family.choices)),
        hard_(Choice("values", 1, std::ssize(values))) {
    using sizes::One, sizes::Small, sizes::Ragged, sizes::Tiles, sizes::Hidden, sizes::LargeRagged,
        sizes::Vocabularies, sizes::Long, sizes::Many;
    const Factor rows = Using({"MN"}, /*or_any=*/true);
    if (axes_ == RowFamily::kNone) {
      Add({rows,
           {"M", {Small(), {128, 1024}}},
           {"N", {Ragged(), Tiles(), Hidden(), {32000, 50257}}}});
    } else {
      Add({rows,
           {"M", {One(), Small(), Ragged(), Tiles(), {2048, 4096, 8195, 16384}, Many()}},
           {"N",
            {One(), Small(), Ragged(), Tiles(), Hidden(), LargeRagged(), Vocabularies(), Long()}}});
      Add({rows,
           {"M", {{2, 3}}},
           {"N", {{4096, 8192}, {8195, 12345}, {32768, 50257, 131072}}},
           hard_});
    }
    const Factor some_rows = {"M", {{6, 12, 24}, {64, 100, 128, 256}}};
    const Factor some_lengths = {"N", {{40, 100, 333}, {128, 1024}, {4096, 4100, 12288}}};
    if (family.choices > 1) Add({rows, some_rows, some_lengths, choices_});
    Add({Using(OtherForms(axes_)), some_rows, some_lengths, choices_});

    // The usual domains: equal lengths that are multiples of 128, rows of a model, and one axis.
    Add({rows, {"M", {{128}}}, {"N", {{128}}}, hard_, choices_}, Grid::kAll);
    Add({rows, {"M", {{8}}}, {"N", {{1024, 2048, 4096}}}, hard_}, Grid::kAll);
    const Factor one_row = {.name = "M", .classes = {One()}, .is_pinned = true};
    Add({Using({"N"}), one_row, {"N", {{1024, 4096, 5000}}}, hard_}, Grid::kAll);
    Add({Using({"N"}), one_row, {"N", {{1000}, {8192}, {151'936}, {1'100'003}}}});

    if (axes_ != RowFamily::kOne && axes_ != RowFamily::kSeveral) return;
    Add({Using({"NM"}),
         {"M", {Small(), Ragged(), {128, 256, 1024}, {4096, 4100}}},
         {"N", {{3, 16}, Ragged(), {128, 1024}, {4096, 8195}, {32768, 131'072}}}});
    Add({Using({"NM"}), {"M", {{16}}}, {"N", {{1024, 2048}}}, hard_}, Grid::kAll);
  }

  Forms forms;
  std::vector<Grid> grids;

 private:
  // The choice among those of `wanted` that have the given axes.
  Factor Using(const Forms& wanted, bool or_any = false) {
    const int64_t first = std::ssize(forms);
    std::ranges::copy_if(wanted, std::back_inserter(forms), [&](const std::string& form) {
      return !given_ || FromTheFront(*given_, std::ssize(form)) == NamedAxes(form, axes_);
    });
    if (or_any && std::ssize(forms) == first) forms.push_back(FormFor(*given_));
    return Choice("form", first, std::ssize(forms));
  }

  void Add(std::vector<Factor> factors, Grid::Crossing crossing = Grid::kPairs) {
    const auto is_empty = [](const Factor& factor) { return factor.classes.empty(); };
    if (std::ranges::none_of(factors, is_empty)) grids.push_back({std::move(factors), crossing});
  }

  RowFamily::Axes axes_;
  std::optional<Ints> given_;
  Factor choices_;
  Factor hard_;
};

Attrs AxisAttrs(std::string_view form, RowFamily::Axes axes) {
  if (axes == RowFamily::kNone || axes == RowFamily::kImplied || axes == RowFamily::kLast)
    return {};
  Ints named = NamedAxes(form, axes);
  if (named == Ints{std::ssize(form) - 1}) named = {-1};
  if (axes == RowFamily::kSeveral) return {{"axes", named}};
  return {{"axis", named.empty() ? 0 : named[0]}};
}

}  // namespace

std::vector<DimSpec> RowDims(RowFamily::Axes axes) {
  if (axes == RowFamily::kNone || axes == RowFamily::kImplied)
    return {{"M", "rows"}, {"N", "columns"}};
  return {{"M", "lines"}, {"N", "elements in each line"}};
}

Space RowSpace(DType dtype, const Attrs& given, std::vector<Values> values,
               const RowFamily& family) {
  RowGrids made(given, family, values);
  const auto finished = [given, finish = family.finish](Variant variant, int64_t choice) {
    // `finish` may need a given axis.
    for (const auto& [name, attr] : given) variant.attrs[name] = attr;
    if (finish) finish(variant, choice);
    return variant;
  };
  const Values plain = values[0];
  return {.grids = std::move(made.grids),
          .cost = [](const Point& point) { return Cost{1.0 * point["M"] * point["N"]}; },
          .make =
              [=, forms = std::move(made.forms), values = std::move(values),
               axes = family.axes](const Point& point) {
                const std::string& form = forms[point["form"]];
                return finished(OneInput(dtype, ShapeOfForm(form, point), values[point["values"]],
                                         AxisAttrs(form, axes)),
                                point["choice"]);
              },
          .shaped =
              [=](const std::vector<Shape>& shapes) {
                return finished(OneInput(dtype, shapes[0], plain), 0);
              }};
}

void SetRowSpace(Operator& op, RowFamily family) {
  op.dims = RowDims(family.axes);
  op.space = [family = std::move(family)](DType dtype, const Attrs& given,
                                          const Variants& written) {
    return RowSpace(dtype, given, KindsOfValues(written), family);
  };
}

}  // namespace assay::ops
