#include "sim/workload/checker.hpp"

namespace chaos {

std::vector<std::string> check(const Evidence& evidence) {
  std::vector<std::string> faults;
  const auto require = [&](bool holds, const Piece& piece, const std::string& otherwise) {
    if (!holds) faults.push_back(piece.first + ' ' + std::to_string(piece.second) + ' ' + otherwise);
  };
  for (const auto& [piece, told] : evidence.told) {
    if (evidence.is_shaken(piece)) continue;
    require(!told.error, piece, "failed: " + told.error.value_or(""));
    require(evidence.found.contains(piece) || !told.acknowledged, piece, "was acknowledged, and is lost");
    require(evidence.found.count(piece) <= 1, piece, "was taken in twice");
  }
  for (const Piece& piece : evidence.handled)
    require(evidence.found.contains(piece) || evidence.is_shaken(piece), piece,
            "was handled, and the store knows nothing of it");
  for (const auto& [piece, found] : evidence.found) {
    require(found.ended, piece, "did not end");
    require(evidence.handled.contains(piece), piece, "reached no handler");
    // A shaken flow's effect may have been delivered before the loss, and again after it. A shaken job's end
    // may have outlived its last checkpoints.
    const bool shaken = evidence.is_shaken(piece);
    for (const auto& [state, count] : found.changes) {
      require(count == 1 || (shaken && (count < 1 || piece.second < 0)), piece,
              "had its " + state + " applied " + std::to_string(count) + " times");
    }
    if (shaken) continue;
    const auto heard = evidence.told.find(piece);
    require(heard != evidence.told.end(), piece, "was never submitted");
    if (heard == evidence.told.end()) continue;
    const Told& told = heard->second;
    require(told.name.value_or(found.name) == found.name, piece, "is not the one that was acknowledged");
    require(told.result.value_or(found.result) == found.result, piece,
            "has another result than its client got");
  }
  return faults;
}

}  // namespace chaos
