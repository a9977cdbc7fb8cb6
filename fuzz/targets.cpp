// What Weir parses by itself, as targets for libFuzzer. WEIR_FUZZ_TARGET names one. Each may refuse its input
// with the errors that its callers expect. Any other exception, like a sanitizer's report, is a finding.

#include <cmath>
#include <cstdlib>
#include <map>

#include <fuzzer/FuzzedDataProvider.h>
#include <google/protobuf/stubs/logging.h>

#include <weir/job.hpp>
#include <weir/weir.hpp>

#include "config/duration.hpp"
#include "config/job/jsl_reader.hpp"
#include "config/pipeline_reader.hpp"
#include "config/refusal.hpp"
#include "controllers/flow/flow_machine.hpp"
#include "core/flow/keys.hpp"
#include "core/job/records.hpp"
#include "core/pipeline/records.hpp"
#include "core/processor/blocks.hpp"
#include "core/processor/records.hpp"
#include "core/queue/stored.hpp"
#include "core/schedule/timetable.hpp"
#include "persistence/url.hpp"

namespace weir::fuzz {
namespace {

const Time some_time = std::chrono::sys_days{std::chrono::year{2030} / 3 / 30};

void expect(bool holds) {
  if (!holds) std::abort();
}

template <class Refusal, class Work>
void allowing(const Work& work) {
  try {
    work();
  } catch (const Refusal&) {
    return;
  }
}

void pipeline_file(std::string_view bytes) {
  const config::Includer no_files{
      [](const config::Field& path) -> std::shared_ptr<const tasks::CommandPipeline> {
        path.mismatch("absent");
      },
      [](const config::Field& path, const auto& /*artifacts*/) -> std::shared_ptr<const tasks::CommandJob> {
        path.mismatch("absent");
      }};
  allowing<config::Refusal>([&] { config::read_pipeline(*config::parse_yaml(bytes), "file", no_files); });
}

void check_job(const Job& job) {
  allowing<InvalidJob>([&] {
    job.check();
    job.check(Params{{"a", "1"}, {"b", "#{jobParameters['a']}"}});
    to_mermaid(job);
  });
}

void jsl_file(std::string_view bytes) {
  allowing<config::Refusal>([&] { check_job(Job{detail::JobDefinition{config::read_jsl(bytes), "file"}}); });
}

void substitution(std::string_view bytes) {
  const std::string text{bytes};
  Job job{"job"};
  job.property("a", text).property("b", text);
  job.step("step").property("a", text).batchlet("work", {{"a", text}}).partition({.partitions = 2});
  check_job(job);
  job.step("next").batchlet(text).start_limit(text).end_on(text, text);
  check_job(job);
}

void duration(std::string_view bytes) {
  allowing<InvalidArgument>([&] {
    const Duration length = config::parse_duration(bytes);
    expect(length >= Duration::zero() && later(some_time, length) >= some_time);
  });
}

void cron(std::string_view bytes) {
  allowing<InvalidArgument>([&] {
    const Timetable timetable{{.name = "name", .cron = std::string{bytes}, .time_zone = "Europe/London"}};
    const Time first = timetable.next_after(some_time);
    const Time second = timetable.next_after(first);
    expect(some_time < first && first < second && timetable.latest(first, second) == second);
  });
}

/// No part of a password may be shown, whether or not the URL is accepted.
void store_url(std::string_view bytes) {
  allowing<StoreRefused>([&] { store::parse_url(std::string{bytes}); });
  const std::string secret = "Zq8Zq9Zq7";
  if (bytes.contains("Zq")) return;
  try {
    const auto url = store::parse_url("redis://user:" + secret + std::string{bytes} + "@host");
    expect(!url->name.contains(secret));
  } catch (const StoreRefused& refusal) {
    expect(!std::string_view{refusal.what()}.contains(secret));
  }
}

/// A run whose machine throws anything is set aside.
void resume_flow(const std::string& header, const std::string& execution) {
  static const auto plan = [] {
    Flow<int, int> flow{"type"};
    flow.start_step("a").execute([](Context& /*context*/, int number) { return complete(number); });
    flow.abort_step("b").execute([](Context& /*context*/) { return dead_end(); });
    return std::make_shared<const flow::FlowPlan>(flow.definition());
  }();
  flow::StoredFlow stored{Codec<messages::FlowHeader>::decode(header),
                          {Codec<messages::Execution>::decode(execution)}};
  flow::summary_of("type", "run", *stored.header);
  flow::status_of(stored.executions.front());
  allowing<std::exception>([&] {
    flow::FlowMachine machine{plan, "run", stored, std::make_shared<flow::FlowData>(true), true, some_time};
    if (machine.advance(some_time).empty()) machine.take_changes();
  });
}

void stored_record(std::string_view bytes) {
  FuzzedDataProvider input{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  const auto kind = input.ConsumeIntegral<std::uint8_t>();
  const std::string record = input.ConsumeRandomLengthString();
  const std::function<void()> readers[] = {
      [&] { resume_flow(record, input.ConsumeRemainingBytesAsString()); },
      [&] { flow::decode_key(record); },
      [&] { Codec<std::vector<int>>::decode(record); },
      [&] { summary_of("run", Codec<messages::RunHeader>::decode(record)); },
      [&] { status_of("task", Codec<messages::TaskRecord>::decode(record)); },
      [&] { params_of(Codec<messages::RunSetup>::decode(record)); },
      [&] { job::step_execution(Codec<messages::StepRecord>::decode(record)); },
      [&] { job::job_execution("job", Codec<messages::JobExecution>::decode(record)); },
      [&] { queue::settings_of(queue::read_controls(record)); },
      [&] { processor::decode_letter(record, "key", 1); },
      [&] {
        queue::Message message;
        queue::read_message(record, message);
        queue::attributes_of(message);
      },
      [&] {
        const auto header = Codec<processor::Header>::decode(record);
        for (const Segment segment : processor::segments_of(header))
          processor::ReplayMarks{header, segment}.flags(1, "key");
      },
      [&] {
        std::vector<processor::EventView> events;
        processor::unpack(record, 1000, some_time, events);
        for (const processor::EventView& event : events) event.copy();
      }};
  allowing<DecodeError>(readers[kind % std::size(readers)]);
}

const std::map<std::string, void (*)(std::string_view)> targets{
    {"pipeline-file", pipeline_file}, {"jsl", jsl_file}, {"substitution", substitution},
    {"duration", duration},           {"cron", cron},    {"store-url", store_url},
    {"stored-record", stored_record}};

}  // namespace
}  // namespace weir::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const google::protobuf::LogSilencer quiet;
  static const char* const name = std::getenv("WEIR_FUZZ_TARGET");
  static const auto target = weir::fuzz::targets.at(name == nullptr ? "" : name);
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
