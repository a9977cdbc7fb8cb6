#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "test/support/runtimes.hpp"
#include "test/support/thrown.hpp"

namespace weir {

inline std::ostream& operator<<(std::ostream& out, FlowState state) { return out << to_string(state); }

}  // namespace weir

namespace weir::test {

using Ints = std::vector<int>;
using Texts = std::vector<std::string>;
using Handle = FlowHandle<int, int>;

/// It only ends a test that has failed.
inline constexpr std::chrono::seconds patience{30};

inline const Attribute<int> total{"total"};
inline const AttributeMap<int> stock{"stock"};
inline const Channel<int> inbox{"inbox"};
inline const Channel<int> other{"other"};
inline const FlowStream<int> ticks{"ticks"};
inline const Rpc<int, int> ask{"ask"};

template <class T>
T got(const Future<T>& future) {
  return future.get(patience);
}

template <class Condition>
[[nodiscard]] bool soon(Condition condition) {
  return eventually(condition, patience);
}

/// The message of the `Exception` that the future fails with.
template <class Exception, class T>
std::string refusal(const Future<T>& future) {
  return thrown<Exception>([&] { got(future); });
}

inline Retry at_once(int attempts) { return {.attempts = attempts, .delay = 0s}; }

inline FlowState state_of(const AnyFlow& run) { return got(run.status()).state; }
inline FlowState end_of(const AnyFlow& run) { return got(run.outcome()).state; }
inline Failure failure_of(const AnyFlow& run) {
  return got(run.outcome()).failure.value_or(Failure{"the run did not fail"});
}

[[nodiscard]] inline bool reaches(const AnyFlow& run, FlowState state) {
  return soon([&] { return state_of(run) == state; });
}

/// Whether the id comes to have a run.
[[nodiscard]] inline bool appears(const AnyFlow& run) {
  return soon([&] { return refusal<NotFound>(run.status()) == "nothing was thrown"; });
}

/// Whether `count` executions come to be in their waits.
[[nodiscard]] inline bool waits(const AnyFlow& run, int count = 1) {
  return soon([&] {
    return std::ranges::count(got(run.status()).executions, "waiting", &ExecutionStatus::stage) == count;
  });
}

/// Whether an execution comes to wait for the retry of this attempt.
[[nodiscard]] inline bool awaits_retry(const AnyFlow& run, int failed_attempts = 1) {
  return soon([&] {
    return std::ranges::any_of(got(run.status()).executions, [&](const ExecutionStatus& execution) {
      return execution.not_before && execution.last_failure &&
             execution.last_failure->attempts == failed_attempts;
    });
  });
}

inline std::vector<HistoryEntry> entries(const AnyFlow& run, std::string_view event) {
  std::vector<HistoryEntry> history = got(run.history());
  std::erase_if(history, [&](const HistoryEntry& entry) { return entry.event != event; });
  return history;
}

[[nodiscard]] inline bool records(const AnyFlow& run, std::string_view event, std::size_t count = 1) {
  return soon([&] { return entries(run, event).size() == count; });
}

inline Ints values_of(const std::vector<Pending<int>>& messages) {
  Ints values;
  for (const Pending<int>& message : messages) values.push_back(message.value);
  return values;
}

inline Texts ids_of(const FlowPage& page) {
  Texts ids;
  for (const FlowSummary& run : page.runs) ids.push_back(run.id);
  return ids;
}

// Handlers that many tests use.

inline Decision echo(Context& /*context*/, const int& input) { return complete(input); }
inline Decision rest(Context& /*context*/) { return dead_end(); }
inline Decision broken(Context& /*context*/) { throw Error{"broken"}; }
inline Decision give_message(Context& context) { return complete(context.received(inbox).at(0)); }
inline int add_to_total(Context& context, const int& amount) {
  const int sum = context.get(total).value_or(0) + amount;
  context.set(total, sum);
  return sum;
}
inline auto until(Wait wait) {
  return [wait = std::move(wait)](Context& /*context*/) { return wait; };
}
inline auto answer(Decision decision) {
  return [decision = std::move(decision)](Context& /*context*/) { return decision; };
}

/// Declare it after all that the handlers refer to, so that they end first.
struct Host : Runtime {
  template <class... Flows>
  explicit Host(const RuntimeOptions& options, const Flows&... flows) : Runtime{options} {
    (host(flows), ...);
  }
};

/// A flow type, whose start step awaits its handlers.
struct Fixture : SharedStore {
  /// Declares the type anew.
  void redeclare(FlowOptions flow_options = {}) {
    flow = Flow<int, int>{"test", flow_options};
    first = flow.start_step("first");
  }

  ClientOptions client_options() const { return {.store = dir / "weir.db", .clock = clock}; }

  Handle start(const Client& client, int input = 0, std::string id = "run") const {
    Handle run = client.flow(flow, std::move(id));
    got(run.start(input));
    return run;
  }

  /// Under a host that ends with the run.
  FlowOutcome outcome(int input = 0) {
    const Host host{options(), flow};
    return got(start(host, input).outcome());
  }
  int result(int input = 0) { return Codec<int>::decode(outcome(input).result()); }
  Failure failure() { return outcome().failure.value_or(Failure{"the run did not fail"}); }

  /// Starts a run under a host that shuts down once the run waits, and gives a client's handle on it.
  Handle leave_waiting() {
    const Host host{options(), flow};
    Handle run = start(outsider.emplace(client_options()));
    BOOST_REQUIRE(waits(run));
    return run;
  }

  /// Lets time pass, a `step` at a time, until the condition holds.
  template <class Condition>
  [[nodiscard]] bool in_time(Condition condition, Duration step = 1s) const {
    return soon([&] {
      if (condition()) return true;
      clock->advance(step);
      return false;
    });
  }

  std::optional<Client> outsider;
  Flow<int, int> flow{"test"};
  Step<int> first = flow.start_step("first");
};

}  // namespace weir::test
