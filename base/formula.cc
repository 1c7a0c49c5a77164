#include "base/formula.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "base/text.h"

namespace assay {
namespace {

class FormulaReader {
 public:
  FormulaReader(std::string_view text, SizeOfName size_of) : rest_(text), size_of_(size_of) {}

  absl::StatusOr<int64_t> Whole() {
    ASSAY_ASSIGN_OR_RETURN(const int64_t value, Sum());
    if (!rest_.empty()) return Unexpected();
    if (!is_defined_) return OutOfRange("it overflows, or divides by zero");
    return value;
  }

 private:
  bool Take(char sign) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  absl::Status Unexpected() const {
    if (rest_.empty()) return InvalidArgument("it ends too soon");
    return InvalidArgument("it cannot go on with '{}'", Printable(rest_));
  }

  absl::StatusOr<int64_t> Sum() {
    ASSAY_ASSIGN_OR_RETURN(int64_t sum, Product());
    for (bool adds = false; (adds = Take('+')) || Take('-');) {
      ASSAY_ASSIGN_OR_RETURN(const int64_t term, Product());
      sum = Narrowed(adds ? __int128_t{sum} + term : __int128_t{sum} - term);
    }
    return sum;
  }

  absl::StatusOr<int64_t> Product() {
    ASSAY_ASSIGN_OR_RETURN(int64_t product, Factor());
    for (bool multiplies = false; (multiplies = Take('*')) || Take('/');) {
      if (!multiplies) Take('/');  // As in Python.
      ASSAY_ASSIGN_OR_RETURN(const int64_t factor, Factor());
      product = multiplies ? Narrowed(__int128_t{product} * factor) : Quotient(product, factor);
    }
    return product;
  }

  absl::StatusOr<int64_t> Factor() {
    if (Take('-')) {
      ASSAY_ASSIGN_OR_RETURN(const int64_t value, Factor());
      return Narrowed(-__int128_t{value});
    }
    if (Take('(')) {
      ASSAY_ASSIGN_OR_RETURN(const int64_t value, Sum());
      if (!Take(')')) return Unexpected();
      return value;
    }
    const auto is_in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    const bool is_name = !word.empty() && !absl::ascii_isdigit(word[0]);
    if (!is_name && (error != std::errc() || end != word.end())) return Unexpected();
    rest_.remove_prefix(word.size());
    return is_name ? size_of_(word) : number;
  }

  int64_t Quotient(__int128_t dividend, int64_t divisor) {
    is_defined_ = is_defined_ && divisor != 0;
    if (divisor == 0) return 0;
    const bool was_rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
    return Narrowed(dividend / divisor - (was_rounded_up ? 1 : 0));
  }

  int64_t Narrowed(__int128_t value) {
    is_defined_ = is_defined_ && value >= INT64_MIN && value <= INT64_MAX;
    return static_cast<int64_t>(value);
  }

  std::string_view rest_;
  SizeOfName size_of_;
  bool is_defined_ = true;
};

}  // namespace

absl::StatusOr<int64_t> EvaluateFormula(std::string_view text, SizeOfName size_of) {
  constexpr size_t kLongest = 200;  // Which also bounds the recursion.
  if (text.size() > kLongest) return InvalidArgument("it has over {} characters", kLongest);
  return FormulaReader(text, size_of).Whole();
}

}  // namespace assay
