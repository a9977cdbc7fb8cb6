#include <stdexcept>

#include <fmt/core.h>

#include "test/embedding/all_kinds.hpp"

namespace weir::test {
namespace {

constexpr std::string_view header = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

TraceContext callers_trace() { return TraceContext{header, "vendor=1,other=2"}; }
std::string current_trace() { return std::string{TraceContext::current().text()}; }

/// A hook that gives each call a span of its own, and remembers those that have ended.
struct Tracer {
  struct Ended {
    std::string call;
    TraceContext parent;
    TraceContext own;
    std::optional<Failure> failure;
  };

  RuntimeOptions options(std::string store = ":memory:") {
    RuntimeOptions all = quiet_options(std::move(store));
    all.hook = [this](const HandlerCall& call) {
      const Ended span{fmt::format("{} {} {}", to_string(call.kind), call.name, call.part),
                       call.parent,
                       call.parent.child(),
                       {}};
      return Span{span.own, [this, span](const std::optional<Failure>& failure) {
                    ended.add({span.call, span.parent, span.own, failure});
                  }};
    };
    return all;
  }

  Ended await(const std::string& call) const {
    BOOST_REQUIRE_MESSAGE(eventually([&] { return std::ranges::count(ended.all(), call, &Ended::call) > 0; }),
                          call);
    const std::vector<Ended> all = ended.all();
    return *std::ranges::find(all, call, &Ended::call);
  }

  Collected<Ended> ended;
};

std::string call_of(Kind kind) {
  return fmt::format("{} work {}", to_string(kind), kind == Kind::queue ? "" : "part");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tracing)

BOOST_AUTO_TEST_CASE(a_traceparent_is_read_as_the_standard_says) {
  const TraceContext trace{" " + std::string{header} + "\r\n", " a=1 "};
  BOOST_TEST(trace.traceparent() == header);
  BOOST_TEST(trace.trace_id() == "0af7651916cd43dd8448eb211c80319c");
  BOOST_TEST(trace.span_id() == "b7ad6b7169203331");
  BOOST_TEST(trace.tracestate() == "a=1");
  BOOST_TEST(trace.sampled());
  BOOST_TEST(!TraceContext{std::string{header}.replace(53, 2, "02")}.sampled());
  BOOST_TEST(TraceContext{std::string{header}.replace(0, 2, "01") + "-more"}.traceparent() == header);

  const auto changed = [](std::size_t at, const std::string& text) {
    return std::string{header}.replace(at, text.size(), text);
  };
  for (const std::string& bad : {std::string{}, std::string{header.substr(1)}, changed(55, "-more"),
                                 changed(0, "ff"), changed(3, "G"), changed(3, "A"), changed(35, "_"),
                                 changed(3, std::string(32, '0')), changed(36, std::string(16, '0'))})
    BOOST_TEST(!TraceContext(bad, "a=1"), bad);
}

BOOST_AUTO_TEST_CASE(a_tracestate_loses_the_entries_past_its_limit) {
  const std::string longest = "a=" + std::string(limits::tracestate_size - 6, 'x') + ",b=1";
  BOOST_TEST(TraceContext(header, longest).tracestate() == longest);
  BOOST_TEST(TraceContext(header, longest + ",c=1").tracestate() == longest);
  BOOST_TEST(TraceContext(header, longest + "1").tracestate() == longest.substr(0, longest.size() - 4));
  BOOST_TEST(TraceContext(header, "a=1\r\nCookie: x").tracestate().empty());
}

BOOST_AUTO_TEST_CASE(a_child_is_a_new_span_of_the_same_trace) {
  const TraceContext child = callers_trace().child();
  BOOST_TEST(child.trace_id() == callers_trace().trace_id());
  BOOST_TEST(child.tracestate() == callers_trace().tracestate());
  BOOST_TEST(child.span_id() != callers_trace().span_id());
  BOOST_TEST(TraceContext{}.child().sampled());
  BOOST_TEST(TraceContext{}.child().trace_id() != TraceContext{}.child().trace_id());
}

BOOST_AUTO_TEST_CASE(without_a_hook_the_callers_trace_reaches_each_kind_through_the_store) {
  for (const Kind kind : all_kinds) {
    for (const TraceContext& trace : {callers_trace(), TraceContext{}}) {
      const TempDir dir;
      Collected<std::string> seen;
      const AllKinds work{[&] { seen.add(current_trace()); }};
      {
        const TraceScope scope{trace};
        work.submit(Client{{.store = dir / "weir.db"}}, kind);
      }
      // What is current where the work is hosted is no part of it.
      const TraceScope scope{TraceContext{}.child()};
      Runtime runtime{quiet_options(dir / "weir.db")};
      work.host(runtime, kind);
      BOOST_REQUIRE(eventually([&] { return seen.size() == 1; }));
      BOOST_TEST(seen.all()[0] == trace.text(), to_string(kind));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_hook_surrounds_each_kind_and_hears_what_it_threw) {
  for (const Kind kind : all_kinds) {
    for (const bool throws : {false, true}) {
      Tracer tracer;
      Collected<std::string> seen;
      const AllKinds work{[&] {
        seen.add(current_trace());
        if (throws) throw std::runtime_error{"no luck"};
      }};
      Runtime runtime{tracer.options()};
      work.host(runtime, kind);
      const TraceScope scope{callers_trace()};
      work.submit(runtime, kind);
      const Tracer::Ended span = tracer.await(call_of(kind));
      BOOST_TEST_CONTEXT(span.call) {
        BOOST_TEST(span.parent.text() == callers_trace().text());
        BOOST_TEST(seen.all().at(0) == span.own.text());
        BOOST_TEST(span.failure.value_or(Failure{}).message == (throws ? "no luck" : ""));
        if (!throws) BOOST_TEST(tracer.ended.size() == 1);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_trace_goes_on_from_each_kind_to_the_next) {
  Tracer tracer;
  const Queue<int> mail{"mail"};
  const Log<int> events{"events"};
  Flow<> first{"first"};
  Flow<> last{"last"};
  Flow<> child{"child"};
  Pipeline outer{"outer"};
  Job inner{"inner"};
  first.start_step("step").execute([=](Context& context) {
    context.enqueue(mail, 1);
    return complete();
  });
  last.start_step("step")
      .wait_for([=](Context& /*context*/) { return sub_flow(child, {}); })
      .execute([](Context& /*context*/) { return complete(); });
  child.start_step("step").execute([](Context& /*context*/) { return complete(); });
  inner.step("step").batchlet("nothing");
  inner.batchlet("nothing", [](StepContext& /*context*/) { return "done"; });
  outer.task("flow", [=](TaskContext& context) { context.run_flow(first); });
  outer.nest("job", inner);

  Runtime runtime{tracer.options()};
  for (const Flow<>& flow : {first, last, child}) runtime.host(flow);
  runtime.consume(mail, [&](int value) { return runtime.append(events, "key", value); });
  runtime.process("reader", events,
                  [=](EventContext& context, int /*value*/) { context.start(last, "id", {}); });
  const TraceScope scope{callers_trace()};
  runtime.run(outer);

  const auto follows = [&](const std::string& later, const std::string& earlier) {
    return tracer.await(later).parent == tracer.await(earlier).own;
  };
  BOOST_TEST(follows("job inner step", "pipeline outer job"));
  BOOST_TEST(follows("flow first step", "pipeline outer flow"));
  BOOST_TEST(follows("queue mail ", "flow first step"));
  BOOST_TEST(follows("processor reader key", "queue mail "));
  BOOST_TEST(follows("flow last step", "processor reader key"));
  BOOST_TEST(tracer.await("flow child step").parent.trace_id() == callers_trace().trace_id());
}

BOOST_AUTO_TEST_CASE(an_rpc_has_its_own_callers_trace_and_keeps_it_across_a_wait) {
  Tracer tracer;
  const Promise<void> release;
  std::atomic<bool> waiting = false;
  const Rpc<Nothing, std::string> look{"look"};
  Flow<> flow{"flow"};
  flow.start_step("step").execute([](Context& /*context*/) { return dead_end(); });
  const auto trace_after = [](Future<void> released) -> Future<std::string> {
    co_await released;
    co_return current_trace();
  };
  flow.rpc(look, [&](Context& /*context*/) {
    waiting = true;
    return trace_after(release.future());
  });
  Runtime runtime{tracer.options()};
  runtime.host(flow);
  runtime.flow(flow, "id").start().get();
  const Future<std::string> answer = [&] {
    const TraceScope scope{callers_trace()};
    return runtime.flow(flow, "id").call(look);
  }();
  BOOST_REQUIRE(eventually([&] { return waiting.load(); }));
  BOOST_TEST(std::ranges::count(tracer.ended.all(), "flow flow look", &Tracer::Ended::call) == 0);
  release.set_value();
  const Tracer::Ended span = tracer.await("flow flow look");
  BOOST_TEST(answer.get() == span.own.text());
  BOOST_TEST(span.parent.text() == callers_trace().text());
}

BOOST_AUTO_TEST_CASE(a_continuation_does_not_take_the_trace_of_whoever_sets_its_future) {
  const Promise<void> promise;
  const Future<std::string> seen = promise.future().then(current_trace);
  const TraceScope scope{callers_trace()};
  promise.set_value();
  BOOST_TEST(seen.get().empty());
}

BOOST_AUTO_TEST_CASE(a_trace_reaches_tasks_and_partitions_on_another_node) {
  const TempDir dir;
  Collected<std::string> seen;
  Pipeline pipeline{"pipeline"};
  pipeline.task("far", [&] { seen.add(current_trace()); }, {.on = "gpu"});
  Job job{"job"};
  job.step("far").property("weir.on", "gpu").batchlet("look").partition({.partitions = 2});
  job.batchlet("look", [&](StepContext& /*context*/) {
    seen.add(current_trace());
    return "done";
  });
  Runtime far{{.store = dir / "weir.db", .labels = "gpu"}};
  far.host(pipeline);
  far.host(job);
  Runtime near{{.store = dir / "weir.db"}};
  const TraceScope scope{callers_trace()};
  BOOST_TEST(near.run(pipeline).result().get().completed());
  BOOST_TEST(near.run(job).result().get().completed());
  BOOST_TEST(seen.all() == std::vector(3, current_trace()));
}

BOOST_AUTO_TEST_CASE(a_message_keeps_a_trace_of_its_own_and_a_trace_counts_against_no_limit) {
  const Queue<std::string> mail{"mail"};
  const TraceContext own = TraceContext{}.child();
  Collected<std::string> seen;
  Runtime runtime{quiet_options()};
  const TraceScope scope{callers_trace()};
  runtime
      .enqueue(mail, std::string(10'000, 'x'),
               {.attributes = {{"traceparent", std::string{own.traceparent()}}}})
      .get();
  runtime.queue("mail").configure({.max_size = 1}).get();
  runtime.enqueue(mail, "x").get();
  runtime.consume(mail, [&](MessageContext& /*context*/) { seen.add(current_trace()); });
  runtime.queue("mail").drained().get();
  BOOST_TEST(seen.all() == (std::vector{std::string{own.text()}, current_trace()}));
}

BOOST_AUTO_TEST_CASE(a_hook_that_throws_is_logged_and_fails_nothing) {
  for (const bool at_end : {false, true}) {
    SharedStore store;
    RuntimeOptions options = store.options();
    options.hook = [at_end](const HandlerCall& /*call*/) {
      if (!at_end) throw std::runtime_error{"no tracer"};
      return Span{
          .end = [](const std::optional<Failure>& /*failure*/) { throw std::runtime_error{"no tracer"}; }};
    };
    Runtime runtime{options};
    BOOST_TEST(runtime.run(AllKinds{[] {}}.pipeline).result().get().completed());
    BOOST_TEST(std::ranges::count(store.log.all(), "the hook around handlers threw: no tracer") == 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
