#include "test/limits/trial.hpp"

#include <climits>

#include <fmt/core.h>

#include "test/limits/caps.hpp"
#include "test/support/eventually.hpp"
#include "test/support/thrown.hpp"

namespace weir::test {
namespace {

constexpr Duration site_patience = std::chrono::minutes{2};

void check_refused(const Trial& trial, Site& site, std::size_t amount) {
  const Caps caps{24 * mebibyte + trial.memory + (trial.limit.unit == "bytes" ? 2 * amount : 0)};
  const std::string error = thrown<std::exception>([&] { trial.ask(site, amount); });
  BOOST_TEST(error.contains(fmt::format("{} limit", trial.limit.name)),
             amount << ": " << error.substr(0, 300));
  BOOST_TEST(error.size() < 2 * limits::failure_message_size);
}

void check_refusals(const Trial& trial) {
  const std::size_t usual =
      trial.limit.unit == "bytes" ? std::max(16 * mebibyte, 3 * trial.limit.most) : INT_MAX;
  const TempDir folder;
  {
    Site site{folder / "weir.db"};
    check_refused(trial, site, trial.limit.most - trial.overhead + 1);
  }
  {
    Site site{folder / "far.db"};
    check_refused(trial, site, trial.far != 0 ? trial.far : usual);
  }
  for (const char* const file : {"weir.db", "far.db"})
    BOOST_TEST(!folder.read(file).contains(filler(512)), "some of it is in " << file);
}

void check_accepted(const Trial& trial) {
  Site site;
  const Caps caps{512 * mebibyte + trial.memory};
  const std::string error =
      thrown<std::exception>([&] { trial.ask(site, trial.limit.most - trial.overhead - trial.margin); });
  BOOST_TEST(error.substr(0, 300) == "nothing was thrown");
}

}  // namespace

Text filler(std::size_t size) { return Text(size, 'Z'); }

Text repeat(std::string_view piece, std::size_t times) {
  Text all;
  all.reserve(piece.size() * times);
  while (times-- > 0) all += piece;
  return all;
}

Site::Site(std::string store)
    : runtime{{.store = std::move(store),
               .lease = std::chrono::hours{1},
               .log = [](LogLevel, std::string_view) {}}} {}

void Site::run(const Pipeline& pipeline, Params params) {
  const Outcome outcome = runtime.run(pipeline, "run", std::move(params)).result().get(site_patience);
  if (!outcome.completed()) throw Error{outcome.failures.at(0).message};
}

void Site::run(const Job& job) {
  const Outcome outcome = runtime.run(job, "run").result().get(site_patience);
  if (!outcome.completed()) throw Error{outcome.failures.at(0).message};
}

void Site::run(const TextFlow& flow) {
  runtime.host(flow);
  runtime.flow(flow, "run").start().get();
  runtime.flow(flow, "run").result(site_patience).get();
}

void Site::process(const std::function<void(EventContext&)>& handler, const ProcessorOptions& options) {
  runtime.append(site_log, "key", "").get();
  const auto handle = [handler](EventContext& context, const Text& /*value*/) { handler(context); };
  const Processor processor = runtime.process("processor", site_log, handle, options);
  const Future<void> caught_up = processor.caught_up();
  std::string error;
  const auto has_ended = [&] {
    error = processor.status().get().segments.at(0).error;
    return !error.empty() || caught_up.wait_for(std::chrono::milliseconds{10});
  };
  BOOST_REQUIRE(eventually(has_ended));
  processor.stop().get();
  if (!error.empty()) throw Error{error};
}

void Site::in_task(const std::function<void(TaskContext&)>& handler, TaskOptions options) {
  Pipeline pipeline{"pipeline"};
  pipeline.task("task", handler, std::move(options));
  run(pipeline);
}

void Site::decide(const std::function<Decision(Context&)>& handler) {
  TextFlow flow{"flow"};
  flow.start_step("first").retry({.attempts = 1}).execute(handler);
  flow.step<Text>(last_step.name).execute([](Context& /*context*/) { return complete<Text>(); });
  run(flow);
}

void Site::in_step(const std::function<void(Context&)>& handler) {
  decide([&](Context& context) {
    handler(context);
    return complete<Text>();
  });
}

void Site::in_batchlet(const std::function<Text(StepContext&)>& handler) {
  Job job{"job"};
  job.step("step").batchlet("given");
  run(job.batchlet("given", handler));
}

void try_limits(std::initializer_list<Trial> trials) {
  for (const Trial& trial : trials) {
    BOOST_TEST_CONTEXT(trial.what) {
      check_refusals(trial);
      check_accepted(trial);
    }
  }
}

}  // namespace weir::test
