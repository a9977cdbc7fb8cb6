#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include <weir/time.hpp>

namespace weir {

/// Due times with a key each, in order of time and then of adding. Several may share a key.
template <class Key>
class TimerSet {
 public:
  using Slot = std::pair<Time, std::uint64_t>;

  void add(Time due, Key key) {
    const Slot slot{due, ++added_};
    by_key_.emplace(key, slot);
    by_time_.emplace(slot, std::move(key));
  }

  void remove(const Key& key) {
    for (auto at = first_of(key); at != by_key_.end() && at->first == key; at = by_key_.erase(at)) {
      by_time_.erase(at->second);
    }
  }

  bool contains(const Key& key) const {
    const auto at = first_of(key);
    return at != by_key_.end() && at->first == key;
  }

  Time first_due() const { return by_time_.empty() ? never : by_time_.begin()->first.first; }

  /// Removes the first, which must exist.
  Key pop() {
    auto first = by_time_.extract(by_time_.begin());
    by_key_.erase({first.mapped(), first.key()});
    return std::move(first.mapped());
  }

  std::size_t size() const { return by_time_.size(); }
  const std::map<Slot, Key>& in_order() const { return by_time_; }

 private:
  auto first_of(const Key& key) const { return by_key_.lower_bound({key, {Time::min(), 0}}); }

  std::map<Slot, Key> by_time_;
  std::set<std::pair<Key, Slot>> by_key_;
  std::uint64_t added_ = 0;
};

}  // namespace weir
