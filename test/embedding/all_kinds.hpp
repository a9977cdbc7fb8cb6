#pragma once

#include <array>
#include <functional>
#include <string>

#include "test/support/runtimes.hpp"

BOOST_TEST_DONT_PRINT_LOG_VALUE(weir::HandlerCall::Kind)

namespace weir::test {

using Kind = HandlerCall::Kind;
inline constexpr std::array all_kinds{Kind::pipeline, Kind::flow, Kind::queue, Kind::processor, Kind::job};

/// One piece of work of each kind, all named "work", whose handlers call one function.
struct AllKinds {
  explicit AllKinds(const std::function<void()>& given) : handler{given} {
    pipeline.task("part", given);
    flow.start_step("part").retry({.attempts = 1}).execute([given](Context& /*context*/) {
      given();
      return complete();
    });
    job.step("part").batchlet("given");
    job.batchlet("given", [given](StepContext& /*context*/) {
      given();
      return "done";
    });
  }

  void host(Runtime& runtime, Kind kind) const {
    const auto on_value = [call = handler](int /*value*/) { call(); };
    if (kind == Kind::pipeline) runtime.host(pipeline);
    if (kind == Kind::flow) runtime.host(flow);
    if (kind == Kind::queue) runtime.consume(queue, on_value, {.retry = {.attempts = 1}});
    if (kind == Kind::processor) runtime.process("work", log, on_value);
    if (kind == Kind::job) runtime.host(job);
  }

  void submit(const Client& client, Kind kind) const {
    if (kind == Kind::pipeline || kind == Kind::job) client.start("work", "id").get();
    if (kind == Kind::flow) client.flow(flow, "id").start().get();
    if (kind == Kind::queue) client.enqueue(queue, 1).get();
    if (kind == Kind::processor) client.append(log, "part", 1).get();
  }

  std::function<void()> handler;
  Pipeline pipeline{"work"};
  Flow<> flow{"work"};
  Queue<int> queue{"work"};
  Log<int> log{"events"};
  Job job{"work"};
};

inline RuntimeOptions quiet_options(std::string store = ":memory:") {
  return {.store = std::move(store), .log = [](LogLevel /*level*/, std::string_view /*text*/) {}};
}

}  // namespace weir::test
