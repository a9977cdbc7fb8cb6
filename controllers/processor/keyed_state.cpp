#include "controllers/processor/keyed_state.hpp"

#include <utility>

namespace weir::processor {

std::size_t KeyedState::size_of(const Entry& entry) {
  constexpr std::size_t overhead = sizeof(Entry) + 4 * sizeof(void*);
  return overhead + entry.first.size() + (entry.second.value ? entry.second.value->size() : 0);
}

KeyedState::Entry& KeyedState::entry(std::string_view name) {
  if (latest_ != nullptr && latest_->first == name) return *latest_;
  auto found = cells_.find(name);
  if (found == cells_.end()) {
    found = cells_.emplace(name, Cell{}).first;
    size_ += size_of(*found);
  }
  latest_ = &*found;
  return *latest_;
}

/// Swaps the two.
void KeyedState::replace(Cell& cell, Value& value) {
  size_ += value ? value->size() : 0;
  cell.value.swap(value);
  size_ -= value ? value->size() : 0;
}

const KeyedState::Value* KeyedState::find(std::string_view name) {
  const Cell& cell = entry(name).second;
  return cell.known ? &cell.value : nullptr;
}

void KeyedState::fill(std::string_view name, Value stored) {
  Cell& cell = entry(name).second;
  if (std::exchange(cell.known, true)) return;
  cell.listed = stored.has_value();
  replace(cell, stored);
}

void KeyedState::set(std::string_view name, Value value) {
  Entry& written = entry(name);
  Cell& cell = written.second;
  replace(cell, value);
  undo_.push_back({&cell, std::move(value), std::exchange(cell.known, true)});
  if (!std::exchange(cell.touched, true)) touched_.push_back(&written);
}

void KeyedState::undo_event() {
  for (; !undo_.empty(); undo_.pop_back()) {
    Undo& undo = undo_.back();
    replace(*undo.cell, undo.value);
    undo.cell->known = undo.known;
  }
}

void KeyedState::seal() {
  for (Entry* written : touched_) {
    Cell& cell = written->second;
    cell.touched = false;
    if (!cell.known) continue;
    cell.sealed = cell.value;
    if (!std::exchange(cell.is_sealed, true)) sealed_.push_back(written);
  }
  touched_.clear();
  if (size_ <= most_size_) return;
  latest_ = nullptr;
  std::erase_if(cells_, [this](const Entry& cached) {
    if (!cached.second.is_sealed) size_ -= size_of(cached);
    return !cached.second.is_sealed;
  });
}

void KeyedState::drain(const std::function<void(const std::string&, Value, bool)>& write) {
  for (Entry* written : sealed_) {
    Cell& cell = written->second;
    cell.is_sealed = false;
    const bool listed = std::exchange(cell.listed, cell.sealed.has_value());
    write(written->first, std::exchange(cell.sealed, std::nullopt), !listed);
  }
  sealed_.clear();
}

}  // namespace weir::processor
