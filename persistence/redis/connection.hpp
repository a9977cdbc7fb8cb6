#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hiredis/hiredis.h>

#include "persistence/redis/tls.hpp"
#include "persistence/threading.hpp"
#include "persistence/url.hpp"

struct sockaddr;

namespace weir::store::redis {

/// A word that outlives the command, and so need not be copied if it is long.
struct Lasting {
  std::string_view word;
};

/// The words of a command, already in the form in which they are sent.
class Words {
 public:
  /// Enough for most calls, which then never grow.
  Words() { bytes_.reserve(240); }
  Words(std::initializer_list<std::string_view> words) {
    for (const std::string_view word : words) add(word);
  }

  template <class... Word>
  void add(const Word&... words) {
    (add_one(words), ...);
  }

  std::size_t count() const { return count_; }
  /// Calls `send` with all the bytes, piece by piece.
  void for_each_piece(const std::function<void(std::string_view)>& send) const;

 private:
  void add_one(std::string_view word);
  void add_one(std::integral auto number) { add_one(std::to_string(number)); }
  void add_one(Lasting lasting);
  void add_one(const Words& more);

  std::string bytes_;
  /// The words that `bytes_` leaves out, and where each belongs.
  std::vector<std::pair<std::size_t, std::string_view>> left_out_;
  std::size_t count_ = 0;
};

struct FreeReply {
  void operator()(redisReply* reply) const { ::freeReplyObject(reply); }
};
using Reply = std::unique_ptr<redisReply, FreeReply>;

inline std::string_view text(const redisReply& reply) { return {reply.str, reply.len}; }
inline std::span<redisReply* const> elements(const redisReply& reply) {
  return {reply.element, reply.elements};
}
inline bool is_error(const redisReply& reply) { return reply.type == REDIS_REPLY_ERROR; }
/// Throws StoreError if the reply has no such element.
const redisReply& element(const redisReply& reply, std::size_t index);

/// The number that `text` begins with, or zero.
std::int64_t leading_number(std::string_view text);

/// Short enough to replace a dead connection within a lease. A server that is only slow gets a repeat.
inline constexpr std::chrono::seconds silence_limit{5};

/// A connection, for one thread. It throws Outage, and is then of no more use, when the server is silent for
/// longer than `patience`, says that it cannot serve for now, or `stop` is raised.
///
/// The socket is our own because hiredis's cannot be interrupted, raises SIGPIPE and leaks into children.
class Connection {
 public:
  /// `tls` may be null.
  Connection(const Address& address, TlsContext* tls, const Signal& stop, Duration patience = silence_limit);

  /// The command may be kept back until `flush` or `receive`.
  void send(const Words& command);
  void flush();
  /// Waits for the next reply, which may be an error.
  Reply receive();
  Reply call(const Words& command) {
    send(command);
    return receive();
  }

  // For a caller that waits for the socket itself.

  int socket() const { return socket_.get(); }
  /// Takes in some of what has arrived, if anything has.
  void read();
  /// The next reply that has been read in full, or null.
  Reply next_reply();

 private:
  void connect_by_path(const std::string& path);
  void connect_by_name(const std::string& host, std::uint16_t port);
  void connect(const sockaddr& address, std::size_t size);
  void write(std::string_view bytes, int flags);
  std::size_t write_plain(std::string_view bytes, int flags);
  std::size_t read_plain(std::span<char> buffer);
  void await(short events) const;

  const Signal& stop_;
  Duration patience_;
  Descriptor socket_;
  std::optional<TlsStream> tls_;
  std::string unsent_;
  bool ever_heard_ = false;
  std::unique_ptr<redisReader, decltype(&::redisReaderFree)> reader_{::redisReaderCreate(),
                                                                     ::redisReaderFree};
};

}  // namespace weir::store::redis
