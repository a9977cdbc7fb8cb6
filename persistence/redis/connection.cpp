#include "persistence/redis/connection.hpp"

#include <algorithm>
#include <array>
#include <charconv>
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

/// Anything longer is sent from where it lies.
constexpr std::size_t longest_copied = 1 << 15;

[[noreturn]] void fail(int error) { throw Outage{std::generic_category().message(error)}; }

/// Whether waiting, or connecting afresh, can mend the error.
bool is_passing(std::string_view error) {
  constexpr std::array codes{"LOADING",  "BUSY",    "MASTERDOWN", "CLUSTERDOWN",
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

void Words::add_one(Lasting lasting) {
  if (lasting.word.size() <= longest_copied) return add_one(lasting.word);
  bytes_ += fmt::format("${}\r\n", lasting.word.size());
  left_out_.emplace_back(bytes_.size(), lasting.word);
  bytes_ += "\r\n";
  ++count_;
}

void Words::for_each_piece(const std::function<void(std::string_view)>& send) const {
  const std::string_view own = bytes_;
  std::size_t sent = 0;
  for (const auto& [place, word] : left_out_) {
    send(own.substr(sent, place - sent));
    send(word);
    sent = place;
  }
  send(own.substr(sent));
}

void Words::add_one(const Words& more) {
  for (const auto& [place, word] : more.left_out_) left_out_.emplace_back(bytes_.size() + place, word);
  bytes_ += more.bytes_;
  count_ += more.count_;
}

const redisReply& element(const redisReply& reply, std::size_t index) {
  if (index >= reply.elements) throw StoreError{"Redis sent a reply of an unexpected form"};
  return *reply.element[index];
}

std::int64_t leading_number(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

Connection::Connection(const Address& address, TlsContext* tls, const Signal& stop, Duration patience)
    : stop_{stop}, patience_{patience} {
  if (address.socket.empty()) {
    connect_by_name(address.host, address.port);
  } else {
    connect_by_path(address.socket);
  }
  if (tls == nullptr) return;
  tls_.emplace(*tls, socket_.get(), address);
  while (!tls_->shake_hands()) {
    if (stop_.wait(patience_, socket_.get(), tls_->awaited()) != Signal::Woken::ready)
      throw Outage{"the server does not answer the TLS handshake; if it has no TLS, use redis://"};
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
  unsent_.append("*").append(std::to_string(command.count())).append("\r\n");
  command.for_each_piece([this](std::string_view piece) {
    if (unsent_.size() + piece.size() <= longest_copied) {
      unsent_ += piece;
      return;
    }
    write(unsent_, MSG_MORE);
    unsent_.clear();
    write(piece, 0);
  });
}

void Connection::flush() {
  write(unsent_, 0);
  unsent_.clear();
}

Reply Connection::receive() {
  flush();
  for (;;) {
    if (Reply reply = next_reply()) return reply;
    await(POLLIN);
    read();
  }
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
    const std::size_t sent = tls_ ? tls_->write(bytes) : write_plain(bytes, flags);
    if (sent == 0) await(tls_ ? tls_->awaited() : short{POLLOUT});
    bytes.remove_prefix(sent);
  }
}

std::size_t Connection::write_plain(std::string_view bytes, int flags) {
  const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), flags | MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) fail(errno);
  return std::max<ssize_t>(sent, 0);
}

void Connection::read() {
  // Larger than a TLS record, so that no bytes stay behind where poll cannot see them.
  std::array<char, 1 << 16> buffer;
  const std::size_t size = tls_ ? tls_->read(buffer) : read_plain(buffer);
  if (size > 0) ::redisReaderFeed(reader_.get(), buffer.data(), size);
}

std::size_t Connection::read_plain(std::span<char> buffer) {
  const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size > 0) {
    ever_heard_ = true;
    return size;
  }
  if (size < 0 && errno == EAGAIN) return 0;
  if (size < 0 && errno != ECONNRESET) fail(errno);
  throw Outage{ever_heard_ ? "the server closed the connection"
                           : "the server closed the connection at once; if it expects TLS, use rediss://"};
}

void Connection::await(short events) const {
  if (stop_.wait(patience_, socket_.get(), events) != Signal::Woken::ready) {
    throw Outage{"the server does not respond"};
  }
}

}  // namespace weir::store::redis
