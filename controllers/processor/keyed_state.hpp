#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace weir::processor {

/// What one segment has in memory of its keyed state, by the name of a map and a key joined.
///
/// A write is first the event's, which can be undone; then the batch's; and then sealed, to go into the next
/// commit, where several batches' writes to one entry make one.
/// `drain` may run beside a batch, and `seal` may not.
class KeyedState {
 public:
  using Value = std::optional<std::string>;

  /// It forgets what has been drained when it has more than `most_size` bytes.
  explicit KeyedState(std::size_t most_size) : most_size_{most_size} {}

  // For a batch.

  /// Null unless it is in memory.
  const Value* find(std::string_view name);
  /// Says what the store has.
  void fill(std::string_view name, Value stored);
  void set(std::string_view name, Value value);
  void keep_event() { undo_.clear(); }
  void undo_event();
  /// No batch may follow, as memory keeps what this one wrote.
  void drop_batch() { touched_.clear(); }

  void seal();
  /// `unlisted` says that the store may not have had the entry before.
  void drain(const std::function<void(const std::string& name, Value value, bool unlisted)>& write);

 private:
  struct Cell {
    // The batch's.
    Value value;
    bool known = false;
    bool touched = false;
    // The commit's.
    Value sealed;
    bool is_sealed = false;
    bool listed = false;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Cells = std::unordered_map<std::string, Cell, Hash, std::equal_to<>>;
  using Entry = Cells::value_type;

  struct Undo {
    Cell* cell;
    Value value;
    bool known;
  };

  Entry& entry(std::string_view name);
  void replace(Cell& cell, Value& value);
  static std::size_t size_of(const Entry& entry);

  const std::size_t most_size_;
  std::size_t size_ = 0;
  Cells cells_;
  /// A handler mostly writes what it has just read.
  Entry* latest_ = nullptr;
  std::vector<Undo> undo_;
  std::vector<Entry*> touched_;
  std::vector<Entry*> sealed_;
};

}  // namespace weir::processor
