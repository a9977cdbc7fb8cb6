#include <boost/test/unit_test.hpp>

#include "test/limits/trial.hpp"

namespace weir::test {

BOOST_AUTO_TEST_SUITE(names)

using limits::name_size;

BOOST_AUTO_TEST_CASE(those_of_pipelines_jobs_and_schedules_are_held_to_the_limit) {
  try_limits({
      {"run id", name_size, [](Site& site, std::size_t n) { site->start("pipeline", filler(n)).get(); }},
      {"pipeline", name_size, [](Site& site, std::size_t n) { site->start(filler(n), "run").get(); }},
      {"task", name_size,
       [](Site& site, std::size_t n) {
         Pipeline pipeline{"pipeline"};
         pipeline.task(filler(n), [] {});
         site.run(pipeline);
       }},
      {"job id", name_size, [](Site& site, std::size_t n) { site->job(filler(n)).start("job").get(); }},
      {"job", name_size, [](Site& site, std::size_t n) { site->job("run").start(filler(n)).get(); }},
      {"job's step", name_size,
       [](Site& site, std::size_t n) {
         Job job{"job"};
         job.step(filler(n)).batchlet("given");
         site.run(job.batchlet("given", [](StepContext&) {}));
       }},
      {.what = "schedule",
       .limit = name_size,
       .ask =
           [](Site& site, std::size_t n) {
             site->schedule({.name = filler(n), .every = std::chrono::hours{1}}, TextFlow{"flow"});
           },
       .overhead = std::size("-2026-01-01T00:00:00.001Z") - 1},
  });
}

BOOST_AUTO_TEST_CASE(those_of_flows_are_held_to_the_limit) {
  try_limits({
      {"id", name_size, [](Site& site, std::size_t n) { site->flow("flow", filler(n)).start("").get(); }},
      {"type", name_size, [](Site& site, std::size_t n) { site->flow(filler(n), "run").start("").get(); }},
      {"request id", name_size,
       [](Site& site, std::size_t n) {
         site->flow("flow", "run").start("", {.request_id = filler(n)}).get();
       }},
      {.what = "step",
       .limit = name_size,
       .ask =
           [](Site& site, std::size_t n) {
             TextFlow flow{"flow"};
             flow.start_step(filler(n)).execute([](Context&) { return complete<Text>(); });
             site.run(flow);
           },
       .memory = 64 * limits::mebibyte},
      {"attribute", name_size,
       [](Site& site, std::size_t n) {
         site.in_step([=](Context& in) { in.set(Attribute<int>{filler(n)}, 1); });
       }},
      {"instance of a map", name_size,
       [](Site& site, std::size_t n) {
         site.in_step([=](Context& in) { in.set(AttributeMap<int>{"map"}, filler(n), 1); });
       }},
      {"channel", name_size,
       [](Site& site, std::size_t n) {
         site.in_step([=](Context& in) { in.publish(Channel<int>{filler(n)}, 1); });
       }},
      {"stream", name_size,
       [](Site& site, std::size_t n) {
         site.in_step([=](Context& in) { in.write(FlowStream<int>{filler(n)}, 1); });
       }},
      {"recorded event", name_size,
       [](Site& site, std::size_t n) { site.in_step([=](Context& in) { in.record(filler(n)); }); }},
      {"local", name_size,
       [](Site& site, std::size_t n) { site.in_step([=](Context& in) { in.set_local(filler(n), 1); }); }},
      {"id that a step starts", name_size,
       [](Site& site, std::size_t n) {
         site.in_step([=](Context& in) { in.start(TextFlow{"other"}, filler(n), ""); });
       }},
  });
}

BOOST_AUTO_TEST_CASE(those_of_queues_and_logs_are_held_to_the_limit) {
  static const Queue<int> queue{"queue"};
  try_limits({
      {"queue", name_size, [](Site& site, std::size_t n) { site->enqueue(Queue<int>{filler(n)}, 1).get(); }},
      {"group", name_size,
       [](Site& site, std::size_t n) { site->enqueue(queue, 1, {.group = filler(n)}).get(); }},
      {"message's key", name_size,
       [](Site& site, std::size_t n) { site->enqueue(queue, 1, {.key = filler(n)}).get(); }},
      {"deduplication key", name_size,
       [](Site& site, std::size_t n) { site->enqueue(queue, 1, {.deduplicate = filler(n)}).get(); }},
      {"log", name_size, [](Site& site, std::size_t n) { site->append(filler(n), "key", "").get(); }},
      {"event's key", name_size,
       [](Site& site, std::size_t n) { site->append(site_log, filler(n), "").get(); }},
      {"processor", name_size,
       [](Site& site, std::size_t n) {
         site->process(filler(n), site_log, [](const Text&) {}).stop().get();
       }},
      {"sequencing key", name_size,
       [](Site& site, std::size_t n) {
         site.process([](EventContext&) {},
                      {.segments = 1, .sequencing = {"long", [=](const auto&) { return filler(n); }}});
       }},
      {"map of keyed state", name_size,
       [](Site& site, std::size_t n) {
         site.process([=](EventContext& in) { in.set(AttributeMap<int>{filler(n)}, in.key(), 1); });
       }},
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
