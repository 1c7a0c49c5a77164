#include "server/daemon/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.h"
#include "base/version.h"

namespace assay::daemon {
namespace {

constexpr char kHelpFooter[] = R"(Examples:
  assayd --state-dir ~/assay-state
  assayd --listen 0.0.0.0:7447 --tls-cert host.pem --tls-key host.key --token-file tokens

A token file has lines "OWNER TOKEN" or "OWNER TOKEN admin"; ASSAYD_TOKENS may hold them too.
A config file has lines such as: max_case_bytes = "4GiB")";

// These bounds are far enough below int64's that sums and changes of unit cannot overflow.
constexpr int64_t kGreatestSize = int64_t{1} << 56;
constexpr int64_t kGreatestCount = 4'000'000'000;

std::string Hyphenated(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

// Accepts a key with hyphens, as in its flag, or with underscores, as in a refusal.
class ConfigFormat final : public CLI::ConfigTOML {
 public:
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> items = CLI::ConfigTOML::from_config(input);
    for (CLI::ConfigItem& item : items) item.name = Hyphenated(item.name);
    return items;
  }
};

CLI::Option* AddText(CLI::App& app, const std::string& flag, const std::string& type,
                     std::string& value, const std::string& help) {
  return app.add_option(flag, value, help)->type_name(type)->capture_default_str();
}

void AddGeneralFlags(CLI::App& app, Config& config) {
  AddText(app, "--listen", "ADDRESS", config.listen, "HOST:PORT or unix:PATH; port 0 picks one");
  AddText(app, "--metrics-listen", "ADDRESS", config.metrics_listen, "IP:PORT of /metrics, or off");
  AddText(app, "--health-listen", "ADDRESS", config.health_listen,
          "Also serve health checks here, without TLS");
  AddText(app, "--web-listen", "ADDRESS", config.web_listen,
          "HOST:PORT of a read-only page, with the API's TLS and tokens");
  AddText(app, "--state-dir", "DIR", config.state_dir,
          "For jobs, results and files; default ~/.local/state/assay");
  AddText(app, "--cache-dir", "DIR", config.cache_dir,
          "For compiled kernels; default kernels/ in the state folder");
  app.add_option("--workers", config.jobs.workers,
                 "Cases that run at once; default: cores, plus 2 a GPU")
      ->check(CLI::Range(1, 4096).description(""));
  app.add_option("--compilers", config.compilers, "Compilers that run at once")
      ->check(CLI::Range(1, 4096).description(""))
      ->capture_default_str();
  app.add_option("--drain-seconds", config.drain_seconds, "How long jobs may go on after SIGTERM")
      ->check(CLI::Range(int64_t{0}, kGreatestCount).description(""))
      ->capture_default_str();
  AddText(app, "--log-level", "LEVEL", config.log_level, "info, warning or error")
      ->check(CLI::IsMember({"info", "warning", "error"}).description(""));
  app.add_option("--python", config.pythons,
                 "Offer this Python program or environment; the first is the default")
      ->type_name("NAME=PATH");
  app.add_flag("--no-sandbox", config.no_sandbox, "Run uploaded code with the daemon's own rights");
  app.add_flag("--no-resume", config.no_resume, "Abort the jobs that were left unfinished");
  app.add_option("--ready-fd", config.ready_fd,
                 "Once serving, write the two addresses to this descriptor and close it");
  app.add_flag("--private", config.is_private,
               "Serve one client: at the end of standard input, remove --state-dir and exit");
}

void AddAccessFlags(CLI::App& app, Config& config) {
  AccessOptions& access = config.access;
  app.option_defaults()->group("Access");
  CLI::Option* cert = AddText(app, "--tls-cert", "FILE", access.tls_cert, "Certificate chain, PEM");
  CLI::Option* key = AddText(app, "--tls-key", "FILE", access.tls_key, "Its private key, PEM");
  cert->needs(key);
  key->needs(cert);
  AddText(app, "--client-ca", "FILE", access.client_ca,
          "Take client certificates signed by these; the common name is the owner")
      ->needs(cert);
  AddText(app, "--token-file", "FILE", access.token_file, "Take these bearer tokens");
  app.add_option("--admin", access.admins, "Owners who see every job")
      ->type_name("OWNER")
      ->delimiter(',');
  app.add_flag("--insecure", config.insecure,
               "Listen beyond loopback without TLS or without authentication");
}

void AddLimitFlags(CLI::App& app, Config& config) {
  app.option_defaults()->group("Limits");
  for (const auto& [name, value, help, least] : LimitSettings(config)) {
    CLI::Option* const option = app.add_option("--" + Hyphenated(name), *value, help);
    const bool is_size = name.find("_bytes") != std::string::npos;
    if (is_size) option->transform(CLI::AsSizeValue(true).description(""));
    option->check(CLI::Range(least, is_size ? kGreatestSize : kGreatestCount).description(""));
    option->type_name(is_size ? "SIZE" : "N");
    option->default_str(is_size ? BytesText(*value) : std::to_string(*value));
  }
}

}  // namespace

std::optional<int> ParseCommandLine(int argc, char** argv, Config& config) {
  CLI::App app("Runs tests of CPU and CUDA kernels for assay's clients.", "assayd");
  app.footer(kHelpFooter);
  app.get_formatter()->column_width(44);
  app.set_version_flag("--version", fmt::format("assayd {}", kVersion));
  app.set_config("--config", "", "A TOML file with any of these settings; flags override it")
      ->type_name("FILE");
  app.config_formatter(std::make_shared<ConfigFormat>());
  app.allow_config_extras(CLI::config_extras_mode::error);
  AddGeneralFlags(app, config);
  AddAccessFlags(app, config);
  AddLimitFlags(app, config);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (const char* tokens = std::getenv("ASSAYD_TOKENS")) {
    config.access.tokens = tokens;
    unsetenv("ASSAYD_TOKENS");  // No child may inherit them.
  }
  return std::nullopt;
}

}  // namespace assay::daemon
