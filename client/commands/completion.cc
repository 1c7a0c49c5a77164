#include "client/commands/completion.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <map>

#include "base/text.h"

namespace assay::client {
namespace {

bool TakesPath(const FlagSyntax& flag) {
  return flag.value == "FILE" || flag.value == "DIR" || flag.value == "PATH";
}

// Returns the words that the flag accepts, separated by spaces, or "" if it has no such list.
std::string Choices(const FlagSyntax& flag) {
  if (flag.value.find('|') == std::string::npos) return "";
  return absl::StrReplaceAll(flag.value, {{"|", " "}});
}

std::string BashScript(const std::vector<CommandSyntax>& commands) {
  std::string names;
  std::string flags_by_command;
  std::map<std::string, std::string> choices_by_flag;
  for (const CommandSyntax& command : commands) {
    names += command.name + " ";
    flags_by_command += fmt::format("      {}) words='", command.name);
    for (const FlagSyntax& flag : command.flags) {
      flags_by_command += flag.name + " ";
      if (Choices(flag).empty()) continue;
      choices_by_flag[flag.name] =
          fmt::format("      {}) words='{}' ;;\n", flag.name, Choices(flag));
    }
    flags_by_command += "' ;;\n";
  }
  std::string choices;
  for (const auto& [flag, line] : choices_by_flag) choices += line;
  return fmt::format(R"(_assay() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  else
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _assay assay
)",
                     names, flags_by_command, choices);
}

std::string ZshScript(const std::vector<CommandSyntax>& commands) {
  std::string names;
  std::string flags_by_command;
  for (const CommandSyntax& command : commands) {
    names += "\n      " + ShellQuote(command.name + ":" + command.help);
    flags_by_command += fmt::format("    {}) _arguments", command.name);
    for (const FlagSyntax& flag : command.flags) {
      const std::string help = absl::StrReplaceAll(flag.help, {{"[", "\\["}, {"]", "\\]"}});
      const std::string action =
          TakesPath(flag) ? "_files" : (Choices(flag).empty() ? " " : "(" + Choices(flag) + ")");
      flags_by_command +=
          " \\\n      " + ShellQuote(fmt::format("*{}[{}]{}", flag.name, help,
                                                 flag.value.empty() ? "" : ":value:" + action));
    }
    flags_by_command += " \\\n      '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef assay
_assay() {{
  if ((CURRENT == 2)); then
    local -a names=({})
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _assay ]]; then _assay "$@"; else compdef _assay assay; fi
)",
                     names, flags_by_command);
}

std::string FishScript(const std::vector<CommandSyntax>& commands) {
  std::string script;
  for (const CommandSyntax& command : commands) {
    script += fmt::format("complete -c assay -f -n __fish_use_subcommand -a {} -d {}\n",
                          command.name, ShellQuote(command.help));
    for (const FlagSyntax& flag : command.flags) {
      const bool is_long = flag.name.starts_with("--");
      script += fmt::format("complete -c assay -n '__fish_seen_subcommand_from {}' -{} {} -d {}",
                            command.name, is_long ? 'l' : 's', flag.name.substr(is_long ? 2 : 1),
                            ShellQuote(flag.help));
      if (!flag.value.empty()) script += TakesPath(flag) ? " -r" : " -x";
      if (!Choices(flag).empty()) script += " -a " + ShellQuote(Choices(flag));
      script += "\n";
    }
  }
  return script;
}

}  // namespace

absl::StatusOr<std::string> CompletionScript(const std::string& shell,
                                             const std::vector<CommandSyntax>& commands) {
  if (shell == "bash") return BashScript(commands);
  if (shell == "zsh") return ZshScript(commands);
  if (shell == "fish") return FishScript(commands);
  return InvalidArgument("there is completion for bash, zsh and fish, but not for '{}'", shell);
}

}  // namespace assay::client
