#pragma once

#include <optional>
#include <string>

#include <google/protobuf/util/json_util.h>

#include "messages/server_output.pb.h"
#include "test/support/runtimes.hpp"

namespace weir::test {

namespace output = messages::output;

/// Real time, but a lease that outlasts any test is renewed every moment, since figures are stored with that.
class EagerRenewals final : public Clock {
 public:
  static constexpr Duration lease = 1000h;

  Time now() const override { return real_->now(); }
  Time wall() const override { return real_->wall(); }
  Timer at(Time due, std::function<void()> callback) override {
    const bool is_renewal = due - now() <= lease / 4 && due - now() > lease / 5;
    return real_->at(is_renewal ? later(now(), 200ms) : due, std::move(callback));
  }

 private:
  const std::shared_ptr<Clock> real_ = make_system_clock();
};

inline HttpRequest local_request(std::string method, std::string target, std::string body = {}) {
  return {std::move(method), std::move(target), {{"Host", "localhost:7878"}}, std::move(body), "127.0.0.1"};
}

template <class Message>
Message parsed(const HttpResponse& response, int status = 200) {
  BOOST_TEST_REQUIRE(response.status == status, response.status << ' ' << response.body);
  Message message;
  BOOST_TEST_REQUIRE(google::protobuf::util::JsonStringToMessage(response.body, &message).ok(),
                     response.body);
  return message;
}

/// "STATUS kind: message", or "200".
inline std::string verdict(const HttpResponse& response) {
  if (response.status == 200) return "200";
  const output::Refusal::Cause cause = parsed<output::Refusal>(response, response.status).error();
  return std::to_string(response.status) + ' ' + cause.kind() + ": " + cause.message();
}

inline std::string header_of(const HttpResponse& response, std::string_view name) {
  const auto found = std::ranges::find(response.headers, name, &HttpHeaders::value_type::first);
  return found == response.headers.end() ? "" : found->second;
}

/// A Runtime, and a handler that shares only its store. Routes are named from after "/api/".
struct Served {
  HttpResponse ask(std::string method, const std::string& route, std::string body = {}) const {
    return handler.handle(local_request(std::move(method), "/api/" + route, std::move(body)));
  }
  template <class Message>
  Message get(const std::string& route) const {
    return parsed<Message>(ask("GET", route));
  }
  template <class Message>
  Message post(const std::string& route, std::string body = {}) const {
    return parsed<Message>(ask("POST", route, std::move(body)));
  }

  TempDir dir;
  Gate gate;
  std::atomic<bool> mended = false;
  std::optional<Runtime> runtime{std::in_place, RuntimeOptions{.store = dir / "weir.db",
                                                               .lease = EagerRenewals::lease,
                                                               .log = [](LogLevel, std::string_view) {},
                                                               .clock = std::make_shared<EagerRenewals>()}};
  Client client{{.store = dir / "weir.db"}};
  HttpHandler handler{client, {.patience = 1min}};
};

}  // namespace weir::test

#define CHECK_SAYS(text, part)                                                               \
  do {                                                                                       \
    const std::string said{std::string_view{text}};                                          \
    BOOST_TEST(::weir::test::contains(said, part), "no \"" << (part) << "\" in:\n" << said); \
  } while (false)
