// A service's Runtime: its settings, log, probes and hook. A request's trace follows an order into its step,
// and from there to a message.

#include <chrono>
#include <iostream>
#include <optional>
#include <string>
#include <syncstream>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace {

void write_log(weir::LogLevel level, std::string_view text) {
  if (level >= weir::LogLevel::info) std::osyncstream{std::clog} << "weir: " << text << '\n';
}

weir::Span begin_span(const weir::HandlerCall& call) {
  const weir::TraceContext own = call.parent.child();
  const std::string name = std::string{to_string(call.kind)} + ' ' + std::string{call.name};
  return {own, [=](const std::optional<weir::Failure>& failure) {
            std::osyncstream{std::cout} << own.traceparent() << ' ' << name << (failure ? " failed\n" : "\n");
          }};
}

}  // namespace

int main() {
  const weir::Queue<int> shipments{"shipments"};
  weir::Flow<int, int> orders{"order"};
  orders.start_step("ship").execute([=](weir::Context& context, int order) {
    context.enqueue(shipments, order);
    return weir::complete(order);
  });
  const weir::Promise<std::string> shipped_under;

  weir::Runtime runtime{{.store = ":memory:", .log = write_log, .hook = begin_span}};
  runtime.host(orders);
  runtime.consume(shipments,
                  [=](int /*order*/) { shipped_under.set_value(weir::TraceContext::current().trace_id()); });
  if (const weir::Health ready = runtime.readiness().get(); !ready.ok) std::cout << ready.reason << '\n';

  const std::string traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
  {
    const weir::TraceScope scope{weir::TraceContext{traceparent}};
    runtime.flow(orders, "order-7").start(7).get();
  }
  const bool followed = shipped_under.future().get() == "0af7651916cd43dd8448eb211c80319c";

  runtime.drain(20s);
  for (const std::string& stuck : runtime.shutdown(5s).abandoned) std::cout << stuck << " is stuck\n";
  return followed ? 0 : 1;
}
