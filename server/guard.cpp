#include "server/guard.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <weir/detail/text.hpp>

#include "server/responses.hpp"

namespace weir::server {
namespace {

constexpr std::size_t shortest_token = 16;

/// An IPv4 address is mapped into IPv6.
std::optional<in6_addr> parse_address(const std::string& text) {
  in6_addr address{};
  const std::string mapped = !text.contains(':') ? "::ffff:" + text : text;
  if (::inet_pton(AF_INET6, mapped.c_str(), &address) == 1) return address;
  return std::nullopt;
}

/// The name in "NAME[:PORT]", without an IPv6 address's brackets or a final dot.
std::string host_name(std::string_view host) {
  const bool bracketed = host.starts_with('[');
  host = bracketed ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  if (host.ends_with('.')) host.remove_suffix(1);
  return detail::lower_case(host);
}

std::string machine_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return host_name(name.data());
}

std::string digest_of(std::string_view token) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  ::SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return {digest.begin(), digest.end()};
}

/// `name` is in lower case.
std::optional<std::string_view> find_header(const HttpRequest& request, std::string_view name) {
  std::optional<std::string_view> found;
  for (const auto& [given, value] : request.headers) {
    if (given.size() != name.size() || detail::lower_case(given) != name) continue;
    if (found) throw Refusal{400, "invalid", fmt::format("the header {} is given twice", given)};
    found = value;
  }
  return found;
}

/// A browser says where a request comes from in one of two headers. Other programs send neither.
bool is_cross_site(const HttpRequest& request) {
  if (const auto site = find_header(request, "sec-fetch-site"))
    return site != "same-origin" && site != "none";
  const std::optional<std::string_view> origin = find_header(request, "origin");
  if (!origin) return false;
  const std::string host = detail::lower_case(find_header(request, "host").value_or(""));
  const std::string from = detail::lower_case(*origin);
  return from != "http://" + host && from != "https://" + host;
}

}  // namespace

bool is_loopback(const std::string& address) {
  const std::optional<in6_addr> parsed = parse_address(address);
  return parsed && (IN6_IS_ADDR_LOOPBACK(&*parsed) ||
                    (IN6_IS_ADDR_V4MAPPED(&*parsed) && parsed->s6_addr[12] == IN_LOOPBACKNET));
}

Guard::Guard(const ServerOptions& options) : hosts_{"localhost"}, read_only_{options.read_only} {
  for (const std::string& host : options.hosts) {
    if (host_name(host).empty() || host.find_first_of("/* ,") != std::string::npos)
      throw InvalidArgument{
          fmt::format("{} is not a host's name, as weir.example.com is", detail::in_quotes(host))};
    hosts_.push_back(host_name(host));
  }
  const std::string& token = options.token;
  if (token.empty()) return;
  if (token.size() < shortest_token ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw InvalidArgument{fmt::format(
        "the token must be at least {} ASCII characters, without spaces; `openssl rand -hex 16` makes one",
        shortest_token)};
  }
  digest_ = digest_of(token);
  hosts_.push_back(machine_name());
}

void Guard::check_peer_and_host(const HttpRequest& request) const {
  const bool has_token = !digest_.empty();
  if (!has_token && !is_loopback(request.peer)) {
    throw Refusal{403, "forbidden",
                  fmt::format("the server has no token, so it answers only peers on loopback, and not {}",
                              request.peer.empty() ? "an unknown one" : request.peer)};
  }
  const std::optional<std::string_view> host = find_header(request, "host");
  if (!host) throw Refusal{400, "invalid", "the request has no Host header"};
  const std::string name = host_name(*host);
  if (has_token ? parse_address(name).has_value() : is_loopback(name)) return;
  if (std::ranges::contains(hosts_, name)) return;
  throw Refusal{403, "forbidden",
                fmt::format("the Host {} is not this server's; if it is, name it with --host or in `hosts`",
                            detail::in_quotes(name))};
}

void Guard::check_token(const HttpRequest& request) const {
  if (digest_.empty()) return;
  constexpr std::string_view scheme = "bearer ";
  const std::string_view given = find_header(request, "authorization").value_or("");
  if (detail::lower_case(given.substr(0, scheme.size())) != scheme)
    throw Refusal{401, "unauthorized", "this needs the server's token, as Authorization: Bearer TOKEN"};
  if (::CRYPTO_memcmp(digest_of(given.substr(scheme.size())).data(), digest_.data(), digest_.size()) != 0)
    throw Refusal{401, "unauthorized", "the token is wrong"};
}

void Guard::check_change(const HttpRequest& request) const {
  if (is_cross_site(request))
    throw Refusal{403, "forbidden", "a page of another site may change nothing here"};
  if (read_only_) throw Refusal{403, "read_only", "the server is read-only"};
}

}  // namespace weir::server
