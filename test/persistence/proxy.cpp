#include "test/persistence/proxy.hpp"

#include <functional>
#include <stdexcept>

namespace weir::test {
namespace {

/// A marker matches once.
bool matches(std::string& marker, const std::string& bytes) {
  if (marker.empty() || !bytes.contains(marker)) return false;
  marker.clear();
  return true;
}

}  // namespace

Proxy::Proxy(const RedisServer& server)
    : relay_{server.socket(),
             {},
             std::bind_front(&Proxy::judge_request, this),
             std::bind_front(&Proxy::judge_reply, this)} {}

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
  if (!delayed_server_.send(delayed_request_) || !delayed_server_.receive(0)) {
    throw std::runtime_error{"no request was delivered"};
  }
}

void Proxy::rewrite_replies(std::string from, std::string to) {
  const std::lock_guard lock{mutex_};
  rewrite_ = {std::move(from), std::move(to)};
}

Proxy::Relay::Verdict Proxy::judge_request(Relay::Link& link, std::string& bytes) {
  const std::lock_guard lock{mutex_};
  if (matches(delay_marker_, bytes)) {
    delayed_request_ = bytes;
    delayed_server_ = std::move(link.server);
    return Relay::Verdict::end_link;
  }
  if (matches(lose_marker_, bytes)) link.marked = true;
  return Relay::Verdict::pass;
}

Proxy::Relay::Verdict Proxy::judge_reply(Relay::Link& link, std::string& bytes) {
  if (link.marked) return Relay::Verdict::cut;
  const std::lock_guard lock{mutex_};
  const auto& [from, to] = rewrite_;
  if (const std::size_t at = bytes.find(from); at != std::string::npos) bytes.replace(at, from.size(), to);
  return Relay::Verdict::pass;
}

}  // namespace weir::test
