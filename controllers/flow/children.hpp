#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/flow/flow_records.hpp"

namespace weir::flow {

/// A run's live sub-flows, which are cancelled with it. Each is a record of its own, so that a commit costs
/// the same however many there are.
class Children {
 public:
  explicit Children(const std::map<std::uint64_t, messages::FlowHeader::Child>& stored);

  /// With the numbers of their records. A name is there as often as it was started.
  const std::multimap<FlowName, std::uint64_t>& live() const { return live_; }

  void add(const messages::FlowHeader::Child& child);
  void remove(const FlowName& child);
  void clear();

  /// False if there were none, so that the header is as it was.
  bool take_changes(FlowUpdate& update, messages::FlowHeader& header);

 private:
  std::multimap<FlowName, std::uint64_t> live_;
  RecordNumbers numbers_;
  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, std::optional<std::string>> changed_;
};

}  // namespace weir::flow
