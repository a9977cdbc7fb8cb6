#include "actors/pipeline/host.hpp"

#include <algorithm>
#include <bitset>
#include <deque>

#include <fmt/core.h>

#include "actors/node.hpp"
#include "actors/pipeline/remote/candidates.hpp"
#include "actors/pipeline/remote/reception.hpp"
#include "actors/pipeline/run.hpp"

namespace weir {
namespace host_actor {
namespace {

/// Offers wake a host at once. Nothing announces an owner's death, so for that it looks this often.
constexpr Duration look_interval = std::chrono::seconds{1};

Future<Found> find_runs(std::shared_ptr<Node> node, std::string pipeline, Found found) {
  try {
    found.runs =
        co_await node->services()->store->take(RunLayout::scope_at(found.scope), RunLayout::unowned(pipeline),
                                               found.asked_for, node->lease_period());
    if (!found.runs.empty()) found.nodes = co_await remote::live_nodes(*node);
  } catch (const Error& error) {
    node->services()->log(LogLevel::debug,
                          fmt::format(R"(looking for runs of "{}": {})", pipeline, error.what()));
  }
  co_return found;
}

class PipelineHost final : public Actor<HostMessage> {
 public:
  PipelineHost(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan)
      : node_{std::move(node)}, plan_{std::move(plan)} {}

 private:
  void start() override {
    for (std::size_t scope = 0; scope < RunLayout::scope_count; ++scope) {
      watches_.push_back(services().store->watch(RunLayout::scope_at(scope), RunLayout::offers(pipeline()),
                                                 self().sender(Look{scope})));
    }
    reception_.emplace(node_, plan_, [self = self()](std::string id) { self.send(Passed{std::move(id)}); });
    handle(Tick{});
  }

  void receive(Message& message) override {
    if (std::holds_alternative<Retire>(message)) return quit();
    std::visit([this](auto& alternative) { handle(alternative); }, message);
    look();
  }

  void crashed(std::exception_ptr error) override {
    services().log(LogLevel::error, fmt::format(R"(pipeline "{}" is no longer hosted: {})", pipeline(),
                                                Failure::from(std::move(error)).message));
  }

  void handle(Retire /*retire*/) {}
  void handle(Look look) { unseen_.set(look.scope); }
  void handle(RunLeft /*left*/) { ++room_; }

  void handle(Tick /*tick*/) {
    unseen_.set();
    reception_->forget_dealt();
    tick_ = services().clock->poll(look_interval, self().sender(Tick{}));
  }

  void handle(const Found& found) {
    looking_.reset(found.scope);
    room_ += found.asked_for;
    if (found.runs.size() == found.asked_for) unseen_.set(found.scope);
    if (!found.runs.empty()) {
      for (const std::string& id :
           reception_->deal(RunLayout::scope_at(found.scope), found.runs, found.nodes)) {
        if (!take_up(id)) offer_again(*std::ranges::find(found.runs, id, &store::Member::name));
      }
    }
    take_up_passed();
  }

  void handle(Passed& passed) {
    passed_.push_back(std::move(passed.id));
    take_up_passed();
  }

  /// Looks that are under way may hold all the room. A run for which they leave none is soon offered again.
  void take_up_passed() {
    for (; !passed_.empty() && room_ > 0; passed_.pop_front()) take_up(passed_.front());
    if (looking_.none()) passed_.clear();
  }

  /// Scopes take turns, and share the room, so that none starves.
  void look() {
    for (std::size_t step = 0; step < RunLayout::scope_count && room_ > 0; ++step) {
      const std::size_t scope = next_scope_ = (next_scope_ + 1) % RunLayout::scope_count;
      if (!unseen_[scope] || looking_[scope]) continue;
      const std::size_t wanted = std::min(room_, limits::hosted_runs / RunLayout::scope_count);
      unseen_.reset(scope);
      looking_.set(scope);
      room_ -= wanted;
      find_runs(node_, pipeline(), {scope, wanted}).then([self = self()](Found found) {
        self.send(std::move(found));
      });
    }
  }

  /// False if the node has the run already, or takes no more.
  bool take_up(const std::string& id) {
    const std::shared_ptr<Run> run = node_->run_hosted(plan_, id);
    if (!run) return false;
    --room_;
    run->result().on_ready([self = self(), log = services().log](const Future<Outcome>& result) {
      self.send(RunLeft{});
      try {
        result.get();
      } catch (const Error& error) {
        const bool expected = dynamic_cast<const Conflict*>(&error) != nullptr ||
                              dynamic_cast<const ShutDown*>(&error) != nullptr;
        log(expected ? LogLevel::debug : LogLevel::warning, error.what());
      }
    });
    return true;
  }

  /// Finding a run hides it from all hosts for a lease period. One that is restarted as soon as its end is
  /// stored can be found before this node has let go of it.
  void offer_again(const store::Member& found) const {
    const RunLayout layout{found.name};
    const store::Commit commit{
        .scope = layout.scope(),
        .guards = {store::ScoreIs{RunLayout::unowned(pipeline()), found.name, found.score}},
        .writes = layout.offer(pipeline())};
    const auto offer = [to = services().store, commit] { to->commit(commit); };
    const std::shared_ptr<Run> run = node_->find(found.name);
    if (!run) return offer();
    run->let_go().on_ready([offer](const Future<void>& /*done*/) { offer(); });
  }

  const Services& services() const { return *node_->services(); }
  const std::string& pipeline() const { return plan_->graph.name; }

  const std::shared_ptr<Node> node_;
  const std::shared_ptr<const Plan> plan_;
  std::vector<store::Watch> watches_;
  std::optional<remote::Reception> reception_;
  std::deque<std::string> passed_;
  Timer tick_;
  std::bitset<RunLayout::scope_count> unseen_;
  std::bitset<RunLayout::scope_count> looking_;
  std::size_t next_scope_ = 0;
  std::size_t room_ = limits::hosted_runs;
};

}  // namespace
}  // namespace host_actor

Address<HostMessage> spawn_host(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan) {
  ActorSystem& actors = node->actors();
  return actors.spawn<host_actor::PipelineHost>(std::move(node), std::move(plan));
}

}  // namespace weir
