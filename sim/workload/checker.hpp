#pragma once

// Compares what clients were told with what came of it. It uses nothing of Weir's.

#include <cstdint>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace chaos {

/// A piece of work, by its kind and the number that its client gave it.
using Piece = std::pair<std::string, int>;

/// What the client heard.
struct Told {
  /// If not, the client was told that the outcome is unknown.
  bool acknowledged = false;
  /// The name that it was given for the work, such as a message's id, if any.
  std::optional<std::string> name = {};
  std::optional<std::string> result = {};
  /// A failure that no fault excuses.
  std::optional<std::string> error = {};
};

/// What the store holds of it in the end.
struct Found {
  std::string name = {};
  bool ended = false;
  /// For each piece of its state that must change exactly once, how often it did.
  std::map<std::string, std::int64_t> changes = {};
  std::string result = {};
};

struct Evidence {
  std::map<Piece, Told> told;
  std::multimap<Piece, Found> found;
  /// What handlers say, outside the store, that they have worked on.
  std::set<Piece> handled;
  /// The store lost acknowledged writes once the pieces up to this number, and its negative, had been
  /// submitted.
  int shaken_through = 0;

  bool is_shaken(const Piece& piece) const { return std::abs(piece.second) <= shaken_through; }
};

/// A line for each broken promise. Of shaken work, what is left must still end and have no state applied
/// twice.
std::vector<std::string> check(const Evidence& evidence);

}  // namespace chaos
