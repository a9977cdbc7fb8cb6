#include "controllers/pipeline/placement.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace weir {

void Shunned::remove_from(std::vector<Candidate>& candidates, Time now) {
  std::erase_if(until_, [now](const auto& entry) { return entry.second <= now; });
  std::erase_if(candidates, [this](const Candidate& node) { return until_.contains(node.id); });
}

bool has_labels(const Labels& labels, const Labels& wanted) {
  return std::ranges::all_of(wanted,
                             [&](const std::string& label) { return std::ranges::contains(labels, label); });
}

Candidate* choose(std::vector<Candidate>& candidates, const Labels& wanted) {
  Candidate* best = nullptr;
  for (Candidate& candidate : candidates) {
    if (!candidate.same_definition || !has_labels(candidate.labels, wanted)) continue;
    if (best == nullptr || candidate.load < best->load) best = &candidate;
  }
  if (best != nullptr) ++best->load;
  return best;
}

std::string why_unplaced(const std::vector<Candidate>& candidates, const Labels& wanted) {
  const bool only_differs = std::ranges::any_of(
      candidates, [&](const Candidate& candidate) { return has_labels(candidate.labels, wanted); });
  const std::string labels = fmt::format(R"(the label{} "{}")", wanted.size() > 1 ? "s" : "",
                                         fmt::join(wanted.begin(), wanted.end(), R"(" and ")"));
  return only_differs ? fmt::format("the nodes with {} host another definition of the pipeline", labels)
                      : fmt::format("no live node that hosts the pipeline has {}", labels);
}

}  // namespace weir
