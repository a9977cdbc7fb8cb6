// An HTTP service with Weir inside. An order waits up to a day for the payment provider's webhook.
//
//   example_orders 8080 &
//   curl -X PUT localhost:8080/orders/7 -d 1200
//   curl localhost:8080/orders/7/payment -d 1200 -H 'Idempotency-Key: event-1'
//   curl localhost:8080/orders/7
//
// WEIR_STORE names its store. It listens on loopback, and leaves authentication to a proxy in front of it.

#include <charconv>
#include <csignal>
#include <iostream>
#include <thread>

#include <httplib.h>

#include <weir/weir.hpp>

using namespace std::chrono_literals;
using httplib::Request;
using httplib::Response;

const weir::Channel<int> payments{"payments"};

static weir::Flow<int, std::string> make_orders() {
  weir::Flow<int, std::string> orders{"order"};
  orders.start_step("await-payment")
      .wait_for([](weir::Context&) { return weir::any_of(payments.one(), weir::timer(24h)); })
      .execute([](weir::Context& context, int price) {
        if (context.timer_fired()) return weir::complete("lapsed");
        return weir::complete(context.received(payments).front() >= price ? "paid" : "underpaid");
      });
  return orders;
}

static int number_in(std::string_view text, int most) {
  text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  int number = -1;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  if (read.ptr != text.data() + text.size() || number < 0 || number > most)
    throw weir::InvalidArgument{"expected a whole number from 0 to " + std::to_string(most)};
  return number;
}

static void answer(Response& response, int status, std::string_view text) {
  response.status = status;
  response.set_content(std::string{text} + '\n', "text/plain");
}

static void answer_error(const Request& /*request*/, Response& response, std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const weir::InvalidArgument& error) {
    answer(response, 400, error.what());
  } catch (const weir::NotFound& error) {
    answer(response, 404, error.what());
  } catch (const weir::WrongState& error) {
    answer(response, 409, error.what());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    answer(response, 503, "try again");  // Every request here is safe to repeat.
  }
}

static void add_routes(httplib::Server& server, const weir::Runtime& runtime,
                       const weir::Flow<int, std::string>& orders) {
  constexpr int most_cents = 1'000'000;
  const auto order = [&](const Request& request) { return runtime.flow(orders, request.matches[1]); };

  server.Put("/orders/([^/]+)", [=](const Request& request, Response& response) {
    const weir::TraceScope trace{weir::TraceContext{request.get_header_value("traceparent")}};
    const weir::Started started = order(request).start(number_in(request.body, most_cents)).get();
    answer(response, started.is_new ? 201 : 200, started.is_new ? "accepted" : "exists already");
  });
  // The answer comes once the message is durable. A provider that sends it again gives the same key.
  server.Post("/orders/([^/]+)/payment", [=](const Request& request, Response& response) {
    const std::string key = request.get_header_value("Idempotency-Key");
    order(request).publish(payments, number_in(request.body, most_cents), {.request_id = key}).get();
    answer(response, 202, "accepted");
  });
  server.Get("/orders/([^/]+)", [=](const Request& request, Response& response) {
    const weir::FlowState state = order(request).status().get().state;
    answer(response, 200,
           state == weir::FlowState::completed ? order(request).result().get() : to_string(state));
  });
  server.Get("/ready", [&](const Request& /*request*/, Response& response) {
    const weir::Health health = runtime.readiness().get();
    answer(response, health.ok ? 200 : 503, health.ok ? "ready" : health.reason);
  });
  server.set_exception_handler(answer_error).set_payload_max_length(1024).set_keep_alive_timeout(1);
}

/// Gives the port. The library's own options would share one that is taken.
static int bind_to_loopback(httplib::Server& server, int port) {
  server.set_socket_options([](int socket) {
    const int on = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  const int bound = port == 0                                ? server.bind_to_any_port("127.0.0.1")
                    : server.bind_to_port("127.0.0.1", port) ? port
                                                             : -1;
  if (bound < 0) throw weir::Error{"cannot listen on port " + std::to_string(port)};
  return bound;
}

int main(int count, char** words) try {
  // Before there is any other thread, so that all inherit it, and the signals wait for `sigwait`.
  sigset_t stops;
  ::sigemptyset(&stops);
  for (const int signal : {SIGTERM, SIGINT}) ::sigaddset(&stops, signal);
  ::pthread_sigmask(SIG_BLOCK, &stops, nullptr);

  const auto orders = make_orders();
  weir::Runtime runtime{weir::settings_from_environment()};
  runtime.host(orders);

  httplib::Server server;
  add_routes(server, runtime, orders);
  const int port = bind_to_loopback(server, count > 1 ? number_in(words[1], 65535) : 8080);
  std::jthread listener{[&] { server.listen_after_bind(); }};
  while (!server.is_running()) std::this_thread::sleep_for(1ms);  // Until then, it would miss a stop.
  std::cerr << "listening on port " + std::to_string(port) + '\n';

  int signal = 0;
  ::sigwait(&stops, &signal);
  server.stop();  // Takes no more requests, and answers those that it has.
  listener.join();
  runtime.drain(20s);  // Lets the running steps finish. Orders that wait stay in the store.
  return runtime.shutdown(5s).abandoned.empty() ? 0 : 1;
} catch (const weir::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
