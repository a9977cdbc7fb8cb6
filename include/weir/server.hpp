#pragma once

// The dashboard, the JSON API, metrics and health endpoints, as `weir serve` gives them.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weir/time.hpp>

namespace weir {

class Client;

namespace server {
class Listener;
class Site;
}  // namespace server

struct ServerOptions {
  /// The IP address, or "localhost", that a Server listens on. Any but a loopback one needs a token.
  std::string address = "127.0.0.1";
  /// With 0, a Server takes any that is free.
  int port = 7878;
  /// At least 16 visible ASCII characters. If there is one, every request for data must send it as
  /// "Authorization: Bearer TOKEN". If there is none, only peers on loopback are served.
  std::string token = {};
  /// Refuses every change.
  bool read_only = false;
  /// The names that a Host header may have, besides loopback's and, with a token, IP addresses and this
  /// machine's own name.
  std::vector<std::string> hosts = {};
  /// Begins every path, as "/weir" does.
  std::string prefix = {};
  /// How long the store may be silent before requests are told that it is down.
  Duration patience = std::chrono::seconds{2};
};

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method = "GET";
  /// The path, with its prefix, and the query, both still percent-encoded.
  std::string target = "/";
  HttpHeaders headers = {};
  std::string body = {};
  /// The IP address that it came from. Without it, a token is needed.
  std::string peer = {};
};

struct HttpResponse {
  int status = 200;
  /// With Content-Type, and without Content-Length.
  HttpHeaders headers = {};
  std::string body = {};
};

/// Answers the requests that a service's own HTTP server passes on. It has no thread or socket. The Client,
/// which may be a Runtime, must outlive it.
class HttpHandler {
 public:
  /// Throws InvalidArgument for a token, host or prefix that is not valid.
  explicit HttpHandler(const Client& client, const ServerOptions& options = {});

  /// Blocks until it has the answer, which may be an error's. Safe to call from any thread.
  HttpResponse handle(const HttpRequest& request) const;

 private:
  std::shared_ptr<server::Site> site_;
};

/// Serves HTTP on threads of its own, until it is destroyed. The Client must outlive it.
class Server {
 public:
  /// Throws InvalidArgument for options that are not valid or not safe, and Error if it cannot listen.
  explicit Server(const Client& client, const ServerOptions& options = {});
  /// Requests that still wait for something are answered with 503.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  int port() const;
  /// The dashboard's, such as "http://127.0.0.1:7878/".
  std::string url() const;

 private:
  std::unique_ptr<server::Listener> listener_;
};

}  // namespace weir
