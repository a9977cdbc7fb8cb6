#include <filesystem>

#include <fmt/core.h>

#include "persistence/store.hpp"
#include "test/limits/caps.hpp"
#include "test/limits/trial.hpp"

namespace weir::test {
namespace {

/// Saves a state of some size.
template <class Base>
struct Hoarder final : Base {
  explicit Hoarder(std::size_t bytes) : size{bytes} {}
  std::string save() const override { return filler(size); }
  std::size_t size;
};

struct Lenient : CallPolicy {
  Verdict after(const CallResult& /*result*/) override { return Verdict::done(); }
};

/// A file that is `start`, and then zeros that take no room.
std::string sparse_file(const Site& site, std::string_view start, std::size_t size) {
  std::string path = site.files.write("file", start);
  std::filesystem::resize_file(path, size);
  return path;
}

void run_pipeline_file(Site& site, std::string_view text) {
  site.run(load_pipeline(site.files.write("pipeline.yaml", text)));
}

void call_rpc(Site& site, std::size_t request, std::size_t response) {
  TextFlow flow{"flow"};
  flow.start_step("idle").execute([](Context&) { return dead_end(); });
  flow.rpc(Rpc<Text, Text>{"rpc"}, [=](Context&) { return filler(response); });
  site->host(flow);
  const AnyFlow run = site->flow(flow.name(), "run");
  run.start("").get();
  BOOST_TEST(run.call("rpc", filler(request)).get().size() == response);
}

void serve(Site& site, const HttpRequest& request) {
  const HttpResponse response = HttpHandler{site.runtime}.handle(request);
  if (response.status != 200) throw Error{response.body};
}

void commit_to_store(store::Commit commit) { store::open_store(":memory:")->commit(std::move(commit)).get(); }

}  // namespace

BOOST_AUTO_TEST_SUITE(sizes)

using limits::value_size;

BOOST_AUTO_TEST_CASE(values_of_flows_are_held_to_their_limits) {
  try_limits({
      {"input", value_size,
       [](Site& site, std::size_t n) { site->flow("flow", "run").start(filler(n)).get(); }},
      {"message", value_size,
       [](Site& site, std::size_t n) {
         site->flow("flow", "run").start("").get();
         site->flow("flow", "run").publish({"channel"}, filler(n)).get();
       }},
      {"request", value_size, [](Site& site, std::size_t n) { call_rpc(site, n, 0); }},
      {"response", value_size, [](Site& site, std::size_t n) { call_rpc(site, 0, n); }},
      {"indexed attribute", value_size,
       [](Site& site, std::size_t n) {
         site.in_step([=](Context& in) { in.set(Attribute<Text>{"text", {.indexed = true}}, filler(n)); });
       }},
      {"step's input", value_size,
       [](Site& site, std::size_t n) { site.decide([=](Context&) { return go_to(last_step, filler(n)); }); }},
      {"output", value_size,
       [](Site& site, std::size_t n) { site.decide([=](Context&) { return complete(filler(n)); }); }},
      {"heartbeat", value_size,
       [](Site& site, std::size_t n) { site.in_step([=](Context& in) { in.checkpoint(filler(n)); }); }},
      {"entry of a stream", value_size,
       [](Site& site, std::size_t n) {
         site.in_step([=](Context& in) { in.write(FlowStream<Text>{"stream"}, filler(n)); });
       }},
      {"recorded event", value_size,
       [](Site& site, std::size_t n) { site.in_step([=](Context& in) { in.record("event", filler(n)); }); }},
      {"input that a step passes on", value_size,
       [](Site& site, std::size_t n) {
         site.in_step([=](Context& in) { in.start(TextFlow{"other"}, "run", filler(n)); });
       }},
      // Each of three messages, and the output, counts for 64 bytes and its name.
      {.what = "all that a step writes",
       .limit = limits::staged_size,
       .ask =
           [](Site& site, std::size_t n) {
             site.in_step([=](Context& in) {
               constexpr std::size_t piece = 12 * mebibyte;
               for (std::size_t done = 0; done < n; done += piece)
                 in.publish(Channel<Text>{"c"}, filler(std::min(n - done, piece)));
             });
           },
       .overhead = 3 * (64 + std::size("1:c") - 1) + 64},
  });
}

BOOST_AUTO_TEST_CASE(values_of_pipelines_and_jobs_are_held_to_their_limits) {
  try_limits({
      {.what = "params",
       .limit = value_size,
       .ask =
           [](Site& site, std::size_t n) {
             Params params;
             params["p"] = filler(n);
             site->start("pipeline", "run", std::move(params)).get();
           },
       .overhead = 13},
      {.what = "job's params",
       .limit = value_size,
       .ask =
           [](Site& site, std::size_t n) {
             Params params;
             params["p"] = filler(n);
             site->job("run").start("job", params).get();
           },
       .overhead = 13},
      {.what = "params of a job's restart",
       .limit = value_size,
       .ask =
           [](Site& site, std::size_t n) {
             site->job("run").start("job").get();
             site->job("run").stop().get();
             Params params;
             params["p"] = filler(n);
             site->job("run").restart(params).get();
           },
       .overhead = 13},
      {.what = "checkpoint",
       .limit = value_size,
       .ask =
           [](Site& site, std::size_t n) {
             Pipeline pipeline{"pipeline"};
             pipeline
                 .resumable_source<int, Text>(
                     "source", [=](ResumableSink<int, Text>& out) { out.checkpoint(filler(n)); })
                 .sink("sink", [](int) {}, {.stateless = true});
             site.run(pipeline);
           },
       .overhead = 5},
      {.what = "controller's state",
       .limit = value_size,
       .ask =
           [](Site& site, std::size_t n) {
             Pipeline pipeline{"pipeline"};
             pipeline.task("task", [] {});
             pipeline.controller([=] { return std::make_unique<Hoarder<DefaultPipelineController>>(n); });
             site.run(pipeline);
           },
       .overhead = 15},
      {"policy's state", limits::policy_state_size,
       [](Site& site, std::size_t n) {
         Pipeline pipeline{"pipeline"};
         pipeline.source<int>("source", [](Sink<int>& out) { out.put(1); })
             .sink("sink", [](int) {}, {.policy = [=] { return std::make_unique<Hoarder<Lenient>>(n); }});
         site.run(pipeline);
       }},
      {.what = "persistent data",
       .limit = value_size,
       .ask =
           [](Site& site, std::size_t n) {
             site.in_batchlet([=](StepContext& in) {
               in.set_persistent_data(filler(n));
               return "";
             });
           },
       .margin = 256},
      {"exit status", limits::exit_status_size,
       [](Site& site, std::size_t n) { site.in_batchlet([=](StepContext&) { return filler(n); }); }},
      {.what = "substituted text",
       .limit = limits::substituted_size,
       .ask =
           [](Site&, std::size_t n) {
             Job job{"job"};
             job.step("step").batchlet("given", {{"text", repeat("#{jobParameters['much']}", n / mebibyte) +
                                                              "#{jobParameters['rest']}"}});
             job.check(Params{{"much", filler(mebibyte)}, {"rest", filler(n % mebibyte)}});
           },
       .far = 65536 * mebibyte,
       .memory = 256 * mebibyte},
  });
}

BOOST_AUTO_TEST_CASE(messages_and_events_are_held_to_their_limits) {
  try_limits({
      {"message", limits::message_size,
       [](Site& site, std::size_t n) { site->enqueue("queue", Envelope{filler(n)}).get(); }},
      {"max_size", limits::message_size,
       [](Site& site, std::size_t n) { site->queue("queue").configure({.max_size = n}).get(); }},
      {"event", limits::event_size,
       [](Site& site, std::size_t n) { site->append("log", "key", filler(n)).get(); }},
      {.what = "append",
       .limit = limits::append_size,
       .ask =
           [](Site& site, std::size_t n) {
             AnyLog::Events events;
             for (std::size_t left = n; left > 0; left -= events.back().value.size())
               events.push_back({"", filler(std::min(left, mebibyte))});
             site->log(site_log).AnyLog::append(events).get();
           },
       .far = 256 * mebibyte},
      {"keyed state", value_size,
       [](Site& site, std::size_t n) {
         site.process([=](EventContext& in) { in.set(AttributeMap<Text>{"map"}, in.key(), filler(n)); });
       }},
      {"reset's context", limits::policy_state_size,
       [](Site& site, std::size_t n) {
         site.process([](EventContext&) {});
         site->processor("processor").reset({.context = filler(n)}).get();
       }},
  });
}

BOOST_AUTO_TEST_CASE(files_and_commands_are_held_to_their_limits) {
  constexpr std::size_t terabyte = mebibyte * mebibyte;
  try_limits({
      {.what = "pipeline file",
       .limit = limits::file_size,
       .ask =
           [](Site& site, std::size_t n) {
             Text text = "tasks: {a: {run: x}}\n#";
             text.resize(limits::file_size.most, 'x');
             load_pipeline(sparse_file(site, text, n));
           },
       .far = terabyte,
       .memory = 96 * mebibyte},
      {.what = "JSL file",
       .limit = limits::file_size,
       .ask =
           [](Site& site, std::size_t n) {
             const Text job =
                 "<job id='j' xmlns='https://jakarta.ee/xml/ns/jakartaee' version='2.0'><step "
                 "id='s'><batchlet ref='r'/></step></job>";
             Text text = repeat("<!--" + filler(1017) + "-->", limits::file_size.most / 1024 - 1) + job;
             text.resize(limits::file_size.most, '\n');
             Job::from_file(sparse_file(site, text, n));
           },
       .far = terabyte,
       .memory = 96 * mebibyte},
      {.what = "line of a command",
       .limit = limits::line_size,
       .ask =
           [](Site& site, std::size_t n) {
             run_pipeline_file(site, fmt::format("tasks: {{a: {{run: head -c {} /dev/zero}}, b: {{run: cat > "
                                                 "/dev/null, from: a, workers: 2}}}}",
                                                 n));
           },
       .far = terabyte,
       .memory = 64 * mebibyte},
      {.what = "line of a job's file",
       .limit = limits::line_size,
       .ask =
           [](Site& site, std::size_t n) {
             Job job{"job"};
             job.step("step").chunk(
                 {.reader = {"weir.lineReader", {{"path", sparse_file(site, "", n)}}}, .writer = "drop"});
             site.run(job.writer<Text>("drop", [](StepContext&, std::span<const Text>) {}));
           },
       .far = 192 * mebibyte,
       .memory = 64 * mebibyte},
      {.what = "argument",
       .limit = limits::argument_size,
       .ask =
           [](Site& site, std::size_t n) {
             run_pipeline_file(
                 site,
                 fmt::format(
                     "tasks: {{a: {{run: head -c {} /dev/zero | tr '\\0' Z}}, b: {{each: 'true', from: a}}}}",
                     n));
           },
       .far = limits::line_size.most,
       .memory = 64 * mebibyte},
  });
}

BOOST_AUTO_TEST_CASE(requests_are_held_to_their_limits) {
  try_limits({
      {.what = "head",
       .limit = limits::request_head_size,
       .ask =
           [](Site& site, std::size_t n) {
             serve(site, {"GET", "/healthz", {{"Host", "localhost"}, {"X", filler(n)}}, "", "::1"});
           },
       .overhead = std::size("GET/healthzHostlocalhostX") - 1},
      {.what = "body",
       .limit = limits::request_body_size,
       .ask =
           [](Site& site, std::size_t n) {
             serve(site, {"GET", "/healthz", {{"Host", "localhost"}}, filler(n), "::1"});
           }},
  });
}

BOOST_AUTO_TEST_CASE(calls_to_the_store_are_held_to_their_limits) {
  try_limits({
      {"key", limits::key_size,
       [](Site&, std::size_t n) { commit_to_store({.writes = {store::Put{filler(n), ""}}}); }},
      {.what = "record",
       .limit = limits::record_size,
       .ask =
           [](Site&, std::size_t n) {
             store::Commit commit;
             commit.writes.emplace_back(store::Put{"key", filler(n)});
             commit_to_store(std::move(commit));
           }},
      {.what = "call",
       .limit = limits::store_call_size,
       .ask =
           [](Site&, std::size_t n) {
             store::Commit commit;
             commit.guards.assign(n / mebibyte, store::RecordIs{"", filler(mebibyte)});
             commit.guards.emplace_back(store::RecordIs{"", filler(n % mebibyte)});
             commit_to_store(std::move(commit));
           },
       .far = 512 * mebibyte},
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
