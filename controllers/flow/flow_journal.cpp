#include "controllers/flow/flow_journal.hpp"

#include <algorithm>

#include <weir/limits.hpp>

#include "core/flow/keys.hpp"

namespace weir::flow {

/// The most that a header holds of its history, and of a lone execution. Each record that a step need not
/// write saves far more than rewriting so many bytes costs.
constexpr std::size_t most_inline = 512;

FlowJournal::FlowJournal(std::string type, std::string run, StoredFlow stored, std::shared_ptr<FlowData> data)
    : type_{std::move(type)},
      run_{std::move(run)},
      header_{std::move(*stored.header)},
      children_{stored.children},
      data_{std::move(data)},
      stored_placement_{placement_of(header_)} {
  for (messages::Execution& execution : stored.executions) {
    touched_.push_back(execution.number());
    if (header_.lone_execution().empty()) {
      numbers_.insert(execution.number());
    } else {
      lone_ = execution.number();
    }
    executions_.emplace(touched_.back(), std::move(execution));
  }
}

std::vector<std::uint64_t> FlowJournal::executions_of(const std::string& step) {
  if (!by_step_) {
    by_step_.emplace();
    for (const auto& [number, execution] : executions_) (*by_step_)[execution.step()].insert(number);
  }
  const std::set<std::uint64_t>& numbers = (*by_step_)[step];
  return {numbers.begin(), numbers.end()};
}

messages::FlowHeader& FlowJournal::change_header() {
  header_changed_ = true;
  return header_;
}

messages::Execution& FlowJournal::change(std::uint64_t execution) {
  messages::Execution& changed = executions_.at(execution);
  if (touched_.empty() || touched_.back() != execution) touched_.push_back(execution);
  if (changed_executions_.insert(execution).second) size_ += changed.input().size();
  return changed;
}

messages::FlowHeader::StepCount& FlowJournal::counts(const std::string& step) {
  auto& all = *change_header().mutable_steps();
  const auto found = std::ranges::find(all, step, &messages::FlowHeader::StepCount::step);
  if (found != all.end()) return *found;
  all.Add()->set_step(step);
  return *all.rbegin();
}

messages::Execution& FlowJournal::schedule(const std::string& step, std::string input,
                                           const std::string& source) {
  auto& count = counts(step);
  count.set_scheduled(count.scheduled() + 1);
  header_.set_counter(header_.counter() + 1);
  executions_[header_.counter()].set_number(header_.counter());
  if (by_step_) (*by_step_)[step].insert(header_.counter());
  messages::Execution& execution = change(header_.counter());
  execution.set_step(step);
  execution.set_count(count.scheduled());
  execution.set_source(source);
  size_ += input.size();
  execution.set_input(std::move(input));
  return execution;
}

void FlowJournal::drop(std::uint64_t execution) {
  for (const messages::Condition& condition : change(execution).conditions()) {
    for (const std::uint64_t id : condition.taken())
      data_->write(message_part(condition.channel(), id), std::nullopt);
  }
  if (by_step_) (*by_step_)[executions_.at(execution).step()].erase(execution);
  executions_.erase(execution);
}

void FlowJournal::count_completion(const std::string& step) {
  auto& count = counts(step);
  count.set_completed(count.completed() + 1);
}

void FlowJournal::set_attribute(const std::string& key, std::optional<std::string> value, bool indexed) {
  const auto listed = std::ranges::find(header_.indexed(), key, &messages::KeyValue::key);
  if (listed != header_.indexed().end()) change_header().mutable_indexed()->erase(listed);
  if (indexed && value) {
    auto* const entry = change_header().add_indexed();
    entry->set_key(key);
    entry->set_value(listing_digest(*value));
  }
  data_->write(attribute_part(key), std::move(value), true);
}

void FlowJournal::answer(const std::string& request_id, const messages::CallAnswer& answer) {
  data_->write(answer_part(request_id), answer.SerializeAsString());
  update_.expiring.push_back(answer_part(request_id));
}

void FlowJournal::send(Effect effect) {
  messages::RunRef self;
  self.set_type(type_);
  self.set_id(header_.id());
  self.set_run(run_);
  if (auto* const call = std::get_if<messages::FlowCall>(&effect)) {
    *call->mutable_from() = std::move(self);
  } else {
    std::get<messages::Outgoing>(effect).set_sender(self.SerializeAsString());
  }
  size_ += size_of(effect);
  update_.outbox.push_back(std::move(effect));
}

void FlowJournal::record(HistoryEntry entry) {
  const std::uint64_t number = header_.history_length() + 1;
  change_header().set_history_length(number);
  size_ += entry.payload.size();
  std::string& page = *header_.mutable_recent_history();
  append_entry(page, std::move(entry));
  if (page.size() > most_inline) update_.parts.emplace_back(history_part(number), std::exchange(page, {}));
  if (number > limits::history_entries)
    update_.parts.emplace_back(history_part(number - limits::history_entries), std::nullopt);
}

std::optional<std::uint64_t> FlowJournal::oversized() const {
  for (const std::uint64_t number : changed_executions_) {
    const auto found = executions_.find(number);
    if (found != executions_.end() && found->second.ByteSizeLong() > limits::record_size.most) return number;
  }
  return std::nullopt;
}

bool FlowJournal::full() const { return size_ + data_->changed_size() >= limits::staged_size.most; }

std::uint64_t FlowJournal::execution_for_header() const {
  // Outputs may be large, and would be written again at each heartbeat.
  if (executions_.size() != 1 || !header_.outcome().outputs().empty()) return 0;
  const auto& [number, execution] = *executions_.begin();
  if (!changed_executions_.contains(number)) return number == lone_ ? number : 0;
  return execution.ByteSizeLong() <= most_inline ? number : 0;
}

void FlowJournal::write_executions() {
  const std::uint64_t lone = execution_for_header();
  if (const std::uint64_t before = std::exchange(lone_, lone); before != 0 && before != lone) {
    changed_executions_.insert(before);
    change_header().clear_lone_execution();
  }
  for (const std::uint64_t number : std::exchange(changed_executions_, {})) {
    const auto found = executions_.find(number);
    if (number == lone) found->second.SerializeToString(change_header().mutable_lone_execution());
    if (number != lone && found != executions_.end()) {
      update_.parts.emplace_back(execution_part(number), found->second.SerializeAsString());
      if (numbers_.insert(number)) header_changed_ = true;
    } else if (numbers_.erase(number)) {
      update_.parts.emplace_back(execution_part(number), std::nullopt);
      header_changed_ = true;
    }
  }
}

FlowUpdate FlowJournal::take_update() {
  size_ = 0;
  write_executions();
  data_->take_changes(update_);
  if (children_.take_changes(update_, header_)) header_changed_ = true;
  if (std::exchange(header_changed_, false)) {
    numbers_.store_in(*header_.mutable_executions());
    update_.parts.emplace_back("", header_.SerializeAsString());
  }
  update_.after = placement_of(header_);
  update_.before = std::exchange(stored_placement_, update_.after);
  update_.flow_id = header_.id();
  return std::exchange(update_, {});
}

}  // namespace weir::flow
