#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "persistence/url.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace weir::store::redis {

/// The certificates that a store's connections share. Safe to use from any thread.
class TlsContext {
 public:
  explicit TlsContext(TlsOptions options) : options_{std::move(options)} {}

  const TlsOptions& options() const { return options_; }
  /// Reads the files unless it has them. Throws StoreRefused.
  std::shared_ptr<ssl_ctx_st> get();
  /// Has the files read again, since they may have been renewed.
  void forget();

 private:
  const TlsOptions options_;
  std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// TLS over a socket that does not block, for a thread that has SIGPIPE blocked. It accepts only a trusted
/// certificate that names the server. Its calls throw StoreRefused if either side rejects the other, and
/// Outage if the connection breaks.
class TlsStream {
 public:
  TlsStream(TlsContext& context, int socket, const Address& server);

  // These give false or zero if they must be repeated once the socket is ready for `awaited`.
  bool shake_hands();
  std::size_t write(std::string_view bytes);
  std::size_t read(std::span<char> buffer);

  /// Events for poll(2).
  short awaited() const;

 private:
  bool succeeded(int result);
  [[noreturn]] void refuse(std::string_view cause);

  TlsContext& context_;
  std::string server_;
  std::string expected_name_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace weir::store::redis
