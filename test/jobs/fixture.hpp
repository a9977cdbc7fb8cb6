#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <weir/job.hpp>

#include "test/support/runtimes.hpp"

namespace weir {

inline std::ostream& operator<<(std::ostream& out, BatchStatus status) { return out << to_string(status); }

}  // namespace weir

namespace weir::test {

inline std::string joined(const std::vector<std::string>& words) {
  return fmt::format("{}", fmt::join(words, " "));
}

/// Such as "COMPLETED/OK".
inline std::string statuses(const auto& execution) {
  return fmt::format("{}/{}", to_string(execution.batch_status), execution.exit_status);
}

/// Such as "a=COMPLETED/OK b=FAILED/FAILED".
inline std::string steps_of(const JobExecution& execution) {
  std::vector<std::string> steps;
  steps.reserve(execution.steps.size());
  for (const StepExecution& step : execution.steps) steps.push_back(step.name + '=' + statuses(step));
  return joined(steps);
}

inline std::string jsl_file(std::string_view body, std::string_view attributes = "") {
  return fmt::format(
      "<job id=\"j\" xmlns=\"https://jakarta.ee/xml/ns/jakartaee\" version=\"2.0\" {}>\n{}\n</job>\n",
      attributes, body);
}

/// What the call throws, which must be a `Thrown`.
template <class Thrown>
std::string message_of(const auto& call) {
  try {
    call();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// Jobs whose batchlet "act" and decider "judge" do what the parameter that is named after their element
/// says: return its text, throw on "!", or on "hold" wait for the gate or a stop. The parameter "ID.job" is
/// an exit status to give the job first.
struct Jobs : SharedStore {
  Jobs() { reopen(":memory:"); }

  void reopen(const std::string& store) {
    runtime.reset();
    RuntimeOptions chosen = options();
    chosen.store = store;
    runtime.emplace(chosen);
  }
  void reopen_on_file() { reopen(dir / "weir.db"); }

  Job scripted(Job made) {
    made.batchlet("act", [this](StepContext& context) { return act(context.job(), context.step_name()); });
    made.decider("judge", [this](JobContext& context, std::span<const StepExecution> last) {
      std::vector<std::string> inputs;
      for (const StepExecution& step : last) inputs.push_back(step.name + '=' + step.exit_status);
      return act(context, fmt::format("{}({})", context.element(), fmt::join(inputs, ",")));
    });
    return made;
  }

  std::string act(const JobContext& context, std::string entry) {
    trace.add(std::move(entry));
    const auto parameter = [&](const std::string& name) {
      return context.params().contains(name) ? context.params().at(name) : "";
    };
    if (const std::string status = parameter(context.element() + ".job"); !status.empty())
      context.set_exit_status(status);
    std::string order = parameter(context.element());
    if (order == "!") throw std::runtime_error{context.element() + " broke"};
    if (order == "hold") return gate.hold(context.stop_token()) ? "RELEASED" : "INTERRUPTED";
    return order;
  }

  Job from_xml(std::string_view body, std::string_view attributes = "") {
    return scripted(Job::from_file(dir.write("j.xml", jsl_file(body, attributes))));
  }

  /// Adds a step that calls "act".
  static JobElement step(auto&& holder, const std::string& id) { return holder.step(id).batchlet("act"); }

  /// Runs `job`, or restarts it.
  JobExecution run_as(const std::string& id, Params parameters = {}) {
    seen = trace.size();
    runtime->run(job, id, std::move(parameters)).result().get(60s);
    return runtime->job(id).latest().get();
  }
  /// Runs a new instance.
  JobExecution run(Params parameters = {}) {
    return run_as("new-" + std::to_string(++runs), std::move(parameters));
  }

  /// What the latest run added to the trace.
  std::vector<std::string> entries() const {
    const std::vector<std::string> all = trace.all();
    return {all.begin() + static_cast<std::ptrdiff_t>(seen), all.end()};
  }
  std::string ran() const { return joined(entries()); }
  std::string ran_in_any_order() const {
    std::vector<std::string> sorted = entries();
    std::ranges::sort(sorted);
    return joined(sorted);
  }

  std::string refusal(Params parameters = {}) {
    return message_of<InvalidJob>([&] { run(parameters); });
  }

  Collected<std::string> trace;
  std::size_t seen = 0;
  int runs = 0;
  Gate gate;
  Job job = scripted(Job{"j"});
  std::optional<Runtime> runtime;
};

/// Notes each hook as "NAME.HOOK", and then does what the parameter of that name says: "!" throws, and other
/// text becomes the exit status.
struct Witness : JobListener, StepListener {
  explicit Witness(Jobs* fixture) : jobs{fixture} {}

  void before_job(JobContext& context) override { note(context, context, "before-job"); }
  void after_job(JobContext& context) override { note(context, context, "after-job"); }
  void before_step(StepContext& context) override { note(context.job(), context, "before-step"); }
  void after_step(StepContext& context) override { note(context.job(), context, "after-step"); }

  void note(const JobContext& job, const auto& own, const std::string& hook) {
    const std::string entry = own.find_property("name").value_or("w") + '.' + hook;
    jobs->trace.add(fmt::format("{}#{}", entry, ++calls));
    const auto order = job.params().find(entry);
    if (order == job.params().end()) return;
    if (order->second == "!") throw std::runtime_error{entry + " broke"};
    own.set_exit_status(order->second);
  }

  Jobs* jobs;
  int calls = 0;
};

/// Reads 1 to the property "last", and checkpoints its position.
struct Counter : ItemReader<int> {
  void open(StepContext& context, const std::optional<std::string>& checkpoint) override {
    at = checkpoint ? std::stoi(*checkpoint) : 0;
    last = context.find_property<int>("last").value_or(0);
  }
  std::optional<int> read(StepContext& /*context*/) override {
    return at < last ? std::optional{++at} : std::nullopt;
  }
  std::optional<std::string> checkpoint(StepContext& /*context*/) override { return std::to_string(at); }

  int at = 0;
  int last = 0;
};

}  // namespace weir::test

/// Shows the whole text if it lacks the part.
#define CHECK_CONTAINS(text, part)                                                            \
  do {                                                                                        \
    const std::string whole = (text);                                                         \
    BOOST_TEST(::weir::test::contains(whole, part), "no \"" << (part) << "\" in: " << whole); \
  } while (false)
