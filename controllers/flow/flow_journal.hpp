#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "controllers/flow/children.hpp"
#include "controllers/flow/flow_data.hpp"
#include "core/flow/flow_records.hpp"

namespace weir::flow {

/// All of a run that is durable. Every change goes through here, so that the next update has just what
/// changed.
class FlowJournal {
 public:
  /// `stored` must have a header.
  FlowJournal(std::string type, std::string run, StoredFlow stored, std::shared_ptr<FlowData> data);

  const std::string& run() const { return run_; }
  const messages::FlowHeader& header() const { return header_; }
  /// By number, which is the order of scheduling.
  const std::map<std::uint64_t, messages::Execution>& executions() const { return executions_; }
  std::vector<std::uint64_t> executions_of(const std::string& step);
  Children& children() { return children_; }
  FlowData& data() { return *data_; }
  bool closed() const { return is_closed(state_of(header_.state())); }

  messages::FlowHeader& change_header();
  messages::Execution& change(std::uint64_t execution);
  messages::Execution& schedule(const std::string& step, std::string input, const std::string& source);
  /// Erases an execution, and the messages that it took.
  void drop(std::uint64_t execution);
  /// The executions that have been loaded, changed or dropped since the last call, perhaps with repeats.
  std::vector<std::uint64_t> take_touched() { return std::exchange(touched_, {}); }
  void count_completion(const std::string& step);

  void set_attribute(const std::string& key, std::optional<std::string> value, bool indexed);
  void answer(const std::string& request_id, const messages::CallAnswer& answer);
  /// Puts it in the outbox, with this run as its sender.
  void send(Effect effect);
  void set_head(messages::FlowHead head) { update_.head = std::move(head); }
  void record(HistoryEntry entry);

  /// The execution, if any, whose record has outgrown the store.
  std::optional<std::uint64_t> oversized() const;
  /// The next update is as large as one should be.
  bool full() const;
  FlowUpdate take_update();

 private:
  messages::FlowHeader::StepCount& counts(const std::string& step);
  /// The number of the one that is to be stored in the header, or 0.
  std::uint64_t execution_for_header() const;
  void write_executions();

  std::string type_;
  std::string run_;
  messages::FlowHeader header_;
  std::map<std::uint64_t, messages::Execution> executions_;
  /// Of the executions that have records, and of the one that the header holds instead.
  RecordNumbers numbers_;
  std::uint64_t lone_ = 0;
  /// The numbers of the executions by step. Few runs need it, so it is made when it is first asked for.
  std::optional<std::map<std::string, std::set<std::uint64_t>>> by_step_;
  Children children_;
  std::vector<std::uint64_t> touched_;
  std::shared_ptr<FlowData> data_;

  Placement stored_placement_;
  FlowUpdate update_;
  std::set<std::uint64_t> changed_executions_;
  bool header_changed_ = false;
  /// Of the update, apart from the run's data.
  std::size_t size_ = 0;
};

}  // namespace weir::flow
