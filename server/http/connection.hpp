#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "server/site.hpp"

namespace weir::server {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

/// Reads one peer's requests and writes their answers, on the listener's thread. Only a request that is being
/// answered has a thread, so a peer that is idle or slow holds none.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, const Site& site, std::function<void(Connection*)> on_end);
  ~Connection();

  void read_head();
  /// Ends it now or, if a request is being answered, after that.
  void stop();

 private:
  void on_head(error_code error);
  void read_body();
  void answer();
  void refuse_unreadable(error_code error);
  /// Unless the whole request was read, this is the last.
  void write(HttpResponse response);
  void linger();
  void close_after(std::chrono::seconds limit);
  void close();

  Socket socket_;
  asio::steady_timer deadline_;
  const Site& site_;
  const std::function<void(Connection*)> on_end_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  HttpRequest request_;
  http::response<http::string_body> response_;
  std::future<void> worker_;
  bool answering_ = false;
  bool stopping_ = false;
};

}  // namespace weir::server
