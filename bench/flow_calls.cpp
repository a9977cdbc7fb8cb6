// Flows that are reached from outside: from another process, by RPCs and messages, and after a crash.

#include <thread>

#include "bench/support.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

std::vector<Figure> flow_client(const Settings& settings) {
  const TextFlow flow = three_steps();
  const NodeProcess host{{.store = settings.store}, flow};
  const Client client{{.store = settings.store}};
  three_step_rate(client, flow, 100);
  return {{"weir", three_step_rate(client, flow, settings.n.value_or(30'000)), "flows/s"},
          {"one at a time", 1000 / three_step_rate(client, flow, 10, 100, 1), "ms"}};
}

/// Runs that add up what they are given, by RPC or by message.
class Accounts {
 public:
  Accounts(const Settings& settings, Count count) : runtime_{{.store = settings.store}} {
    Flow<> flow{fresh_name("account")};
    const auto step = flow.start_step("collect");
    step.wait_for([](Context& /*context*/) { return payments.at_least(1); }).execute([=](Context& context) {
      context.set(balance, context.get(balance).value_or(0) + std::ssize(context.received(payments)));
      return go_to(step);
    });
    flow.rpc(pay, [](Context& context, const std::string& /*text*/) {
      context.set(balance, context.get(balance).value_or(0) + 1);
    });
    runtime_.host(flow);
    for (Count index = 0; index < count; ++index) runs_.push_back(runtime_.flow(flow, std::to_string(index)));
    in_flight(count, [&](Count index) { return run(index).start().then([](const Started& /*run*/) {}); });
  }

  const FlowHandle<Nothing, Nothing>& run(Count index) const {
    return runs_[static_cast<std::size_t>(index) % runs_.size()];
  }

  /// Until every run's balance shows its share of the calls.
  double calls_per_second(Count count, const std::function<Future<void>(Count)>& call, Count width) const {
    const Count runs = std::ssize(runs_);
    return rate(count, [&] {
      in_flight(count, call, width);
      in_flight(std::min(runs, count), [&](Count index) {
        return run(index).wait_for(balance, (count - index + runs - 1) / runs, 1min);
      });
    });
  }

  static inline const Attribute<Count> balance{"balance"};
  static inline const Channel<std::string> payments{"payments"};
  static inline const Rpc<std::string> pay{"pay"};

 private:
  Runtime runtime_;
  std::vector<FlowHandle<Nothing, Nothing>> runs_;
};

Workload rpcs_to(Count runs, Count callers) {
  return [=](const Settings& settings) -> std::vector<Figure> {
    const Accounts accounts{settings, runs};
    const auto call = [&](Count index) {
      return accounts.run(index).call(Accounts::pay, text_of(index)).then([](Nothing /*reply*/) {});
    };
    return {
        {"weir", accounts.calls_per_second(settings.n.value_or(5 * runs + 5000), call, callers), "calls/s"}};
  };
}

std::vector<Figure> flow_publish(const Settings& settings) {
  const Accounts accounts{settings, 1000};
  const auto publish = [&](Count index) {
    return accounts.run(index).publish(Accounts::payments, text_of(index));
  };
  return {{"weir", accounts.calls_per_second(settings.n.value_or(20'000), publish, 1000), "messages/s"}};
}

Future<void> start_and_await_attempt(FlowHandle<Nothing, int> run) {
  co_await run.start();
  for (;;) {
    const FlowStatus status = co_await run.status();
    if (status.executions.size() == 1 && status.executions.front().attempt == 1) co_return;
  }
}

/// The first host's lease is 1 s, which shortens only the wait before the second can begin.
std::vector<Figure> flow_recovery(const Settings& settings) {
  const Count count = settings.n.value_or(20'000);
  const std::string name = fresh_name("recovery");
  Flow<Nothing, int> stuck{name};
  stuck.start_step("work").execute(
      [never_set = Promise<Decision>{}](Context& /*context*/) { return never_set.future(); });
  Flow<Nothing, int> mended{name};
  mended.start_step("work").execute([](Context& context) { return complete(context.attempt()); });

  std::optional<NodeProcess> victim{std::in_place, RuntimeOptions{.store = settings.store, .lease = 1s},
                                    stuck};
  Runtime runtime{{.store = settings.store}};
  const auto run = [&](Count index) { return runtime.flow(mended, std::to_string(index)); };
  in_flight(count, [&](Count index) { return start_and_await_attempt(run(index)); });
  victim.reset();
  std::this_thread::sleep_for(1s);
  const double speed = rate(count, [&] {
    runtime.host(mended);
    in_flight(count, [&](Count index) {
      return run(index).result().then([](int attempt) { check(attempt > 1, "a step was not cut off"); });
    });
  });
  return {{"weir", speed, "flows/s"}};
}

const Registration flows_from_outside{
    {"flow-client", "N flows (30,000) of three steps, from a client in another process", flow_client},
    {"flow-rpc", "N RPCs (10,000) that write, to 1,000 runs", rpcs_to(1000, 1000)},
    {"flow-rpc-one", "N of the same (5,000) to one run, from 100 callers", rpcs_to(1, 100)},
    {"flow-publish", "N messages (20,000) to 1,000 runs, until steps have taken them", flow_publish},
    {"flow-recovery", "N flows (20,000) whose host was killed in their step, once its lease is over",
     flow_recovery}};

}  // namespace
}  // namespace weir::bench
