#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <weir/time.hpp>

namespace weir::queue {

/// A time, or a delay from the moment of the commit.
using When = std::variant<Time, Duration>;

/// A queue's scope as one atomic change sees it. Reads see the change's own writes, and the change commits
/// only if what it read has stayed as it was.
///
/// What has not been fetched yet reads as absent. The change is then thrown away, and made again from the
/// start once that has come, so it must have no other effects.
class Records {
 public:
  virtual ~Records() = default;

  /// On the store's clock, and no later than the commit.
  virtual Time now() = 0;
  virtual std::optional<std::string> get(const std::string& key) = 0;
  virtual std::optional<Time> time_in(const std::string& index, const std::string& member) = 0;
  /// Up to `count` of the earliest members. Others may have joined them by the commit.
  virtual std::vector<std::string> earliest(const std::string& index, std::size_t count) = 0;
  /// How many more members the indexes can have, if they are to have `most` between them. That many may be
  /// added. A change asks this of one list of indexes at most.
  virtual std::size_t room_in(const std::vector<std::string>& indexes, std::size_t most) = 0;
  virtual void use_room(std::size_t count) = 0;

  /// Erases without a value.
  virtual void put(const std::string& key, std::optional<std::string> value) = 0;
  /// Removes without a time.
  virtual void place(const std::string& index, const std::string& member, std::optional<When> when) = 0;
  /// A quicker `put` and `place`, for a new name that this change does not use again.
  virtual void insert(const std::string& index, const std::string& name, std::string value, When when) = 0;
  virtual void count(const std::string& counter) = 0;
  virtual void ring(const std::string& log) = 0;
};

}  // namespace weir::queue
