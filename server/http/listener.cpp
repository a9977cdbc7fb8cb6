#include <set>
#include <thread>

#include <boost/asio/post.hpp>
#include <fcntl.h>
#include <fmt/core.h>

#include <weir/detail/text.hpp>
#include <weir/error.hpp>
#include <weir/limits.hpp>
#include <weir/server.hpp>

#include "server/guard.hpp"
#include "server/http/connection.hpp"

namespace weir {
namespace server {
namespace {

using asio::ip::tcp;

tcp::endpoint endpoint_of(const ServerOptions& options) {
  error_code invalid;
  const bool is_local = detail::lower_case(options.address) == "localhost";
  const asio::ip::address address = asio::ip::make_address(is_local ? "127.0.0.1" : options.address, invalid);
  if (invalid)
    throw InvalidArgument{fmt::format("{} is not an IP address", detail::in_quotes(options.address))};
  if (options.port < 0 || options.port > 65535)
    throw InvalidArgument{fmt::format("a port is from 0 to 65535, not {}", options.port)};
  if (options.token.empty() && !is_loopback(address.to_string())) {
    throw InvalidArgument{
        fmt::format("other machines could reach {}, so it needs a token: use WEIR_TOKEN or --token-file, or "
                    "`token` in C++",
                    options.address)};
  }
  return {address, static_cast<unsigned short>(options.port)};
}

std::string authority_of(const tcp::endpoint& endpoint) {
  const std::string address = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? '[' + address + ']' : address, endpoint.port());
}

/// A program that the host starts must not keep the port or a connection open.
void keep_from_children(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

}  // namespace

class Listener {
 public:
  Listener(const Client& client, const ServerOptions& options)
      : site_{client, options}, endpoint_{endpoint_of(options)} {
    try {
      acceptor_.open(endpoint_.protocol());
      keep_from_children(acceptor_.native_handle());
      acceptor_.set_option(tcp::acceptor::reuse_address{true});
      acceptor_.bind(endpoint_);
      acceptor_.listen();
      endpoint_ = acceptor_.local_endpoint();
    } catch (const boost::system::system_error& error) {
      throw Error{fmt::format("cannot listen on {}: {}", authority_of(endpoint_), error.code().message())};
    }
    accept();
    thread_ = std::thread{&Listener::run, this};
  }

  ~Listener() {
    site_.give_up();
    asio::post(io_, [this] {
      error_code ignored;
      std::ignore = acceptor_.close(ignored);
      for (Connection* const connection : connections_) connection->stop();
    });
    thread_.join();
  }

  int port() const { return endpoint_.port(); }

  std::string url() const {
    tcp::endpoint shown = endpoint_;
    if (shown.address().is_unspecified()) shown.address(asio::ip::address_v4::loopback());
    return fmt::format("http://{}{}/", authority_of(shown), site_.prefix());
  }

 private:
  /// What a handler throws, for want of memory, ends only its own connection.
  void run() {
    while (!io_.stopped()) {
      try {
        io_.run();
      } catch (const std::exception&) {
        accept();
      }
    }
  }

  void accept() {
    if (accepting_ || !acceptor_.is_open() || connections_.size() >= limits::server_connections) return;
    accepting_ = true;
    acceptor_.async_accept([this](error_code error, Socket socket) {
      accepting_ = false;
      if (!acceptor_.is_open()) return;
      if (error) return pause();
      keep_from_children(socket.native_handle());
      const auto connection =
          std::make_shared<Connection>(std::move(socket), site_, [this](Connection* ended) {
            connections_.erase(ended);
            accept();
          });
      connections_.insert(connection.get());
      connection->read_head();
      accept();
    });
  }

  /// The process may be out of descriptors.
  void pause() {
    pause_.expires_after(std::chrono::milliseconds{100});
    pause_.async_wait([this](error_code) { accept(); });
  }

  const Site site_;
  tcp::endpoint endpoint_;
  asio::io_context io_{1};
  asio::basic_socket_acceptor<tcp, Executor> acceptor_{io_};
  asio::steady_timer pause_{io_};
  std::set<Connection*> connections_;
  bool accepting_ = false;
  std::thread thread_;
};

}  // namespace server

Server::Server(const Client& client, const ServerOptions& options)
    : listener_{std::make_unique<server::Listener>(client, options)} {}

Server::~Server() = default;

int Server::port() const { return listener_->port(); }
std::string Server::url() const { return listener_->url(); }

}  // namespace weir
