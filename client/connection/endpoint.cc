#include "client/connection/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

namespace assay::client {
namespace {

constexpr int kDefaultPort = 7447;

struct HostAndPort {
  std::string host;
  int port = kDefaultPort;
};

absl::StatusOr<HostAndPort> SplitAddress(const std::string& address) {
  HostAndPort parts{address};
  const size_t colon = address.rfind(':');
  bool valid = address.find('/') == std::string::npos;
  if (colon != std::string::npos && !address.ends_with(']')) {
    parts.host.resize(colon);
    valid &= absl::SimpleAtoi(address.substr(colon + 1), &parts.port);
  }
  if (parts.host.starts_with('[') && parts.host.ends_with(']')) {
    parts.host = parts.host.substr(1, parts.host.size() - 2);
  } else {
    valid &= parts.host.find(':') == std::string::npos;
  }
  if (!valid || parts.host.empty() || parts.port < 1 || parts.port > 65535) {
    return InvalidArgument(
        "'{}' is not an address: write HOST, HOST:PORT, [IPV6]:PORT or unix:PATH", address);
  }
  return parts;
}

struct Lookup {
  std::set<std::string> ipv4;
  std::set<std::string> ipv6;
  bool loopback = true;
};

Lookup LookUp(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) return {{}, {}, false};
  Lookup found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    const std::string number = text.data();
    (entry->ai_family == AF_INET ? found.ipv4 : found.ipv6).insert(number);
    found.loopback &= number.starts_with("127.") || number == "::1";
  }
  freeaddrinfo(first);
  return found;
}

absl::StatusOr<std::vector<Endpoint>> ResolveOne(const std::string& address) {
  if (address.starts_with("unix:")) return std::vector<Endpoint>{{address, address, "", true}};
  ASSAY_ASSIGN_OR_RETURN(const HostAndPort parts, SplitAddress(address));
  const Lookup found = LookUp(parts.host);
  // A host's IPv4 and IPv6 addresses lead to one daemon, so only one family is used.
  const bool ipv4 = !found.ipv4.empty();
  const std::set<std::string>& numbers = ipv4 ? found.ipv4 : found.ipv6;
  const bool named = !numbers.contains(parts.host);
  if (named && numbers.size() <= 1 && !found.loopback) {
    // gRPC looks the name up at each reconnection, and so follows a daemon that has moved.
    return std::vector<Endpoint>{{address, fmt::format("dns:///{}:{}", parts.host, parts.port)}};
  }
  std::vector<Endpoint> endpoints;
  for (const std::string& number : numbers) {
    const std::string socket = fmt::format("{}:{}", ipv4 ? number : "[" + number + "]", parts.port);
    endpoints.push_back({.address = numbers.size() == 1 ? address : socket,
                         .target = (ipv4 ? "ipv4:" : "ipv6:") + socket,
                         .tls_name = named ? parts.host : "",
                         .local = found.loopback});
  }
  return endpoints;
}

}  // namespace

// Follows gRPC's own rule, so that a name is treated alike whether it has one address or several.
bool IsExemptFromProxy(const Endpoint& endpoint) {
  const char* list = std::getenv("no_grpc_proxy");
  if (list == nullptr) list = std::getenv("no_proxy");
  if (list == nullptr) return false;
  for (const absl::string_view suffix : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    if (absl::EndsWithIgnoreCase(endpoint.tls_name, absl::StripAsciiWhitespace(suffix)))
      return true;
  }
  return false;
}

absl::StatusOr<std::vector<Endpoint>> ResolveEndpoints(const std::vector<std::string>& addresses) {
  std::vector<Endpoint> all;
  for (const std::string& address : addresses) {
    ASSAY_ASSIGN_OR_RETURN(const std::vector<Endpoint> endpoints, ResolveOne(address));
    for (const Endpoint& endpoint : endpoints) {
      if (std::ranges::count(all, endpoint.target, &Endpoint::target) == 0) all.push_back(endpoint);
    }
  }
  return all;
}

}  // namespace assay::client
