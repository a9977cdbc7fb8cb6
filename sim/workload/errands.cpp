#include "sim/workload/errands.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <weir/queue_handle.hpp>

#include "sim/workload/workload.hpp"
#include "test/support/eventually.hpp"

namespace chaos {
namespace {

using namespace std::chrono_literals;

const weir::Flow<int, int> trips{"trip"};
const weir::Attribute<int> ticket{"ticket"};
const weir::Queue<int> letters{"letters"};
constexpr int letters_per_round = 3;
constexpr int readings = 60;

void count_step(const weir::Context& context, const std::string& what) {
  context.update(changes[what], [](std::optional<int> before) { return before.value_or(0) + 1; });
}

/// Offers old tokens as well as new ones, which must not move the stored one back.
class Wavering final : public weir::SegmentProgressStrategy {
 public:
  explicit Wavering(weir::SegmentProgressContext context) : context_{std::move(context)} {}

  void on_commit(weir::SegmentTransaction& transaction) override {
    const std::uint64_t consumed = context_.last_consumed_token().value_or(weir::Token{}).position;
    const bool wavers = ++cycles_ % 3 == 0;
    context_.persist(weir::Token{wavers ? consumed / 2 : consumed}, transaction);
    if (wavers) context_.schedule_worker();
  }
  void on_release(weir::SegmentTransaction& transaction) override {
    context_.persist(context_.last_consumed_token(), transaction);
  }

 private:
  weir::SegmentProgressContext context_;
  int cycles_ = 0;
};

template <class Call>
auto insist(Call call) {
  return until_answered(std::move(call)).get();
}

bool has_closed(const weir::AnyFlow& flow) {
  return weir::test::eventually([&] {
    const bool closed = is_closed(flow.status().get().state);
    if (!closed) std::this_thread::sleep_for(100ms);
    return closed;
  });
}

}  // namespace

Errands::Errands(const weir::Client& client, std::uint64_t seed) : client_{client}, random_{seed} {}

/// Its first step draws a ticket at random, so a later handler that sees another was started by a decision
/// that was not committed. A trip with a positive number has one with the negative as its sub-flow.
weir::Flow<int, int> Errands::trip_type() {
  weir::Flow<int, int> flow{trips.name()};
  const auto plan = flow.start_step("plan");
  const auto book = flow.step<int>("book");
  const auto pay = flow.step<int>("pay");
  const auto work = [this](const weir::Context& context, std::optional<int> drawn) {
    Trip& trip = trips_[std::stoi(context.flow_id())];
    const std::string execution = fmt::format("{} {}", context.run_id(), context.execution_id());
    trip.attempts.insert(fmt::format("{} {}", execution, context.attempt()));
    trip.idempotency_keys[execution].insert(context.idempotency_key());
    if (drawn) trip.tickets.insert(*drawn);
    count_step(context, context.execution_id());
    std::this_thread::sleep_for(5ms);
  };
  plan.retry({.attempts = 100, .delay = 10ms}).execute([=, this](weir::Context& context, int /*number*/) {
    work(context, std::nullopt);
    if (sometimes(0.3)) throw weir::Error{"the office is busy"};
    const auto drawn = static_cast<int>(random_() % 1'000'000);
    context.set(ticket, drawn);
    return go_to(book, drawn).and_go_to(pay, drawn);
  });
  book.wait_for([](weir::Context& context) {
        const int number = std::stoi(context.flow_id());
        return number < 0 ? weir::timer(5ms) : sub_flow(trips, -number, {.id = std::to_string(-number)});
      })
      .execute([=](weir::Context& context, int drawn) {
        work(context, drawn);
        return weir::complete(drawn);
      });
  pay.execute([=](weir::Context& context, int drawn) {
    work(context, drawn);
    return weir::dead_end();
  });
  flow.abort_step("refund").execute([=](weir::Context& context) {
    work(context, std::nullopt);
    return weir::dead_end();
  });
  return flow;
}

/// The sum commits with the source's position, so every pass that comes to the end must find the same.
weir::Pipeline Errands::sum_pipeline() {
  const auto sum = std::make_shared<int>(0);
  const auto read = [](weir::ResumableSink<int, int>& out) {
    for (int reading = out.resume_from().value_or(0) + 1; reading <= readings; ++reading) {
      std::this_thread::sleep_for(20ms);
      out.put(reading);
      if (reading % 5 == 0) out.checkpoint(reading);
    }
  };
  const auto add = [this, sum](int reading) {
    *sum += reading;
    if (reading == readings) sums_seen_.insert(*sum);
  };
  const weir::CheckpointHook hook = weir::checkpoint_hook(
      [sum] { return *sum; }, [sum](std::optional<int> saved) { *sum = saved.value_or(0); });
  weir::Pipeline pipeline{"sum"};
  pipeline.resumable_source<int, int>("read", read).sink("add", add, {.hook = hook});
  return pipeline;
}

void Errands::host(weir::Runtime& node) {
  node.host(trip_type());
  if (sums_) node.host(sum_pipeline());
  const auto read = [this](int letter) {
    if (std::ranges::count(letters_, letter) == 0) letters_.push_back(letter);
    if (sometimes(0.2)) throw weir::Error{"the letter is hard to read"};
  };
  node.consume(letters, read,
               {.concurrency = 2, .retry = {.attempts = 1000, .delay = 10ms}, .visibility = lease});
  node.process(
      "watch", events, [this](int number) { events_seen_.insert(number); },
      {.segments = 2, .progress = [](const auto& context) { return std::make_unique<Wavering>(context); }});
}

void Errands::submit(int number) {
  rounds_ = number;
  in_background([this, number] { travel(number); });
  in_background([this, number] { post_letters(number); });
  if (sums_ && number == 1) in_background([this] { insist([this] { return client_.start("sum", "sum"); }); });
  if (reshapes_ && sometimes(0.4)) reshape();
}

std::function<void(weir::Runtime&)> Errands::start_on_node(int number) {
  return [this, number](weir::Runtime& node) {
    node.flow(trips, std::to_string(number)).start(number).then([this, number](const weir::Started& started) {
      trips_[number].runs.insert(started.run_id);
    });
  };
}

void Errands::in_background(std::function<void()> errand) {
  ++unfinished_;
  std::thread{[this, errand = std::move(errand)] {
    errand();
    --unfinished_;
  }}.detach();
}

void Errands::travel(int number) {
  const auto flow = client_.flow(trips, std::to_string(number));
  const auto dawdle = [this] { std::this_thread::sleep_for(random_() % 30 * 1ms); };
  if (sometimes(0.5)) dawdle();
  const std::string run = insist([&] { return flow.start(number); }).run_id;
  trips_[number].runs.insert(run);
  try {
    dawdle();
    if (sometimes(0.3)) {
      insist([&] { return flow.pause(); });
      dawdle();
      insist([&] { return flow.resume(); });
    }
    if (sometimes(0.3)) {
      insist([&] { return flow.cancel(); });
      trips_[number].cancelled = true;
    }
  } catch (const weir::WrongState&) {  // NOLINT(bugprone-empty-catch): it has ended.
  } catch (const weir::NotFound&) {    // NOLINT(bugprone-empty-catch): the check finds it lost.
  }
}

/// They are a group, so they are to be handled in order.
void Errands::post_letters(int number) {
  const std::string group = std::to_string(number);
  for (int letter = number * letters_per_round; letter < (number + 1) * letters_per_round; ++letter) {
    const std::string key = std::to_string(letter);
    insist(
        [&] { return client_.enqueue(letters, letter, {.group = group, .deduplicate = key, .window = 1h}); });
  }
}

/// Whether it is done or refused does not matter, as long as no event is lost or counted twice.
void Errands::reshape() { client_.processor(sometimes(0.5) ? "tally" : "watch").scale(1 + random_() % 8); }

std::vector<std::string> Errands::check(int shaken_through) {
  require(weir::test::eventually([this] { return unfinished_ == 0; }), "a call was never answered");
  for (const auto& [number, trip] : trips_) check_trip(number, trip, std::abs(number) <= shaken_through);
  check_letters(shaken_through);
  if (sums_) check_sum(shaken_through > 0);
  check_events(shaken_through);
  return broken_;
}

void Errands::check_trip(int number, const Trip& trip, bool shaken) {
  const auto flow = client_.flow(trips, std::to_string(number));
  const std::string name = fmt::format("trip {} ", number);
  try {
    // The store may have lost the end of a pause.
    if (shaken && flow.status().get().state == weir::FlowState::paused) flow.resume().get();
    // Or a message between a flow and its sub-flow, which each took for delivered.
    if (!shaken) require(has_closed(flow), name + "did not end");
  } catch (const weir::NotFound&) {
    return require(shaken, name + "was acknowledged or handled, and is lost");
  }
  const weir::FlowStatus status = flow.status().get();
  const bool completed = status.state == weir::FlowState::completed;
  for (const std::string step : {"plan-1", "book-1", "pay-1", "refund-1"}) {
    const int applied = flow.get(changes[step]).get().value_or(0);
    const bool is_due = is_closed(status.state) && completed != (step == "refund-1");
    require(applied == 1 || (applied == 0 && !is_due),
            fmt::format("{}had {} applied {} times", name, step, applied));
  }
  for (const auto& [execution, keys] : trip.idempotency_keys)
    require(keys.size() == 1, fmt::format("{}had {} idempotency keys in {}", name, keys.size(), execution));
  if (shaken) return;
  require(completed || status.state == weir::FlowState::cancelled, name + "ended as " + status.reason);
  for (const std::string& run : trip.runs) require(run == status.run_id, name + "was started twice");
  for (const int seen : trip.tickets)
    require(seen == flow.get(ticket).get(), name + "had a step begin before the commit that justifies it");
  for (const std::string& attempt : trip.attempts)
    require(trip.attempts.count(attempt) == 1,
            (name + "had an attempt begin before it was committed: ").append(attempt));
}

void Errands::check_letters(int shaken_through) {
  const weir::QueueHandle queue = client_.queue(letters.name());
  require(queue.drained().wait_for(30s), "the letters did not end");
  for (int letter = (shaken_through + 1) * letters_per_round; letter < (rounds_ + 1) * letters_per_round;
       ++letter) {
    const auto place = std::ranges::find(letters_, letter);
    require(place != letters_.end(), fmt::format("letter {} was acknowledged, and is lost", letter));
    require(letter % letters_per_round == 0 || std::ranges::find(letters_, letter - 1) <= place,
            fmt::format("letter {} overtook another of its group", letter));
  }
  require(shaken_through > 0 || queue.stats().get().acknowledged == letters_.size(),
          "a letter was taken in or acknowledged twice");
}

void Errands::check_sum(bool shaken) {
  if (shaken) client_.start("sum", "sum").get();
  const weir::Future<weir::Outcome> outcome = client_.result("sum");
  require(outcome.wait_for(30s) && outcome.get().completed(), "the sum did not complete");
  require(sums_seen_ == std::set{readings * (readings + 1) / 2},
          "the sum missed a reading, or had one twice");
}

void Errands::check_events(int shaken_through) {
  // If the store lost the processor, its nodes make it again.
  const auto has_caught_up = [this] {
    try {
      const weir::Future<void> level = client_.processor("watch").caught_up();
      if (level.wait_for(30s)) level.get();
      return level.ready();
    } catch (const weir::NotFound&) {
      return false;
    }
  };
  require(weir::test::eventually(has_caught_up), "a processor did not catch up");
  for (const weir::Event<int>& event : client_.log(events).read().get())
    require(std::abs(event.value) <= shaken_through || events_seen_.contains(event.value),
            fmt::format("event {} was passed over", event.value));
}

void Errands::require(bool holds, const std::string& otherwise) {
  if (!holds) broken_.push_back(otherwise);
}

}  // namespace chaos
