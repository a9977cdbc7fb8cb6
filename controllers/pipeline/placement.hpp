#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <weir/labels.hpp>
#include <weir/time.hpp>

namespace weir {

/// A node that could be given a run or a region.
struct Candidate {
  std::string id = {};
  std::string name = {};
  Labels labels = {};
  std::size_t load = 0;
  /// Whether its pipeline is the same as this node's. If not, it takes no region.
  bool same_definition = true;
};

/// The nodes that have just been lost, which the list of nodes may still have.
class Shunned {
 public:
  void add(const Candidate& node, Time now, Duration lease) { until_[node.id] = later(now, lease / 2); }
  void remove_from(std::vector<Candidate>& candidates, Time now);

 private:
  std::map<std::string, Time> until_;
};

/// How long a node has to answer an invitation before the work goes to another.
inline Duration patience_for_invited(Duration lease) { return lease / 5; }

bool has_labels(const Labels& labels, const Labels& wanted);

/// Picks the first of the least loaded that have the labels, and adds one to its load. Null if none has.
Candidate* choose(std::vector<Candidate>& candidates, const Labels& wanted);

/// Why `choose` picks none.
std::string why_unplaced(const std::vector<Candidate>& candidates, const Labels& wanted);

}  // namespace weir
