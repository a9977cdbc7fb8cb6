// A checkout saga: charge the card, wait for an approval, and ship. An order that is refused or cancelled
// after its charge is refunded by the abort step.

#include <chrono>
#include <iostream>
#include <map>
#include <mutex>
#include <string>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

/// Stands in for a payment service, which takes each key once.
class Bank {
 public:
  void charge(const std::string& key, int cents) {
    const std::scoped_lock lock{mutex_};
    charges_.emplace(key, cents);
  }
  void refund(const std::string& key) {
    const std::scoped_lock lock{mutex_};
    charges_.erase(key);
  }
  int takings() {
    const std::scoped_lock lock{mutex_};
    int sum = 0;
    for (const auto& [key, cents] : charges_) sum += cents;
    return sum;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, int> charges_;
};

int main() {
  Bank bank;

  const weir::Attribute<std::string> status{"status", {.indexed = true}};
  const weir::Attribute<std::string> address{"address"};
  const weir::Channel<bool> approvals{"approvals"};

  weir::Flow<int, std::string> checkout{"checkout"};
  const auto charge = checkout.start_step("charge");
  const auto ship = checkout.step("ship");

  charge.retry({.attempts = 10}).execute([=, &bank](weir::Context& context, int cents) {
    bank.charge(context.idempotency_key(), cents);
    context.set(status, "charged");
    return weir::go_to(ship);
  });
  ship.wait_for([=](weir::Context&) { return weir::any_of(approvals.one(), weir::timer(24h)); })
      .execute([=](weir::Context& context) {
        if (context.timer_fired() || !context.received(approvals).front()) return weir::fail("not approved");
        context.set(status, "shipped");
        return weir::complete("sent to " + context.get(address).value_or("the shop"));
      });

  checkout.abort_step("refund").execute([=, &bank](weir::Context& context) {
    for (const weir::BegunExecution& begun : context.begun_executions()) {
      if (begun.step == charge.name) bank.refund(begun.idempotency_key);
    }
    context.set(status, "refunded");
    return weir::dead_end();
  });

  const weir::Rpc<std::string> redirect{"redirect"};
  checkout.rpc(redirect, [=](weir::Context& context, const std::string& place) {
    if (place.empty()) throw weir::PermanentError{"the address is empty"};
    context.set(address, place);
  });

  weir::Runtime runtime{{.store = ":memory:"}};
  runtime.host(checkout);

  const auto order = runtime.flow(checkout, "order-7");
  order.start(1999).get();
  order.call(redirect, "1 Mill Lane").get();
  order.publish(approvals, true, {.request_id = "approval-1"}).get();
  const std::string receipt = order.result().get();
  std::cout << receipt << '\n';

  const auto refused = runtime.flow(checkout, "order-8");
  refused.start(500).get();
  refused.publish(approvals, false).get();
  const weir::FlowState refused_end = refused.outcome().get().state;

  const auto regretted = runtime.flow(checkout, "order-9");
  regretted.start(250).get();
  regretted.wait_for(status, "charged").get();
  regretted.cancel().get();
  const weir::FlowState regretted_end = regretted.outcome().get().state;

  const weir::FlowPage refunded =
      runtime.list_flows({.type = "checkout", .attribute = {{"status", "refunded"}}}).get();
  std::cout << refunded.runs.size() << " orders refunded, " << bank.takings() << " cents taken\n";

  const bool ended_rightly = receipt == "sent to 1 Mill Lane" && refused_end == weir::FlowState::failed &&
                             regretted_end == weir::FlowState::cancelled;
  return ended_rightly && refunded.runs.size() == 2 && bank.takings() == 1999 ? 0 : 1;
}
