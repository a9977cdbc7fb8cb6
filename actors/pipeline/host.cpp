#include "actors/pipeline/host.hpp"

#include <bitset>

#include <fmt/core.h>

#include "actors/node.hpp"
#include "actors/pipeline/run.hpp"

namespace weir {
namespace host_actor {
namespace {

/// Offers wake a host at once. Nothing announces an owner's death, so for that it looks this often.
constexpr Duration look_interval = std::chrono::seconds{1};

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
    tick_ = services().clock->after(look_interval, self().sender(Tick{}));
  }

  void handle(const Found& found) {
    looking_.reset(found.scope);
    room_ += found.asked_for;
    try {
      const std::vector<store::Member> runs = found.runs.get();
      if (runs.size() == found.asked_for) unseen_.set(found.scope);
      for (const store::Member& run : runs) take_up(run.name);
    } catch (const Error& error) {
      services().log(LogLevel::debug,
                     fmt::format(R"(looking for runs of "{}": {})", pipeline(), error.what()));
    }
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
      services()
          .store
          ->take(RunLayout::scope_at(scope), RunLayout::unowned(pipeline()), wanted, node_->lease_period())
          .on_ready(
              [self = self(), scope, wanted](const auto& runs) { self.send(Found{scope, wanted, runs}); });
    }
  }

  void take_up(const std::string& id) {
    const std::shared_ptr<Run> run = node_->run_hosted(plan_, id);
    if (!run) return;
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
  }

  const Services& services() const { return *node_->services(); }
  const std::string& pipeline() const { return plan_->graph.name; }

  const std::shared_ptr<Node> node_;
  const std::shared_ptr<const Plan> plan_;
  std::vector<store::Watch> watches_;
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
