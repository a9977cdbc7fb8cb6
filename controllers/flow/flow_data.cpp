#include "controllers/flow/flow_data.hpp"

#include <weir/limits.hpp>

namespace weir::flow {
namespace {

constexpr std::size_t entry_overhead = 128;

std::size_t weight(const std::optional<std::string>& value) {
  return entry_overhead + (value ? value->size() : 0);
}

}  // namespace

std::optional<FlowData::Entry> FlowData::find(const std::string& part) const {
  const std::lock_guard lock{mutex_};
  if (const auto found = entries_.find(part); found != entries_.end()) return found->second;
  return complete_ ? std::optional{Entry{}} : std::nullopt;
}

FlowData::Entry FlowData::learn(const std::string& part, std::optional<std::string> value) {
  const std::lock_guard lock{mutex_};
  bytes_ += weight(value);
  return entries_.try_emplace(part, Entry{std::move(value)}).first->second;
}

std::uint64_t FlowData::version(const std::string& part) const {
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(part);
  return found == entries_.end() ? 0 : found->second.version;
}

std::map<std::string, bool> FlowData::known(const std::string& prefix) const {
  const std::lock_guard lock{mutex_};
  std::map<std::string, bool> parts;
  for (auto at = entries_.lower_bound(prefix); at != entries_.end() && at->first.starts_with(prefix); ++at) {
    parts.emplace_hint(parts.end(), at->first, at->second.value.has_value());
  }
  return parts;
}

bool FlowData::complete() const {
  const std::lock_guard lock{mutex_};
  return complete_;
}

void FlowData::write(const std::string& part, std::optional<std::string> value, bool listed) {
  const std::lock_guard lock{mutex_};
  const auto [entry, added] = entries_.try_emplace(part);
  const bool was_known = !added || complete_;
  const bool existence_changes = !was_known || entry->second.value.has_value() != value.has_value();
  bytes_ += weight(value);
  changed_size_ += part.size() + weight(value);
  entry->second = {std::move(value), ++writes_};
  changed_[part] |= listed && existence_changes;
}

void FlowData::take_changes(FlowUpdate& update) {
  const std::lock_guard lock{mutex_};
  for (const auto& [part, listed] : changed_) {
    const std::optional<std::string>& value = entries_.at(part).value;
    update.parts.emplace_back(part, value);
    if (listed) update.listed_parts.emplace_back(part, value.has_value());
  }
  changed_.clear();
  changed_size_ = 0;
}

void FlowData::trim() {
  const std::lock_guard lock{mutex_};
  if (bytes_ < limits::cached_flow_size || !changed_.empty()) return;
  entries_.clear();
  bytes_ = 0;
  complete_ = false;
}

}  // namespace weir::flow
