#include "controllers/flow/lock_table.hpp"

#include <algorithm>
#include <iterator>

namespace weir::flow {

void LockTable::want(CallId call, const std::vector<std::string>& attributes) {
  claims_[call].insert(attributes.begin(), attributes.end());
  for (const std::string& attribute : attributes) lines_[attribute].wanting.insert(call);
  wanting_.insert(call);
  hopeful_.insert(call);
}

std::optional<CallId> LockTable::grant_next() {
  while (!hopeful_.empty()) {
    const CallId call = hopeful_.extract(hopeful_.begin()).value();
    const auto is_its_turn = [&](const std::string& attribute) {
      const Line& line = lines_.at(attribute);
      return line.holders.empty() && *line.wanting.begin() == call;
    };
    if (!wanting_.contains(call) || !std::ranges::all_of(claims_.at(call), is_its_turn)) continue;
    hold(call);
    return call;
  }
  return std::nullopt;
}

void LockTable::seize(CallId call, const Staged& written) {
  for (const auto& [attribute, write] : written.attributes) claims_[call].insert(attribute);
  hold(call);
}

void LockTable::hold(CallId call) {
  wanting_.erase(call);
  for (const std::string& attribute : claims_[call]) {
    Line& line = lines_[attribute];
    line.wanting.erase(call);
    line.holders.insert(call);
    line.running.insert(call);
  }
}

void LockTable::note_returned(CallId call) {
  const auto claim = claims_.find(call);
  if (claim == claims_.end()) return;
  for (const std::string& attribute : claim->second) {
    Line& line = lines_.at(attribute);
    if (line.running.erase(call) > 0 && !line.parked.empty()) eased_.insert(attribute);
  }
}

void LockTable::release(CallId call) {
  note_returned(call);
  const auto claim = claims_.extract(call);
  if (!claim) return;
  wanting_.erase(call);
  for (const std::string& attribute : claim.mapped()) {
    Line& line = lines_.at(attribute);
    line.holders.erase(call);
    line.wanting.erase(call);
    if (!line.wanting.empty()) hopeful_.insert(*line.wanting.begin());
    drop_if_unused(attribute);
  }
}

std::vector<CallId> LockTable::holders_in_way_of(CallId call, const Staged& written) const {
  std::vector<CallId> holders;
  for (const auto& [attribute, write] : written.attributes) {
    if (const auto line = lines_.find(attribute); line != lines_.end())
      std::ranges::remove_copy(line->second.holders, std::back_inserter(holders), call);
  }
  return holders;
}

bool LockTable::park(CallId call, const Staged& written) {
  for (const auto& [attribute, write] : written.attributes) {
    const auto line = lines_.find(attribute);
    if (line == lines_.end() || line->second.running.empty()) continue;
    line->second.parked.insert(call);
    return true;
  }
  return false;
}

std::optional<CallId> LockTable::unpark_next() {
  for (; !eased_.empty(); eased_.erase(eased_.begin())) {
    const auto found = lines_.find(*eased_.begin());
    if (found == lines_.end() || !found->second.running.empty() || found->second.parked.empty()) continue;
    std::set<CallId>& parked = found->second.parked;
    const CallId call = parked.extract(parked.begin()).value();
    drop_if_unused(*eased_.begin());
    return call;
  }
  return std::nullopt;
}

void LockTable::drop_if_unused(const std::string& attribute) {
  const Line& line = lines_.at(attribute);
  if (line.holders.empty() && line.wanting.empty() && line.parked.empty()) lines_.erase(attribute);
}

}  // namespace weir::flow
