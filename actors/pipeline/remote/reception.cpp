#include "actors/pipeline/remote/reception.hpp"

#include <fmt/core.h>

#include "actors/job/away/guest.hpp"
#include "actors/node.hpp"
#include "actors/pipeline/remote/candidates.hpp"
#include "actors/pipeline/remote/log_tail.hpp"
#include "actors/pipeline/remote/outpost.hpp"
#include "persistence/pipeline/line_layout.hpp"
#include "persistence/request.hpp"

namespace weir::remote {

Reception::Reception(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan,
                     std::function<void(std::string)> on_run)
    : node_{std::move(node)}, plan_{std::move(plan)} {
  const auto complain = [log = node_->services()->log, plan = plan_](const Error& error) {
    log(dynamic_cast<const ShutDown*>(&error) != nullptr ? LogLevel::debug : LogLevel::warning,
        fmt::format(R"(the invitations of pipeline "{}": {})", plan->graph.name, error.what()));
  };
  auto answer = [node = node_, plan = plan_, on_run = std::move(on_run),
                 complain](const std::vector<store::LogEntry>& entries) {
    for (const store::LogEntry& entry : entries) {
      try {
        const auto invitation = Codec<messages::Invitation>::decode(entry.value);
        if (invitation.host() != node->id()) continue;
        if (invitation.line().empty()) {
          on_run(invitation.run());
        } else if (plan->job) {
          job::lend_thread(node, plan, invitation);
        } else {
          open_outpost(node, plan, invitation);
        }
      } catch (const Error& error) {
        complain(error);
      }
    }
  };
  const InvitationLayout layout{plan_->graph.name};
  invitations_ = tail(node_->services()->store, layout.scope, layout.log, std::move(answer), complain);
}

std::vector<std::string> Reception::deal(const store::Scope& scope, const std::vector<store::Member>& runs,
                                         const std::vector<NodeStatus>& nodes) {
  const std::string& pipeline = plan_->graph.name;
  std::vector<Candidate> hosts = candidates(*node_, plan_->graph, nodes, Share::runs);
  for (Candidate& host : hosts) host.load = std::max(host.load, dealt_up_to_[host.id]);

  std::vector<std::string> kept;
  for (const store::Member& run : runs) {
    const Candidate& host = *choose(hosts, {});
    if (host.id == node_->id()) {
      kept.push_back(run.name);
      continue;
    }
    dealt_up_to_[host.id] = host.load;
    // If that host does not take the run, any may soon.
    const std::string index = RunLayout::unowned(pipeline);
    store::Store& store = *node_->services()->store;
    store.commit(
        {.scope = scope,
         .guards = {store::ScoreIs{index, run.name, run.score}},
         .writes = {store::SetScore{index, run.name,
                                    store::to_millis(patience_for_invited(node_->lease_period())), true}}});
    messages::Invitation invitation;
    invitation.set_host(host.id);
    invitation.set_run(run.name);
    store.commit(InvitationLayout{pipeline}.commit(invitation));
  }
  return kept;
}

}  // namespace weir::remote
