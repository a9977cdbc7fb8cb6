#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/lease.hpp"
#include "actors/pipeline/crew.hpp"
#include "actors/pipeline/remote/news.hpp"
#include "controllers/pipeline/placement.hpp"

namespace weir::remote {

class Line;

/// Carries out a run's committed effects: each region's with this node's Crew, or over a line to the node
/// that is chosen for it. Either way every attempt is answered with its start and its end. It belongs to the
/// manager.
class Deployment {
 public:
  struct Setup {
    std::shared_ptr<const Tenure> tenure;
    LeaseTerms lease;
    /// Whether regions go to other nodes for their load, and not only for their labels.
    bool spreads = false;
    /// These two lead to the manager, from any thread.
    std::function<void(RunInput)> report;
    std::function<void(News)> tell;
    std::function<std::string(std::size_t)> saved_policy;
  };

  explicit Deployment(Setup setup);
  ~Deployment() { hang_up(); }

  // As in Crew.
  void carry_out(std::vector<RunEffect> effects);
  void suspend(SuspendAttempt suspend);
  void attempt_ended(std::size_t task);
  bool idle() const { return crew_.idle() && attempts_.empty(); }

  /// Passes the command on if the task is on another node, and otherwise gives its gate, if it has one.
  std::shared_ptr<CallGate> route(std::size_t task, BreakerCommand command);
  void hear(News news);
  /// Ends every line.
  void hang_up();

 private:
  /// A region that this node's crew does not run.
  struct Away {
    enum class Stage { unplaced, sent, lost };
    Stage stage = Stage::unplaced;
    /// The line to the node that was chosen, if one was.
    std::string line = {};
    /// The effects so far, while it is unplaced.
    std::vector<RunEffect> held = {};
    std::string waiting = {};
    std::string restart_forbidden = {};
  };
  struct Link {
    std::shared_ptr<Line> line;
    Candidate node;
    /// Nothing is entrusted to a node before this, so one that does not answer costs only time.
    bool answered = false;
  };
  /// What has been reported of an attempt that is away.
  enum class Reported { nothing, start, end };

  // deployment.cpp: effects and reports.
  std::optional<std::size_t> region_of(const RunEffect& effect) const;
  void open(std::size_t region, std::vector<RunEffect>& local);
  void forward(Away& away, RunEffect effect);
  void dispatch(std::size_t region, Away& away);
  void accept(const Link& link, messages::Signal& signal);
  void cut_off(std::size_t task);
  void tell_user(std::size_t region, std::string_view what) const;
  void flush() const;

  // deployment_nodes.cpp: choosing nodes, and losing them.
  void look_for_nodes();
  void handle(LookForNodes look);
  void handle(const NodesRead& read);
  std::vector<Candidate> trusted(const std::vector<NodeStatus>& nodes);
  void place(std::size_t region, std::vector<Candidate>& nodes);
  const Link& link_to(const Candidate& node);
  void handle(const Heard& heard);
  void handle(const LineBroke& broke);
  void handle(GraceEnded ended);
  void lose(const std::string& line, bool crashed);
  void give_up(std::size_t region);

  const Tenure& tenure() const { return *setup_.tenure; }
  const Graph& graph() const { return tenure().plan->graph; }

  const Setup setup_;
  Crew crew_;
  /// The open regions of a run that spreads, on this node and on others.
  std::set<std::size_t> here_;
  std::map<std::size_t, Away> away_;
  std::map<std::size_t, Reported> attempts_;
  /// By the line's id.
  std::map<std::string, Link> links_;
  Shunned shunned_;
  bool reading_nodes_ = false;
  bool suspended_ = false;
  Timer next_look_;
  Timer grace_;
};

}  // namespace weir::remote
