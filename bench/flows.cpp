#include <algorithm>
#include <numeric>
#include <utility>

#include <weir/weir.hpp>

#include "bench/workload.hpp"

namespace weir::bench {
namespace {

using Count = std::int64_t;

/// An id that no earlier use of the store has taken.
std::string fresh_id() { return std::to_string(std::chrono::system_clock::now().time_since_epoch().count()); }

std::string input_of(Count index) {
  std::string input = std::to_string(index);
  input.resize(100, '.');
  return input;
}

/// Does `job` for each index in [first, end), with up to 1,000 in flight and no thread for any.
template <class Job>
void in_flight(Count first, Count end, const Job& job) {
  constexpr Count width = 1000;
  const auto lane = [](Count index, Count stop, const Job* work) -> Future<void> {
    for (; index < stop; index += width) co_await (*work)(index);
  };
  std::vector<Future<void>> lanes;
  for (Count index = first; index < std::min(end, first + width); ++index)
    lanes.push_back(lane(index, end, &job));
  // The lanes refer to `job`, so all must end before one's error is thrown.
  for (const Future<void>& each : lanes) each.wait_for(forever);
  for (const Future<void>& each : lanes) each.get();
}

using TextFlow = Flow<std::string, std::string>;

/// Each step leaves its mark on the text.
TextFlow three_steps() {
  TextFlow flow{"flow3"};
  const auto first = flow.start_step("first");
  const auto second = flow.step<std::string>("second");
  const auto third = flow.step<std::string>("third");
  first.execute([=](Context& /*context*/, const std::string& text) { return go_to(second, text + '1'); });
  second.execute([=](Context& /*context*/, const std::string& text) { return go_to(third, text + '2'); });
  third.execute([](Context& /*context*/, const std::string& text) { return complete(text + '3'); });
  return flow;
}

Future<void> through_three_steps(FlowHandle<std::string, std::string> run, std::string input) {
  const Started started = co_await run.start(input);
  const std::string output = co_await run.result();
  check(started.is_new && output == input + "123", "a flow did not take each step once");
}

std::vector<Figure> flow3(const Settings& settings) {
  const Count count = settings.n.value_or(30'000);
  const TextFlow flow = three_steps();
  Runtime runtime{{.store = settings.store}};
  runtime.host(flow);
  const std::string prefix = fresh_id() + '-';
  const double elapsed = seconds([&] {
    in_flight(0, count, [&](Count index) {
      return through_three_steps(runtime.flow(flow, prefix + std::to_string(index)), input_of(index));
    });
  });
  return {{"weir", static_cast<double>(count) / elapsed, "flows/s"}};
}

std::vector<Figure> flow3_latency(const Settings& settings) {
  const TextFlow flow = three_steps();
  Runtime runtime{{.store = settings.store}};
  runtime.host(flow);
  std::vector<double> samples;
  for (Count index = 0; index < settings.n.value_or(2000); ++index) {
    samples.push_back(
        1000 * seconds([&] { through_three_steps(runtime.flow(flow, fresh_id()), input_of(index)).get(); }));
  }
  std::ranges::sort(samples);
  return {{"weir, median", samples[samples.size() / 2], "ms"},
          {"weir, 99th percentile", samples[samples.size() * 99 / 100], "ms"}};
}

/// Waits for a day, unless its input is empty.
TextFlow sleeper() {
  TextFlow flow{"flow-parked"};
  flow.start_step("sleep")
      .wait_for([](Context& /*context*/, const std::string& text) {
        return text.empty() ? Wait{} : timer(std::chrono::days{1});
      })
      .execute([](Context& /*context*/) { return complete(std::string{"awake"}); });
  return flow;
}

/// Ends when the store shows the run waiting.
Future<void> park(FlowHandle<std::string, std::string> run, std::string input) {
  co_await run.start(input);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  for (;;) {
    const FlowStatus status = co_await run.status();
    if (status.executions.size() == 1 && status.executions.front().stage == "waiting") co_return;
    check(!is_closed(status.state) && std::chrono::steady_clock::now() < deadline,
          "a flow did not come to wait");
  }
}

std::vector<Figure> flow_parked(const Settings& settings) {
  const Count count = settings.n.value_or(1'000'000);
  const Count few = std::min<Count>(count, 1000);
  const TextFlow flow = sleeper();
  const std::string prefix = fresh_id() + '-';

  const auto memory_after_parking = [&](Count first, Count end) {
    Runtime runtime{{.store = settings.store}};
    runtime.host(flow);
    in_flight(first, end, [&](Count index) {
      return park(runtime.flow(flow, prefix + std::to_string(index)), input_of(index));
    });
    return mebibytes("VmRSS:");
  };
  const auto restart = [&] {
    std::optional<Runtime> runtime;
    return 1000 * seconds([&] {
             runtime.emplace(RuntimeOptions{.store = settings.store});
             runtime->host(flow);
             const auto run = runtime->flow(flow, fresh_id());
             run.start().get();
             check(run.result().get() == "awake", "the new flow gave another result");
           });
  };

  const double memory_of_few = memory_after_parking(0, few);
  const Figure restart_with_few = side_by_side({{"restart, a thousand stored", restart}}, "ms").front();
  const double memory = memory_after_parking(few, count);
  const Figure restart_with_all = side_by_side({{"restart, all stored", restart}}, "ms").front();
  return {{"resident, all parked", memory, "MiB"},
          {"resident, at its peak", mebibytes("VmHWM:"), "MiB"},
          {"resident, a thousand parked", memory_of_few, "MiB"},
          restart_with_all,
          restart_with_few};
}

/// A run that can be given map entries, queued messages and a past. Each of its steps takes a message,
/// publishes one, and reads and writes a map entry.
class Looper {
 public:
  static constexpr Count timed_steps = 200;

  static Flow<> type() {
    Flow<> flow{"flow-step-cost"};
    const auto loop = flow.step<Count>("loop");
    flow.start_step("open").execute([](Context& context) {
      context.publish(queue, 0);
      return dead_end();
    });
    loop.wait_for([](Context& /*context*/) { return queue.one(); })
        .execute([=](Context& context, Count left) {
          context.publish(queue, context.received(queue).at(0));
          const Attribute<Count> entry = entries[std::to_string(left % timed_steps)];
          context.set(entry, context.get(entry).value_or(0) + 1);
          context.set(steps, context.get(steps).value_or(0) + 1);
          if (left > 1) return go_to(loop, left - 1);
          context.set(rounds, context.get(rounds).value_or(0) + 1);
          return dead_end();
        });
    flow.rpc(begin_loop, [=](Context& context, Count count) { context.start_step(loop, count); });
    flow.rpc(add_entries, [](Context& context, const std::vector<Count>& numbers) {
      for (const Count number : numbers) context.set(entries, std::to_string(number), 0);
    });
    flow.rpc(add_messages, [](Context& context, const std::vector<Count>& numbers) {
      for (const Count number : numbers) context.publish(queue, number);
    });
    return flow;
  }

  Looper(const Runtime& runtime, const Flow<>& flow) : run_{runtime.flow(flow, fresh_id())} {
    run_.start().get();
    run_.wait_for_step("open").get();
  }

  void fill_map(Count count) const {
    fill(add_entries, count);
    check(run_.get(entries[std::to_string(count - 1)]).get().has_value(), "the map was not filled");
  }

  void fill_queue(Count count) const {
    fill(add_messages, count);
    check(std::cmp_equal(run_.status().get().channels.at(0).size, count + 1), "the channel was not filled");
  }

  /// Gives the milliseconds that each took.
  double take_steps(Count count = timed_steps) {
    const double elapsed = seconds([&] {
      run_.call(begin_loop, count).get();
      run_.wait_for(rounds, ++rounds_).get();
    });
    steps_ += count;
    check(run_.get(steps).get() == steps_, "a step was lost or repeated");
    return 1000 * elapsed / static_cast<double>(count);
  }

 private:
  using Filler = Rpc<std::vector<Count>>;

  void fill(const Filler& filler, Count count) const {
    for (Count first = 0; first < count; first += 1000) {
      std::vector<Count> numbers(static_cast<std::size_t>(std::min<Count>(1000, count - first)));
      std::iota(numbers.begin(), numbers.end(), first);
      run_.call(filler, numbers).get();
    }
  }

  static inline const AttributeMap<Count> entries{"entries"};
  static inline const Attribute<Count> steps{"steps"};
  static inline const Attribute<Count> rounds{"rounds"};
  static inline const Channel<Count> queue{"queue"};
  static inline const Rpc<Count> begin_loop{"begin-loop"};
  static inline const Filler add_entries{"add-entries"};
  static inline const Filler add_messages{"add-messages"};

  FlowHandle<Nothing, Nothing> run_;
  Count rounds_ = 0;
  Count steps_ = 0;
};

std::vector<Figure> flow_step_cost(const Settings& settings) {
  const Count count = settings.n.value_or(100'000);
  const Flow<> flow = Looper::type();
  Runtime runtime{{.store = settings.store}};
  runtime.host(flow);
  Looper mapped{runtime, flow};
  Looper queued{runtime, flow};
  Looper aged{runtime, flow};
  mapped.fill_map(count);
  queued.fill_queue(count);
  aged.take_steps(count);

  std::vector<Figure> figures =
      side_by_side({{"with N map entries", [&] { return mapped.take_steps(); }},
                    {"with N queued messages", [&] { return queued.take_steps(); }},
                    {"after N steps", [&] { return aged.take_steps(); }},
                    {"in a new flow", [&] { return Looper{runtime, flow}.take_steps(); }}},
                   "ms/step");
  const double slowest =
      std::ranges::max_element(figures.begin(), figures.end() - 1, {}, &Figure::value)->value;
  figures.insert(figures.begin(), {"weir, the slowest large flow", slowest, "ms/step"});
  return figures;
}

const Registration throughput{"flow3", "N flows (30,000) of three steps, 1,000 in flight", flow3};
const Registration latency{"flow3-latency", "N of the same (2,000), one at a time", flow3_latency};
const Registration parked{"flow-parked", "memory and restart with N flows (1 million) on timers",
                          flow_parked};
const Registration step_cost{"flow-step-cost",
                             "a step beside N (100,000) map entries, messages or past steps", flow_step_cost};

}  // namespace
}  // namespace weir::bench
