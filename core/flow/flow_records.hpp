#pragma once

// A flow's run as it is stored, and the conversions between that and the public types.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <weir/flow_status.hpp>
#include <weir/value_type.hpp>

#include "core/pipeline/records.hpp"
#include "messages/flow.pb.h"
#include "messages/outbox.pb.h"

namespace weir::flow {

/// `FlowHeader::due` of a run that a host must look at as soon as it takes the shard.
inline constexpr std::int64_t due_at_takeover = 1;

struct StoredFlow {
  /// Absent for a run that has been deleted.
  std::optional<messages::FlowHeader> header = {};
  std::vector<messages::Execution> executions = {};
  /// The id's head no longer says that this run is open.
  bool head_closed = false;
  std::map<std::uint64_t, messages::FlowHeader::Child> children = {};
};

/// By which index entries a run is found.
struct Placement {
  FlowState state = FlowState::running;
  std::int64_t created = 0;
  std::int64_t due = 0;
  std::vector<std::string> listings = {};
};

/// What a run has done to another run, or to work of another kind.
using Effect = std::variant<messages::FlowCall, messages::Outgoing>;
std::size_t size_of(const Effect& effect);

/// What one commit changes of a run. Parts are named as in keys.hpp.
struct FlowUpdate {
  /// A part without a value is erased. The header's name is empty.
  std::vector<std::pair<std::string, std::optional<std::string>>> parts = {};
  /// Attributes and channels that have come to exist, or ceased to.
  std::vector<std::pair<std::string, bool>> listed_parts = {};
  /// Parts that are erased after a day.
  std::vector<std::string> expiring = {};
  Placement before = {};
  Placement after = {};
  std::string flow_id = {};
  std::optional<messages::FlowHead> head = {};
  std::vector<Effect> outbox = {};

  /// Roughly, in bytes.
  std::size_t size() const;
};

/// The name of the index of runs whose attribute has the value with this digest.
std::string attribute_listing(const std::string& key, const std::string& digest);
/// Short values stand for themselves.
std::string listing_digest(const std::string& value);
Placement placement_of(const messages::FlowHeader& header);

/// The numbers of a run's executions or sub-flows, in the form in which a header holds them.
class RecordNumbers {
 public:
  using Stored = google::protobuf::RepeatedField<std::uint64_t>;

  /// These say whether anything changed.
  bool insert(std::uint64_t number);
  bool erase(std::uint64_t number);
  void store_in(Stored& stored) const;
  static std::vector<std::uint64_t> of(const Stored& stored);

 private:
  static constexpr std::uint64_t block_size = 64;
  std::map<std::uint64_t, std::uint64_t> blocks_;
};

/// Adds an entry to a page of a run's history.
void append_entry(std::string& page, HistoryEntry entry);
/// The entries of a page that ends with the number `last`.
std::vector<HistoryEntry> entries_of(std::string_view page, std::uint64_t last);

/// A flow's type and id.
using FlowName = std::pair<std::string, std::string>;
inline FlowName name_of(const auto& flow) { return {flow.type(), flow.id()}; }

std::string execution_id(const messages::Execution& execution);
std::string idempotency_key(const std::string& run, const messages::Execution& execution);

inline messages::FlowState stored_state(FlowState state) { return static_cast<messages::FlowState>(state); }
/// Throws DecodeError for a state that this version does not know.
FlowState state_of(messages::FlowState state);
FlowOutcome outcome_of(const messages::FlowOutcome& outcome);
FlowSummary summary_of(const std::string& type, const std::string& run, const messages::FlowHeader& header);
ExecutionStatus status_of(const messages::Execution& execution);
messages::FlowPart part_of(FlowPart::Kind kind, const std::string& name, const ValueType& type);

}  // namespace weir::flow
