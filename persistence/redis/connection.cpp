#include "persistence/redis/connection.hpp"

#include <algorithm>
#include <array>
#include <system_error>

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "persistence/backend.hpp"

namespace weir::store::redis {
namespace {

/// Short enough to replace a dead connection within a lease. A server that is only slow gets a repeat.
constexpr std::chrono::seconds silence_limit{5};

[[noreturn]] void fail(int error) { throw Outage{std::generic_category().message(error)}; }

/// Whether waiting, or connecting afresh, can mend the error.
bool is_passing(std::string_view error) {
  constexpr std::array codes{"LOADING",  "BUSY",    "MASTERDOWN", "TRYAGAIN", "CLUSTERDOWN",
                             "READONLY", "MISCONF", "NOREPLICAS", "NOSCRIPT"};
  return std::ranges::find(codes, error.substr(0, error.find(' '))) != codes.end() ||
         error.starts_with("ERR max number of clients");
}

/// Keep-alive is how a connection that only listens learns that its server has gone.
void tune_tcp(int socket) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, silence_limit.count());
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 2 * std::chrono::milliseconds{silence_limit}.count());
}

}  // namespace

void Words::add_one(std::string_view word) {
  const fmt::format_int size{word.size()};
  const std::size_t start = bytes_.size();
  bytes_.resize(start + size.size() + word.size() + 5, '$');
  char* out = bytes_.data() + start + 1;
  for (const std::string_view part : {std::string_view{size.data(), size.size()}, word}) {
    out = std::copy(part.begin(), part.end(), out);
    *out++ = '\r';
    *out++ = '\n';
  }
  ++count_;
}

void Words::add_one(const Words& more) {
  bytes_ += more.bytes_;
  count_ += more.count_;
}

const redisReply& element(const redisReply& reply, std::size_t index) {
  if (index >= reply.elements) throw StoreError{"Redis sent a reply of an unexpected form"};
  return *reply.element[index];
}

Connection::Connection(const RedisUrl& url, const Signal& stop) : stop_{stop} {
  if (url.socket.empty()) {
    connect_by_name(url.host, url.port);
  } else {
    connect_by_path(url.socket);
  }
}

void Connection::connect_by_path(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path) throw StoreRefused{"the socket's path is too long: " + path};
  path.copy(address.sun_path, path.size());
  connect(reinterpret_cast<const sockaddr&>(address), sizeof address);
}

void Connection::connect_by_name(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int status = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  if (status != 0) throw Outage{::gai_strerror(status)};
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> addresses{found, ::freeaddrinfo};
  for (const addrinfo* address = found;; address = address->ai_next) {
    try {
      connect(*address->ai_addr, address->ai_addrlen);
      tune_tcp(socket_.get());
      return;
    } catch (const Outage&) {
      if (address->ai_next == nullptr) throw;
    }
  }
}

void Connection::connect(const sockaddr& address, std::size_t size) {
  const int fd = ::socket(address.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) fail(errno);
  socket_ = Descriptor{fd};
  if (::connect(fd, &address, static_cast<socklen_t>(size)) != 0 && errno != EINPROGRESS) fail(errno);
  await(POLLOUT);
  int error = 0;
  socklen_t error_size = sizeof error;
  ::getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &error_size);
  if (error != 0) fail(error);
}

void Connection::send(const Words& command) {
  write("*" + std::to_string(command.count()) + "\r\n", MSG_MORE);
  write(command.bytes(), 0);
}

Reply Connection::receive() {
  for (;;) {
    if (Reply reply = next_reply()) return reply;
    await(POLLIN);
    read();
  }
}

void Connection::listen(const Signal& interrupt) {
  interrupt.wait(forever, socket_.get(), POLLIN);
  read();
}

Reply Connection::next_reply() {
  void* parsed = nullptr;
  if (::redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) {
    throw StoreRefused{std::string{"the server does not speak Redis's protocol: "} + reader_->errstr};
  }
  Reply reply{static_cast<redisReply*>(parsed)};
  if (reply && is_error(*reply) && is_passing(text(*reply))) throw Outage{std::string{text(*reply)}};
  return reply;
}

void Connection::write(std::string_view bytes, int flags) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), flags | MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno == EAGAIN) {
      await(POLLOUT);
    } else {
      fail(errno);
    }
  }
}

void Connection::read() {
  std::array<char, 1 << 16> buffer;
  const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size == 0) throw Outage{"the server closed the connection"};
  if (size < 0 && errno != EAGAIN) fail(errno);
  if (size > 0) ::redisReaderFeed(reader_.get(), buffer.data(), static_cast<std::size_t>(size));
}

void Connection::await(short events) const {
  if (stop_.wait(silence_limit, socket_.get(), events) != Signal::Woken::ready) {
    throw Outage{"the server does not respond"};
  }
}

}  // namespace weir::store::redis
