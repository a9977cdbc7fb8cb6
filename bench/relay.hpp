#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace weir::bench {

class Socket {
 public:
  explicit Socket(int fd = -1) : fd_{fd} {}
  Socket(Socket&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }

  /// Nothing if the peer has gone.
  std::optional<std::string> receive(int flags = MSG_DONTWAIT) const {
    char buffer[1 << 16];
    const ssize_t size = ::recv(fd_, buffer, sizeof buffer, flags);
    if (size > 0) return std::string(buffer, static_cast<std::size_t>(size));
    return size < 0 && errno == EAGAIN ? std::optional{std::string{}} : std::nullopt;
  }

  bool send(const std::string& bytes) const {
    return ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL) >= 0;
  }

 private:
  int fd_;
};

/// A network between a loopback port and a Redis's Unix socket. The benchmarks make it slow, and the tests
/// make it unreliable.
class Relay {
  using Clock = std::chrono::steady_clock;

 public:
  struct Link {
    Socket client;
    Socket server;
    /// For the filters' own use.
    bool marked = false;
    std::deque<std::pair<Clock::time_point, std::string>> replies = {};
  };

  enum class Verdict { pass, end_link, cut };
  /// Sees bytes on the relay's thread, and may change them.
  using Filter = std::function<Verdict(Link&, std::string&)>;

  /// Each reply is held back for `delay`.
  Relay(std::string server_path, Clock::duration delay, Filter requests = nullptr, Filter replies = nullptr)
      : server_path_{std::move(server_path)},
        delay_{delay},
        requests_{std::move(requests)},
        replies_{std::move(replies)} {
    socklen_t size = sizeof address_;
    auto* const address = reinterpret_cast<sockaddr*>(&address_);
    if (::bind(listener_.get(), address, size) != 0 || ::getsockname(listener_.get(), address, &size) != 0 ||
        ::listen(listener_.get(), SOMAXCONN) != 0)
      throw std::system_error{errno, std::generic_category(), "no free port"};
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      while (!stop.stop_requested()) pump();
    }};
  }

  std::string url() const { return "redis://127.0.0.1:" + std::to_string(ntohs(address_.sin_port)); }

  /// While it is cut, it ends all connections, and each new one.
  void set_cut(bool cut) {
    const std::lock_guard lock{mutex_};
    cut_ = cut;
    if (cut) links_.clear();
  }

  bool is_cut() {
    const std::lock_guard lock{mutex_};
    return cut_;
  }

 private:
  void pump() {
    std::unique_lock lock{mutex_};
    accept();
    links_.remove_if([this](Link& link) { return !serve(link); });
    if (cut_) links_.clear();

    std::vector<pollfd> watched{{listener_.get(), POLLIN, 0}};
    std::chrono::nanoseconds pause = std::chrono::milliseconds{10};
    for (const Link& link : links_) {
      watched.insert(watched.end(), {{link.client.get(), POLLIN, 0}, {link.server.get(), POLLIN, 0}});
      if (!link.replies.empty()) pause = std::min(pause, link.replies.front().first - Clock::now());
    }
    lock.unlock();
    const timespec limit{0, std::max<long>(pause.count(), 0)};
    ::ppoll(watched.data(), watched.size(), &limit, nullptr);
  }

  void accept() {
    Socket client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (client.get() < 0 || cut_) return;
    const int on = 1;
    ::setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    Socket server{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    server_path_.copy(address.sun_path, sizeof address.sun_path - 1);
    if (::connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
      links_.push_back({std::move(client), std::move(server)});
  }

  /// Whether the link is still open.
  bool serve(Link& link) {
    std::optional<std::string> bytes = link.client.receive();
    if (!bytes || (!bytes->empty() && !(passes(requests_, link, *bytes) && link.server.send(*bytes))))
      return false;
    bytes = link.server.receive();
    if (!bytes || (!bytes->empty() && !passes(replies_, link, *bytes))) return false;
    if (!bytes->empty()) link.replies.emplace_back(Clock::now() + delay_, std::move(*bytes));
    for (; !link.replies.empty() && link.replies.front().first <= Clock::now(); link.replies.pop_front()) {
      if (!link.client.send(link.replies.front().second)) return false;
    }
    return true;
  }

  bool passes(const Filter& filter, Link& link, std::string& bytes) {
    const Verdict verdict = filter ? filter(link, bytes) : Verdict::pass;
    cut_ = cut_ || verdict == Verdict::cut;
    return verdict == Verdict::pass;
  }

  const std::string server_path_;
  const Clock::duration delay_;
  const Filter requests_;
  const Filter replies_;
  const Socket listener_{::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  sockaddr_in address_{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};

  std::mutex mutex_;
  std::list<Link> links_;
  bool cut_ = false;
  std::jthread thread_;
};

}  // namespace weir::bench
