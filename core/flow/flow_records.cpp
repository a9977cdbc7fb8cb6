#include "core/flow/flow_records.hpp"

#include <bit>
#include <set>

#include <boost/uuid/name_generator_sha1.hpp>
#include <fmt/chrono.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <weir/codec.hpp>

#include "core/flow/keys.hpp"
#include "messages/values.pb.h"

namespace weir::flow {
namespace {

using google::protobuf::FileDescriptor;

/// Each file comes after those that it imports.
void add_file(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
              google::protobuf::FileDescriptorSet& files) {
  if (!added.insert(&file).second) return;
  for (int at = 0; at < file.dependency_count(); ++at) add_file(*file.dependency(at), added, files);
  file.CopyTo(files.add_file());
}

std::string in_words(const messages::Condition& condition) {
  if (condition.has_sub_flow()) return fmt::format(R"(sub-flow "{}")", condition.sub_flow().id());
  if (condition.has_channel()) {
    const Key key = decode_key(condition.channel());
    return fmt::format(R"({} on "{}{}")", condition.least(), key.name,
                       key.instance ? "/" + *key.instance : "");
  }
  if (time_of(condition.timer_due()) == never) return "an endless timer";
  return fmt::format("a timer due {:%FT%TZ}", fmt::gmtime(condition.timer_due() / 1'000'000));
}

}  // namespace

std::size_t size_of(const Effect& effect) {
  return std::visit([](const auto& message) { return message.ByteSizeLong(); }, effect);
}

std::size_t FlowUpdate::size() const {
  constexpr std::size_t framing = 64;
  std::size_t bytes = 0;
  for (const auto& [part, value] : parts) bytes += framing + part.size() + (value ? value->size() : 0);
  for (const auto& [part, exists] : listed_parts) bytes += framing + part.size();
  for (const Effect& effect : outbox) bytes += framing + size_of(effect);
  return bytes;
}

std::string attribute_listing(const std::string& key, const std::string& digest) {
  return "by:" + key + '=' + digest;
}

std::string listing_digest(const std::string& value) {
  if (value.size() < boost::uuids::uuid::static_size()) return value;
  const auto digest = boost::uuids::name_generator_sha1{boost::uuids::ns::oid()}(value.data(), value.size());
  return {digest.begin(), digest.end()};
}

Placement placement_of(const messages::FlowHeader& header) {
  Placement placement{state_of(header.state()), header.created(), header.due()};
  for (const auto& indexed : header.indexed())
    placement.listings.push_back(attribute_listing(indexed.key(), indexed.value()));
  return placement;
}

bool RecordNumbers::insert(std::uint64_t number) {
  std::uint64_t& bits = blocks_[number / block_size];
  const std::uint64_t before = std::exchange(bits, bits | std::uint64_t{1} << (number % block_size));
  return bits != before;
}

bool RecordNumbers::erase(std::uint64_t number) {
  const std::uint64_t bit = std::uint64_t{1} << (number % block_size);
  const auto block = blocks_.find(number / block_size);
  if (block == blocks_.end() || (block->second & bit) == 0) return false;
  block->second &= ~bit;
  if (block->second == 0) blocks_.erase(block);
  return true;
}

void RecordNumbers::store_in(Stored& stored) const {
  stored.Clear();
  for (const auto& [block, bits] : blocks_) {
    stored.Add(block);
    stored.Add(bits);
  }
}

std::vector<std::uint64_t> RecordNumbers::of(const Stored& stored) {
  std::vector<std::uint64_t> numbers;
  for (int at = 0; at + 1 < stored.size(); at += 2) {
    for (std::uint64_t bits = stored[at + 1]; bits != 0; bits &= bits - 1)
      numbers.push_back(stored[at] * block_size + std::countr_zero(bits));
  }
  return numbers;
}

void append_entry(std::string& page, HistoryEntry entry) {
  // Lists that are joined read as one.
  thread_local messages::List one;
  one.Clear();
  *one.add_elements() = encode(std::move(entry));
  one.AppendToString(&page);
  std::string{}.swap(*one.mutable_elements(0));
}

std::vector<HistoryEntry> entries_of(std::string_view page, std::uint64_t last) {
  const std::vector<std::string> stored = detail::decode_list(page);
  std::vector<HistoryEntry> entries;
  for (std::uint64_t number = last - stored.size(); const std::string& bytes : stored)
    entries.emplace_back(from_stored(Codec<messages::HistoryEntry>::decode(bytes))).number = ++number;
  return entries;
}

std::string execution_id(const messages::Execution& execution) {
  return execution.step() + '-' + std::to_string(execution.count());
}

std::string idempotency_key(const std::string& run, const messages::Execution& execution) {
  return joined(run, "/", execution_id(execution),
                execution.stage() == messages::Execution::EXECUTE ? "/execute" : "/wait-for");
}

FlowState state_of(messages::FlowState state) {
  static_assert(static_cast<int>(FlowState::timed_out) == messages::FLOW_TIMED_OUT);
  if (!messages::FlowState_IsValid(state)) throw DecodeError{"a stored flow has an unknown state"};
  return static_cast<FlowState>(state);
}

FlowOutcome outcome_of(const messages::FlowOutcome& outcome) {
  return {state_of(outcome.state()),
          {outcome.outputs().begin(), outcome.outputs().end()},
          outcome.has_failure() ? std::optional{from_stored(outcome.failure())} : std::nullopt};
}

FlowSummary summary_of(const std::string& type, const std::string& run, const messages::FlowHeader& header) {
  const FlowState state = state_of(header.state());
  return {.type = type,
          .id = header.id(),
          .run_id = run,
          .state = state,
          .started = time_of(header.created()),
          .ended = is_closed(state) ? std::optional{time_of(header.ended())} : std::nullopt,
          .reason = is_closed(state) ? header.outcome().failure().message() : header.reason()};
}

ExecutionStatus status_of(const messages::Execution& execution) {
  constexpr std::array stages{"wait-for", "waiting", "execute"};
  if (!messages::Execution::Stage_IsValid(execution.stage()))
    throw DecodeError{"a stored execution has an unknown stage"};
  ExecutionStatus status{execution_id(execution), execution.step(), stages.at(execution.stage()),
                         execution.attempt(), execution.input()};
  if (execution.not_before() != 0) status.not_before = time_of(execution.not_before());
  if (execution.has_last_failure()) status.last_failure = from_stored(execution.last_failure());
  if (execution.stage() != messages::Execution::WAITING) return status;
  for (int at = 0; at < execution.conditions_size(); ++at) {
    if (at > 0)
      status.waiting_for +=
          execution.conditions(at).group() == execution.conditions(at - 1).group() ? " and " : ", or ";
    status.waiting_for += in_words(execution.conditions(at));
  }
  return status;
}

messages::FlowPart part_of(FlowPart::Kind kind, const std::string& name, const ValueType& type) {
  messages::FlowPart part;
  part.set_kind(static_cast<int>(kind));
  part.set_name(name);
  part.set_type(type.name);
  if (type.descriptor == nullptr) return part;
  std::set<const FileDescriptor*> added;
  google::protobuf::FileDescriptorSet files;
  add_file(*static_cast<const google::protobuf::Descriptor*>(type.descriptor)->file(), added, files);
  part.set_descriptors(files.SerializeAsString());
  return part;
}

}  // namespace weir::flow
