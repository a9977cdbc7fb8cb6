#include "server/http/connection.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/chrono.h>

#include <weir/limits.hpp>

#include "server/responses.hpp"

namespace weir::server {
namespace {

using namespace std::chrono_literals;

/// For a head, which includes the time that a connection is idle, and for a body or a response.
constexpr std::chrono::seconds head_limit = 20s;
constexpr std::chrono::seconds transfer_limit = 60s;
constexpr std::chrono::seconds parting_limit = 2s;
constexpr std::size_t read_size = std::size_t{16} * 1024;

/// Every step's handler has this one type, so that Beast's templates are compiled once.
using Step = std::function<void(error_code, std::size_t)>;

Refusal past(int status, const limits::Limit& limit) {
  return {status, "too_large",
          fmt::format("the request is past the {} limit of {} {}", limit.name, limit.most, limit.unit)};
}

}  // namespace

Connection::Connection(Socket socket, const Site& site, std::function<void(Connection*)> on_end)
    : socket_{std::move(socket)},
      deadline_{socket_.get_executor()},
      site_{site},
      on_end_{std::move(on_end)},
      buffer_{4 * limits::request_head_size.most} {
  error_code gone;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay{true}, gone);
  request_.peer = socket_.remote_endpoint(gone).address().to_string();
  buffer_.reserve(read_size);
}

Connection::~Connection() { on_end_(this); }

void Connection::stop() {
  stopping_ = true;
  if (!answering_) close();
}

void Connection::read_head() {
  parser_.emplace();
  parser_->header_limit(limits::request_head_size.most);
  parser_->body_limit(limits::request_body_size.most);
  close_after(head_limit);
  http::async_read_header(
      socket_, buffer_, *parser_,
      Step{[self = shared_from_this()](error_code error, std::size_t) { self->on_head(error); }});
}

void Connection::on_head(error_code error) {
  if (error) return refuse_unreadable(error);
  const auto& head = parser_->get();
  request_.method = head.method_string();
  request_.target = head.target();
  request_.headers.clear();
  for (const auto& field : head) request_.headers.emplace_back(field.name_string(), field.value());
  if (parser_->is_done()) return answer();

  if (std::optional<HttpResponse> refusal = site_.screen(request_)) return write(std::move(*refusal));
  close_after(transfer_limit);
  if (!boost::beast::iequals(head[http::field::expect], "100-continue")) return read_body();
  constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
  asio::async_write(socket_, asio::buffer(go_on),
                    Step{[self = shared_from_this()](error_code, std::size_t) { self->read_body(); }});
}

void Connection::read_body() {
  http::async_read(socket_, buffer_, *parser_,
                   Step{[self = shared_from_this()](error_code error, std::size_t) {
                     error ? self->refuse_unreadable(error) : self->answer();
                   }});
}

void Connection::answer() {
  request_.body = std::move(parser_->get().body());
  deadline_.expires_at(asio::steady_timer::time_point::max());
  answering_ = true;
  // The worker hands its reference back, as the destructor waits for it.
  auto work = [self = shared_from_this(), busy = asio::make_work_guard(socket_.get_executor())]() mutable {
    HttpResponse response = self->site_.handle(self->request_);
    asio::post(busy.get_executor(), [self = std::move(self), response = std::move(response)]() mutable {
      self->write(std::move(response));
    });
    busy.reset();
  };
  try {
    worker_ = std::async(std::launch::async, std::move(work));
  } catch (const std::system_error&) {
    write(respond(std::current_exception()));
  }
}

void Connection::refuse_unreadable(error_code error) {
  if (error == http::error::body_limit) return write(respond(past(413, limits::request_body_size)));
  if (error == http::error::header_limit) return write(respond(past(431, limits::request_head_size)));
  if (error == http::error::end_of_stream ||
      error.category() != make_error_code(http::error::bad_method).category())
    return close();
  write(respond(Refusal{400, "invalid", "the request is not valid HTTP: " + error.message()}));
}

void Connection::write(HttpResponse response) {
  answering_ = false;
  std::string{}.swap(request_.body);
  const auto& request = parser_->get();
  const bool goes_on = parser_->is_done() && parser_->keep_alive() && !stopping_;
  response_ = {};
  response_.version(request.version());
  response_.result(static_cast<unsigned>(response.status));
  for (const auto& [name, value] : response.headers) response_.insert(name, value);
  response_.set(http::field::date,
                fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr))));
  response_.keep_alive(goes_on);
  response_.content_length(response.body.size());
  if (request.method() != http::verb::head) response_.body() = std::move(response.body);

  close_after(stopping_ ? parting_limit : transfer_limit);
  http::async_write(socket_, response_,
                    Step{[self = shared_from_this(), goes_on](error_code error, std::size_t) {
                      if (error || self->stopping_) return self->close();
                      if (goes_on) return self->read_head();
                      std::ignore = self->socket_.shutdown(Socket::shutdown_send, error);
                      self->close_after(parting_limit);
                      self->linger();
                    }});
}

/// Closing a socket that has unread bytes resets it, and the peer could lose the answer.
void Connection::linger() {
  buffer_.clear();
  socket_.async_read_some(buffer_.prepare(read_size),
                          Step{[self = shared_from_this()](error_code error, std::size_t) {
                            error ? self->close() : self->linger();
                          }});
}

void Connection::close_after(std::chrono::seconds limit) {
  deadline_.expires_after(limit);
  deadline_.async_wait([weak = weak_from_this()](error_code) {
    const auto self = weak.lock();
    if (self && self->deadline_.expiry() <= std::chrono::steady_clock::now()) self->close();
  });
}

void Connection::close() {
  error_code ignored;
  std::ignore = socket_.close(ignored);
}

}  // namespace weir::server
