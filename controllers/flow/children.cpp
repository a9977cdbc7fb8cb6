#include "controllers/flow/children.hpp"

#include "core/flow/keys.hpp"

namespace weir::flow {

Children::Children(const std::map<std::uint64_t, messages::FlowHeader::Child>& stored) {
  for (const auto& [number, child] : stored) {
    live_.emplace(name_of(child), number);
    numbers_.insert(last_number_ = number);
  }
}

void Children::add(const messages::FlowHeader::Child& child) {
  live_.emplace(name_of(child), ++last_number_);
  numbers_.insert(last_number_);
  changed_[last_number_] = child.SerializeAsString();
}

void Children::remove(const FlowName& child) {
  const auto found = live_.find(child);
  if (found == live_.end()) return;
  numbers_.erase(found->second);
  changed_[found->second].reset();
  live_.erase(found);
}

void Children::clear() {
  while (!live_.empty()) remove(live_.begin()->first);
}

bool Children::take_changes(FlowUpdate& update, messages::FlowHeader& header) {
  if (changed_.empty()) return false;
  for (auto& [number, child] : changed_) update.parts.emplace_back(child_part(number), std::move(child));
  changed_.clear();
  numbers_.store_in(*header.mutable_children());
  return true;
}

}  // namespace weir::flow
