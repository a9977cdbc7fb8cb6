#include "test/persistence/proxy.hpp"

#include <optional>
#include <system_error>
#include <utility>

#include <sys/socket.h>
#include <sys/un.h>

namespace weir::test {
namespace {

using store::Descriptor;

/// Nothing if the peer has gone.
std::optional<std::string> receive(const Descriptor& from, int flags = MSG_DONTWAIT) {
  char buffer[1 << 16];
  const ssize_t size = ::recv(from.get(), buffer, sizeof buffer, flags);
  if (size > 0) return std::string(buffer, static_cast<std::size_t>(size));
  return size < 0 && errno == EAGAIN ? std::optional{std::string{}} : std::nullopt;
}

bool send(const Descriptor& to, const std::string& bytes) {
  return bytes.empty() || ::send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) >= 0;
}

/// A marker matches once.
bool matches(std::string& marker, const std::string& bytes) {
  if (marker.empty() || bytes.find(marker) == std::string::npos) return false;
  marker.clear();
  return true;
}

}  // namespace

Proxy::Proxy(const RedisServer& server)
    : server_path_{server.socket()},
      listener_{::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)} {
  port_ = bind_to_loopback(listener_.get());
  if (::listen(listener_.get(), SOMAXCONN) != 0)
    throw std::system_error{errno, std::generic_category(), "listen"};
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{1})) pump();
  }};
}

void Proxy::cut() {
  const std::lock_guard lock{mutex_};
  cut_ = true;
  links_.clear();
}

void Proxy::mend() {
  const std::lock_guard lock{mutex_};
  cut_ = false;
}

bool Proxy::is_cut() {
  const std::lock_guard lock{mutex_};
  return cut_;
}

void Proxy::lose_reply_to(std::string marker) {
  const std::lock_guard lock{mutex_};
  lose_marker_ = std::move(marker);
}

void Proxy::delay_request(std::string marker) {
  const std::lock_guard lock{mutex_};
  delay_marker_ = std::move(marker);
}

void Proxy::deliver_delayed() {
  const std::lock_guard lock{mutex_};
  if (!send(delayed_server_, delayed_request_) || !receive(delayed_server_, 0)) {
    throw std::runtime_error{"no request was delivered"};
  }
}

void Proxy::rewrite_replies(std::string from, std::string to) {
  const std::lock_guard lock{mutex_};
  rewrite_ = {std::move(from), std::move(to)};
}

void Proxy::pump() {
  const std::lock_guard lock{mutex_};
  accept();
  links_.remove_if([this](Link& link) { return !pass_request(link) || !pass_reply(link); });
  if (cut_) links_.clear();
}

void Proxy::accept() {
  Descriptor client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  if (client.get() < 0 || cut_) return;
  Descriptor server{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  server_path_.copy(address.sun_path, sizeof address.sun_path - 1);
  if (::connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    links_.push_back({std::move(client), std::move(server)});
  }
}

bool Proxy::pass_request(Link& link) {
  const auto bytes = receive(link.client);
  if (!bytes) return false;
  if (matches(delay_marker_, *bytes)) {
    delayed_request_ = *bytes;
    delayed_server_ = std::move(link.server);
    return false;
  }
  if (matches(lose_marker_, *bytes)) link.loses_reply = true;
  return send(link.server, *bytes);
}

bool Proxy::pass_reply(Link& link) {
  auto bytes = receive(link.server);
  if (!bytes) return false;
  if (bytes->empty()) return true;
  if (link.loses_reply) {
    cut_ = true;
    return false;
  }
  const auto& [from, to] = rewrite_;
  if (const std::size_t at = bytes->find(from); at != std::string::npos) bytes->replace(at, from.size(), to);
  return send(link.client, *bytes);
}

}  // namespace weir::test
