#include <algorithm>
#include <numeric>
#include <utility>

#include "bench/support.hpp"

namespace weir::bench {
namespace {

Future<void> through_three_steps(FlowHandle<std::string, std::string> run, std::string input) {
  const Started started = co_await run.start(input);
  const std::string output = co_await run.result();
  check(started.is_new && output.size() == input.size() + 3 && output.starts_with(input) &&
            output.ends_with("123"),
        "a flow did not take each step once");
}

Workload flow3(Count usual_count, std::size_t size, Count width) {
  return [=](const Settings& settings) -> std::vector<Figure> {
    const TextFlow flow = three_steps();
    Runtime runtime{{.store = settings.store}};
    runtime.host(flow);
    return {
        {"weir", three_step_rate(runtime, flow, settings.n.value_or(usual_count), size, width), "flows/s"}};
  };
}

std::vector<Figure> flow3_latency(const Settings& settings) {
  const TextFlow flow = three_steps();
  Runtime runtime{{.store = settings.store}};
  runtime.host(flow);
  const std::string prefix = fresh_name("run") + '-';
  return latencies("weir", settings.n.value_or(2000), [&](Count index) {
    through_three_steps(runtime.flow(flow, prefix + std::to_string(index)), text_of(index)).get();
  });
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

  Looper(const Runtime& runtime, const Flow<>& flow) : run_{runtime.flow(flow, fresh_name("run"))} {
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

const Registration plain_flows{
    {"flow3", "N flows (30,000) of three steps, 1,000 in flight", flow3(30'000, 100, 1000)},
    {"flow3-64k", "N of the same (1,000) with values of 64 KiB, 100 in flight", flow3(1000, 64 << 10, 100)},
    {"flow3-4m", "N of the same (20) with values of 4 MiB, 2 in flight", flow3(20, 4 << 20, 2)},
    {"flow3-latency", "N flows (2,000) of three steps, one at a time", flow3_latency},
    {"flow-step-cost", "a step beside N (100,000) map entries, messages or past steps", flow_step_cost}};

}  // namespace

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

double three_step_rate(const Client& client, const TextFlow& flow, Count count, std::size_t size,
                       Count width) {
  const std::string prefix = fresh_name("run") + '-';
  const auto one = [&](Count index) {
    return through_three_steps(client.flow(flow, prefix + std::to_string(index)), text_of(index, size));
  };
  return rate(count, [&] { in_flight(count, one, width); });
}

}  // namespace weir::bench
