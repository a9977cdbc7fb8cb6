#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "actors/job/partitions.hpp"
#include "actors/lease.hpp"
#include "controllers/pipeline/placement.hpp"
#include "core/pipeline/plan.hpp"

namespace weir {
class Node;
}

namespace weir::job {

class Wire;

/// What the owner of a job's run needs to have partitions run on other nodes.
struct Reach {
  std::shared_ptr<Node> node;
  std::shared_ptr<const Plan> plan;
  LeaseTerms lease;
  /// Whether partitions go to other nodes for their load, and not only for their label.
  bool spreads = false;
};

/// The nodes that may run one step's partitions. Safe on any thread.
class Harbour {
 public:
  /// Throws InvalidArgument for properties of the step that make no sense.
  explicit Harbour(const StepSite& site);

  /// The least loaded. While there is none it waits, until the token is raised.
  std::optional<Candidate> choose(const std::stop_token& stop);
  void avoid(const Candidate& node);

 private:
  void pause(const std::stop_token& stop) const;

  const StepSite& site_;
  bool spreads_;
  Labels labels_;
  std::mutex mutex_;
  std::vector<Candidate> nodes_;
  Shunned shunned_;
};

/// Where one of a step's threads has its partitions run: on itself, or on a thread of another node, for which
/// it then stands in. A partition that loses its node goes on from its last checkpoint on another.
class Berth {
 public:
  Berth(const StepSite& site, Harbour& harbour);
  ~Berth();

  /// As run_partition.
  PartitionReport run(PartitionWork work, const std::function<void(PartitionReport)>& send);

 private:
  /// Nothing if the node is lost. `work` then has the progress that was stored last.
  std::optional<PartitionReport> run_away(PartitionWork& work,
                                          const std::function<void(PartitionReport)>& send);

  const StepSite& site_;
  Harbour& harbour_;
  std::optional<Candidate> node_;
  std::unique_ptr<Wire> wire_;
  std::size_t losses_without_progress_ = 0;
};

/// Runs a partition on this thread, and counts it in the node's load meanwhile.
PartitionReport run_counted(Node& node, const StepSite& site, PartitionWork work,
                            const std::function<void(PartitionReport)>& send);

}  // namespace weir::job
