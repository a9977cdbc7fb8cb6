// Many things at once: steps of one run, sub-flows, timers, slow steps and parked runs.

#include <numeric>
#include <thread>

#include "bench/bare_redis.hpp"
#include "bench/support.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

const Channel<Count> shares{"shares"};
const Attribute<Count> share_sum{"sum"};

/// One run of `count` executions. All but the last are of `declare`'s step, which gives its input to
/// `shares`.
std::vector<Figure> fan_out(const Settings& settings,
                            const std::function<void(Runtime&, const Step<Count>&)>& declare) {
  const Count count = settings.n.value_or(10'000);
  Runtime runtime{{.store = settings.store}};
  Flow<Nothing, Count> flow{fresh_name("fan-out")};
  const auto part = flow.step<Count>("part");
  const auto join = flow.step("join");
  declare(runtime, part);
  flow.start_step("split").execute([=](Context& /*context*/) {
    Decision decision = go_to(join);
    for (Count index = 1; index < count; ++index) decision.and_go_to(part, index);
    return decision;
  });
  join.wait_for([=](Context& /*context*/) { return shares.exactly(static_cast<std::size_t>(count - 1)); })
      .execute([](Context& context) {
        const std::vector<Count> given = context.received(shares);
        return complete(std::reduce(given.begin(), given.end(), context.get(share_sum).value_or(0)));
      });
  runtime.host(flow);
  const auto run = runtime.flow(flow, "run");
  const double speed = rate(count, [&] {
    run.start().get();
    check(run.result().get() == count * (count - 1) / 2, "a step's share was lost or repeated");
  });
  return {{"weir", speed, "steps/s"}};
}

void publish_share(Runtime& /*runtime*/, const Step<Count>& part) {
  part.execute([](Context& context, Count share) { return context.publish(shares, share), dead_end(); });
}

void add_share(Runtime& /*runtime*/, const Step<Count>& part) {
  part.execute([](Context& context, Count share) {
    context.update(share_sum, [share](std::optional<Count> sum) { return sum.value_or(0) + share; });
    return context.publish(shares, 0), dead_end();
  });
}

void delegate_share(Runtime& runtime, const Step<Count>& part) {
  Flow<Count, Count> child{fresh_name("child")};
  child.start_step("echo").execute([](Context& /*context*/, Count share) { return complete(share); });
  runtime.host(child);
  part.wait_for([=](Context& /*context*/, Count share) { return sub_flow(child, share); })
      .execute([=](Context& context) {
        return context.publish(shares, context.sub_flow_result(child)), dead_end();
      });
}

/// About as long as a user's.
std::string run_id(Count index) { return "customer-order-2027-" + std::to_string(index); }

void start_all(const Client& client, const TextFlow& flow, Count count) {
  in_flight(count, [&](Count index) {
    return client.flow(flow, run_id(index)).start(text_of(index)).then([](const Started& run) {
      check(run.is_new, "an id was taken");
    });
  });
}

/// Until the store lists no run of the type as running, and none as failed.
void await_all_ended(const Client& client, const TextFlow& flow) {
  const auto has = [&](FlowState state) {
    return !client.list_flows({.type = flow.name(), .state = state, .limit = 1}).get().runs.empty();
  };
  while (has(FlowState::running)) std::this_thread::sleep_for(1ms);
  check(!has(FlowState::failed), "a flow failed");
}

std::vector<Figure> flow_timers(const Settings& settings) {
  using Wall = std::chrono::system_clock;
  const Count count = settings.n.value_or(100'000);
  Wall::time_point due;
  Tally fired{count};
  TextFlow flow{fresh_name("timers")};
  flow.start_step("sleep")
      .wait_for([&](Context& /*context*/) { return timer(std::max<Duration>(due - Wall::now(), 0s)); })
      .execute([&](Context& /*context*/) {
        check(Wall::now() >= due - 10ms, "a timer was early");
        return fired.add(), complete(std::string{});
      })
      .retry({.attempts = 1});
  const TextFlow yardstick = three_steps();
  Runtime runtime{{.store = settings.store}};
  runtime.host(flow);
  runtime.host(yardstick);
  // Parking a flow costs less than running one of three steps. If some are late, the figure is only lower.
  const Duration parking{static_cast<double>(count) / three_step_rate(runtime, yardstick, 3000)};
  due = Wall::now() + std::chrono::ceil<Wall::duration>(parking);
  start_all(runtime, flow, count);
  fired.wait();
  await_all_ended(runtime, flow);
  return {{"weir", static_cast<double>(count) / Duration{Wall::now() - due}.count(), "timers/s"}};
}

std::vector<Figure> flow_slow_steps(const Settings& settings) {
  constexpr Duration wait = 1s;
  const Count count = settings.n.value_or(10'000);
  const std::shared_ptr<Clock> clock = make_system_clock();
  Tally answered{count};
  TextFlow flow{fresh_name("slow")};
  flow.start_step("call").execute([&](Context& /*context*/, const std::string& text) {
    const Promise<void> reply;
    const auto pending = std::make_shared<Timer>(clock->after(wait, [reply] { reply.set_value(); }));
    return reply.future().then([&, pending] { return answered.add(), complete(text); });
  });
  Runtime runtime{{.store = settings.store}};
  runtime.host(flow);
  const double elapsed = seconds([&] {
    start_all(runtime, flow, count);
    answered.wait();
    await_all_ended(runtime, flow);
  });
  return {{"weir, beyond the wait", static_cast<double>(count) / (elapsed - wait.count()), "steps/s"},
          {"peak memory", mebibytes("VmHWM:"), "MiB"}};
}

std::vector<Figure> flow_parked(const Settings& settings) {
  const Count count = settings.n.value_or(1'000'000);
  const Count few = std::min<Count>(count, 1000);
  // A flow is in flight until it has come to its wait, which it tells the lane that started it.
  std::vector<Promise<void>> lanes(1000);
  const auto lane_of = [&](Count index) -> Promise<void>& {
    return lanes[static_cast<std::size_t>(index) % lanes.size()];
  };
  TextFlow flow{"parked"};
  flow.start_step("sleep")
      .wait_for([&](Context& /*context*/, const std::string& text) {
        if (text.empty()) return Wait{};
        Promise<void>{lane_of(std::stoll(text))}.set_value();
        return timer(std::chrono::days{1});
      })
      .execute([](Context& /*context*/) { return complete(std::string{"awake"}); });

  const auto memory_after_parking = [&](Count first, Count end) {
    Runtime runtime{{.store = settings.store}};
    runtime.host(flow);
    const auto park = [&](Count offset) {
      Future<void> waiting = (lane_of(first + offset) = {}).future();
      const auto run = runtime.flow(flow, run_id(first + offset));
      return run.start(text_of(first + offset)).then([waiting = std::move(waiting)](const Started& /*run*/) {
        return waiting;
      });
    };
    in_flight(end - first, park, std::ssize(lanes));
    const double memory = mebibytes("VmRSS:");
    check(runtime.drain(1min), "the waits were not stored");
    for (Count index = end - 1; index >= first; index -= 997) {
      const FlowStatus status = runtime.flow(flow, run_id(index)).status().get();
      check(status.executions.size() == 1 && status.executions.front().stage == "waiting",
            "a flow is not waiting");
    }
    return memory;
  };
  const auto restart = [&] {
    std::optional<Runtime> runtime;
    return 1000 * seconds([&] {
             runtime.emplace(RuntimeOptions{.store = settings.store});
             runtime->host(flow);
             const auto run = runtime->flow(flow, fresh_name("awake"));
             run.start().get();
             check(run.result().get() == "awake", "the new flow gave another result");
           });
  };

  std::optional<BareRedis> redis = BareRedis::reach(settings.store);
  const double redis_before = redis ? redis->counters()["used_memory"] : 0;
  const double memory_of_few = memory_after_parking(0, few);
  const Figure restart_with_few = side_by_side({{"restart, a thousand stored", restart}}, "ms").front();
  std::vector<Figure> figures{{"resident, all parked", memory_after_parking(few, count), "MiB"},
                              {"resident, at its peak", mebibytes("VmHWM:"), "MiB"},
                              {"resident, a thousand parked", memory_of_few, "MiB"},
                              side_by_side({{"restart, all stored", restart}}, "ms").front(),
                              restart_with_few};
  if (redis) {
    const double growth = redis->counters()["used_memory"] - redis_before;
    figures.push_back({"Redis's memory", growth / static_cast<double>(count), "bytes a flow"});
  }
  return figures;
}

Workload fanning_out(void (*declare)(Runtime&, const Step<Count>&)) {
  return [declare](const Settings& settings) { return fan_out(settings, declare); };
}

const Registration flow_crowds{
    {"flow-fan-out", "one run of N (10,000) parallel steps, joined through a channel",
     fanning_out(publish_share)},
    {"flow-fan-update", "the same, and all update one attribute", fanning_out(add_share)},
    {"flow-sub-flows", "the same, and each waits for a sub-flow", fanning_out(delegate_share)},
    {"flow-timers", "N flows (100,000) whose timers are due together", flow_timers},
    {"flow-slow-steps", "N asynchronous steps (10,000) that wait 1 s, all at once", flow_slow_steps},
    {"flow-parked", "memory and restart with N flows (1 million) on timers", flow_parked}};

}  // namespace
}  // namespace weir::bench
