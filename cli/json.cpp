#include "cli/json.hpp"

#include <array>
#include <memory>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "cli/json_parts.hpp"
#include "cli/text.hpp"
#include "messages/output.pb.h"

namespace weir::cli {
namespace {

namespace output = messages::output;
namespace protobuf = google::protobuf;

std::string serialize_with_sorted_maps(const protobuf::Message& message) {
  std::string bytes;
  protobuf::io::StringOutputStream stream{&bytes};
  protobuf::io::CodedOutputStream coded{&stream};
  coded.SetSerializationDeterministic(true);
  message.SerializeToCodedStream(&coded);
  coded.Trim();
  return bytes;
}

}  // namespace

protobuf::util::JsonPrintOptions json_options() {
  protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  return options;
}

/// MessageToJsonString would order the keys of a map differently in each process.
std::string to_json(const protobuf::Message& message) {
  const std::string prefix = "type.googleapis.com";
  const std::unique_ptr<protobuf::util::TypeResolver> types{
      protobuf::util::NewTypeResolverForDescriptorPool(prefix, protobuf::DescriptorPool::generated_pool())};
  const protobuf::util::JsonPrintOptions options = json_options();
  std::string json;
  const auto status = protobuf::util::BinaryToJsonString(types.get(), prefix + "/" + message.GetTypeName(),
                                                         serialize_with_sorted_maps(message), &json, options);
  if (!status.ok()) throw Error{"cannot print JSON: " + status.ToString()};
  return json + '\n';
}

protobuf::Timestamp timestamp(Time time) {
  // Protobuf's range ends with the year 9999, and a restart may be due later.
  constexpr Time last{std::chrono::seconds{protobuf::util::TimeUtil::kTimestampMaxSeconds}};
  return protobuf::util::TimeUtil::MicrosecondsToTimestamp(std::min(time, last).time_since_epoch().count());
}

void fill(output::Failure& out, const Failure& failure) {
  constexpr std::array kinds{"error",     "timeout",    "stop_timeout", "early_exit",
                             "cancelled", "controller", "conflict"};
  out.set_message(valid_utf8(failure.message));
  out.set_kind(kinds.at(static_cast<std::size_t>(failure.kind)));
  out.set_task(valid_utf8(failure.task));
  out.set_attempts(failure.attempts);
}

namespace {

using cli::fill;

void fill(output::Task& out, const TaskStatus& task) {
  out.set_state(std::string{to_string(task.state)});
  out.set_attempts(task.attempts);
  out.set_paused(task.paused);
  if (task.started) *out.mutable_started() = timestamp(*task.started);
  if (task.ended) *out.mutable_ended() = timestamp(*task.ended);
  if (task.restart_due) *out.mutable_restart_due() = timestamp(*task.restart_due);
  if (task.failure) fill(*out.mutable_failure(), *task.failure);
  out.set_consumed(static_cast<double>(task.metrics.consumed));
  out.set_produced(static_cast<double>(task.metrics.produced));
}

void fill(protobuf::Map<std::string, std::string>& out, const Params& params) {
  for (const auto& [name, value] : params) out[valid_utf8(name)] = valid_utf8(value);
}

template <class Message>
void fill_summary(Message& out, const RunSummary& run) {
  out.set_id(valid_utf8(run.id));
  out.set_pipeline(valid_utf8(run.pipeline));
  out.set_state(std::string{to_string(run.state)});
  *out.mutable_created() = timestamp(run.created);
  if (run.ended) *out.mutable_ended() = timestamp(*run.ended);
  out.set_parent(valid_utf8(run.parent));
  for (const Failure& failure : run.failures) fill(*out.add_failures(), failure);
}

}  // namespace

std::string status_json(const RunStatus& status) {
  output::Status out;
  fill_summary(out, status);
  out.set_owner(valid_utf8(status.owner));
  fill(*out.mutable_params(), status.params);
  for (const TaskStatus& task : status.tasks) fill((*out.mutable_tasks())[valid_utf8(task.name)], task);
  return to_json(out);
}

std::string list_json(const RunPage& page) {
  output::List out;
  for (const RunSummary& run : page.runs) fill_summary(*out.add_runs(), run);
  out.set_next(valid_utf8(page.next));
  return to_json(out);
}

std::string history_json(const std::string& id, const std::vector<HistoryEntry>& entries) {
  output::History out;
  out.set_id(valid_utf8(id));
  for (const HistoryEntry& entry : entries) {
    add_entry(out, entry).set_task(valid_utf8(entry.task));
  }
  return to_json(out);
}

std::string graph_json(const Graph& graph) {
  output::Graph out;
  out.set_name(valid_utf8(graph.name));
  fill(*out.mutable_params(), graph.options.params);
  for (const TaskInfo& task : graph.tasks) {
    output::Graph::Task& added = (*out.mutable_tasks())[valid_utf8(task.name)];
    for (const std::size_t source : task.sources) added.add_from(valid_utf8(graph.tasks[source].name));
    for (const std::size_t needed : task.needs) added.add_needs(valid_utf8(graph.tasks[needed].name));
    added.set_workers(task.options.workers);
    added.set_finally(task.options.finally);
    added.set_region(static_cast<std::uint32_t>(task.region));
  }
  return to_json(out);
}

std::string receipt_json(const std::string& id, bool accepted) {
  output::Receipt out;
  out.set_id(valid_utf8(id));
  out.set_accepted(accepted);
  return to_json(out);
}

}  // namespace weir::cli
