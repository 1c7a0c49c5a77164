// The commands that describe operators, and start a kernel for one.
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "base/text.h"
#include "client/commands/commands.h"
#include "client/commands/hosts.h"
#include "client/report/terminal.h"
#include "embedded/kernel_cc_in.h"
#include "embedded/kernel_cu_in.h"
#include "embedded/kernel_py_in.h"
#include "proto/names.h"
#include "report/format.h"

namespace assay::client {
namespace {

absl::StatusOr<std::vector<v1::Operator>> FetchOperators(const ServerFlags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::NamedOrPrivate(flags));
  absl::StatusOr<std::vector<v1::Operator>> operators;
  ASSAY_RETURN_IF_ERROR(hosts.WithAny([&](Connection& host) {
    operators = host.ListOperators();
    return operators.status();
  }));
  return operators;
}

absl::StatusOr<v1::Operator> FetchOperator(const ServerFlags& flags, const std::string& name) {
  ASSAY_ASSIGN_OR_RETURN(const std::vector<v1::Operator> operators, FetchOperators(flags));
  std::vector<std::string_view> names;
  for (const v1::Operator& op : operators) {
    if (op.name() == name) return op;
    names.push_back(op.name());
  }
  return InvalidArgument("there is no operator '{}'{}", name,
                         DidYouMean(name, names, "`assay ops` lists them"));
}

std::string Signature(const v1::Operator& op) {
  Words parameters(op.inputs().begin(), op.inputs().end());
  if (op.last_input_is_optional()) parameters.back() = "[" + parameters.back() + "]";
  for (const v1::Operator::Attribute& attribute : op.attributes()) {
    const std::string& value = attribute.default_value();
    parameters.push_back(attribute.name() + "=" + (value.empty() ? "(required)" : value));
  }
  return fmt::format("{}({}) -> {}", op.name(), fmt::join(parameters, ", "),
                     fmt::join(op.outputs(), ", "));
}

std::string Wrapped(const std::string& text, const std::string& break_text, size_t width) {
  std::string wrapped;
  size_t column = 0;
  for (const std::string& word : Words(absl::StrSplit(text, ' '))) {
    if (column > 0) wrapped += column + word.size() > width ? break_text : " ";
    column = (column + word.size() > width ? 0 : column) + word.size() + 1;
    wrapped += word;
  }
  return wrapped;
}

std::string OperatorText(const v1::Operator& op) {
  std::vector<std::string_view> dtypes(op.dtypes_size());
  for (int i = 0; i < op.dtypes_size(); ++i) dtypes[i] = Name(op.dtypes(i));
  std::string text = Signature(op) + "\n" + Wrapped(op.summary(), "\n", 96) + "\n\n";
  const auto add = [&](std::string_view label, const std::string& value) {
    if (value.empty()) return;
    text += fmt::format("{:<10}{}\n", label, Wrapped(value, "\n" + std::string(10, ' '), 86));
  };
  add("dtypes", fmt::to_string(fmt::join(dtypes, ", ")));
  Words dims;
  for (const v1::Operator::Dimension& dim : op.dims())
    dims.push_back(fmt::format("{} ({})", dim.name(), dim.meaning()));
  add("dims", fmt::to_string(fmt::join(dims, ", ")));
  add("in place", op.in_place() ? "the first output shares the first input's memory" : "");
  add("random", op.random() ? "it draws from `call->rng`" : "");
  add("gradient", op.gradient());
  add("judged", op.bound());
  return text;
}

std::string Bindings(const v1::Operator& op) {
  Words lines;
  const auto bind = [&](const auto& names, std::string_view role) {
    for (int i = 0; i < names.size(); ++i) {
      if (names[i] == "...") {
        lines.push_back(
            fmt::format("  // The {0} are call->{0}[0] to call->{0}[call->num_{0} - 1].", role));
        continue;
      }
      if (role == "inputs" && i + 1 == names.size() && op.last_input_is_optional()) {
        lines.push_back(
            fmt::format("  [[maybe_unused]] const DLTensor* {0} = call->num_inputs > {1} ? "
                        "&call->inputs[{1}] : nullptr;",
                        names[i], i));
        continue;
      }
      // An output in place has its input's name, and is the same tensor.
      const std::string start = fmt::format("  [[maybe_unused]] const DLTensor& {} = ", names[i]);
      if (std::ranges::any_of(lines, [&](const auto& line) { return line.starts_with(start); }))
        continue;
      lines.push_back(fmt::format("{}call->{}[{}];", start, role, i));
    }
  };
  bind(op.inputs(), "inputs");
  bind(op.outputs(), "outputs");
  for (const v1::Operator::Attribute& attribute : op.attributes()) {
    lines.push_back(fmt::format(
        R"(  [[maybe_unused]] const AssayAttr* {0} = assay_attr(call, "{0}");)", attribute.name()));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string TritonStart(const v1::Operator& op, const std::string& file) {
  const bool is_variadic = op.inputs_size() == 1 && op.inputs(0) == "...";
  Words parameters(op.inputs().begin(), op.inputs().end());
  if (is_variadic) parameters = {"x0"};
  const Words outputs =
      is_variadic ? Words{"out0"} : Words(op.outputs().begin(), op.outputs().end());
  for (const std::string& output : outputs) {
    if (std::ranges::count(parameters, output) == 0) parameters.push_back(output);
  }
  for (const v1::Operator::Attribute& attribute : op.attributes())
    parameters.push_back(attribute.name());
  return absl::StrReplaceAll(kKernelPyIn,
                             {{"@OP@", op.name()},
                              {"@SUMMARY@", Wrapped(op.summary(), "\n# ", 96)},
                              {"@FILE@", file},
                              {"@PARAMETERS@", fmt::to_string(fmt::join(parameters, ", "))},
                              {"@OUT@", outputs[0]}});
}

}  // namespace

absl::StatusOr<int> OpsCommand(const Flags& flags) {
  if (!flags.first.empty()) {
    ASSAY_ASSIGN_OR_RETURN(const v1::Operator op, FetchOperator(flags.server, flags.first));
    Print(Printable(OperatorText(op)));
    return kExitPassed;
  }
  ASSAY_ASSIGN_OR_RETURN(const std::vector<v1::Operator> operators, FetchOperators(flags.server));
  Table table;
  for (const v1::Operator& op : operators) table.Add({op.name(), op.summary()});
  Print(table.Text());
  return kExitPassed;
}

absl::StatusOr<int> NewCommand(const Flags& flags) {
  const std::string& path = flags.second;
  const std::string extension = std::filesystem::path(path).extension();
  if (extension != ".cc" && extension != ".cpp" && extension != ".cu" && extension != ".py") {
    return InvalidArgument(
        "{} must end in .cc or .cpp for the CPU, in .cu for CUDA, or in .py for Triton", path);
  }
  ASSAY_ASSIGN_OR_RETURN(const v1::Operator op, FetchOperator(flags.server, flags.first));
  const std::string quoted = OneLine(ShellQuote(path), 4096);
  const std::string source =
      extension == ".py" ? TritonStart(op, quoted)
                         : absl::StrReplaceAll(extension == ".cu" ? kKernelCuIn : kKernelCcIn,
                                               {{"@OP@", op.name()},
                                                {"@SUMMARY@", Wrapped(op.summary(), "\n// ", 96)},
                                                {"@FILE@", quoted},
                                                {"@BINDINGS@", Bindings(op)}});
  const absl::StatusOr<Fd> file = Open(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file.ok()) return AsUsageError(file.status());
  ASSAY_RETURN_IF_ERROR(AsUsageError(WithContext(WriteAll(file->get(), source), path)));
  Print(fmt::format("Wrote {1}. Test it with:\n  assay run --op {0} --kernel {1}\n",
                    Printable(op.name()), quoted));
  return kExitPassed;
}

}  // namespace assay::client
