#include "actors/pipeline/remote/outpost.hpp"

#include <fmt/core.h>

#include "actors/node.hpp"
#include "actors/pipeline/crew.hpp"
#include "actors/pipeline/remote/line.hpp"
#include "actors/pipeline/remote/signals.hpp"

namespace weir::remote {
namespace outpost {
namespace {

constexpr Duration figures_interval = std::chrono::seconds{1};

struct Begin {};
struct Broken {
  std::string why;
};
struct Look {};
struct ProgressMade {};
struct Finished {};

using Message =
    std::variant<Begin, StopHandler, std::vector<Signal>, Broken, Look, RunInput, ProgressMade, Finished>;

class Outpost final : public Actor<Message> {
 public:
  Outpost(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan, LineTerms terms, Promise<void> ended)
      : node_{std::move(node)}, plan_{std::move(plan)}, terms_{std::move(terms)}, ended_{std::move(ended)} {}

  ~Outpost() override {
    if (line_) line_->drop();
  }

 private:
  enum class Stage { serving, draining, stopping, leaving };

  void receive(Message& message) override {
    std::visit([this](auto& alternative) { handle(alternative); }, message);
  }

  void caught_up() override {
    if (stage_ != Stage::serving && stage_ != Stage::leaving && live_.empty()) return leave();
    if (line_) line_->flush();
  }

  void crashed(std::exception_ptr error) override {
    if (crew_) crew_->suspend({StopReason::lease_lost});
    complain(Failure::from(std::move(error)).message);
  }

  void handle(Begin /*begin*/) {
    line_ = std::make_shared<Line>(
        node_->services(), terms_,
        Line::Ear{[self = self()](std::vector<Signal> signals) { self.send(std::move(signals)); },
                  [self = self()](std::string why) { self.send(Broken{std::move(why)}); }});
    line_->accept();
    handle(Look{});
  }

  void handle(Look /*look*/) {
    for (const std::size_t task : live_) send_figures(task);
    look_ = services().clock->after(figures_interval, self().sender(Look{}));
  }

  void handle(Finished /*finished*/) { quit(); }

  void handle(const Broken& broken) {
    if (stage_ < Stage::stopping && !live_.empty()) complain(broken.why);
    handle(StopHandler{StopReason::lease_lost});
    // Nobody is known to be listening, so a farewell is not waited for.
    broken_ = true;
    if (stage_ == Stage::leaving) quit();
  }

  void handle(StopHandler how) {
    stage_ = std::max(stage_, how.reason == StopReason::none ? Stage::draining : Stage::stopping);
    if (crew_ && how.reason != StopReason::none) crew_->suspend({how.reason, how.grace});
  }

  void handle(std::vector<Signal>& signals) {
    if (stage_ >= Stage::stopping) return;
    std::vector<RunEffect> effects;
    for (Signal& signal : signals) {
      if (signal.has_briefing()) {
        brief(signal.briefing());
      } else if (std::optional<RunEffect> effect = order_in(signal, plan_->graph)) {
        effects.push_back(prepared(std::move(*effect)));
      } else {
        crew_.value().carry_out(std::exchange(effects, {}));
        obey(signal);
      }
    }
    if (crew_) crew_->carry_out(std::move(effects));
  }

  void brief(const Signal::Briefing& briefing) {
    const auto listeners = std::make_shared<Listeners>(node_->services());
    // Workers are announced only to a run that has a listener, and the owner's may.
    listeners->add([](const Notice& /*notice*/) {});
    const auto tenure = std::make_shared<const Tenure>(
        Tenure{node_, node_->services(), plan_, terms_.layout.run.id(), briefing.round(),
               params_of(briefing.setup()), line_->clock(), board_, listeners,
               progress_ = std::make_shared<Progress>(self().sender(ProgressMade{})),
               TraceContext::from_text(briefing.trace())});
    crew_.emplace(
        tenure, [self = self()](RunInput input) { self.send(std::move(input)); },
        [this](std::size_t task) { return policies_[task]; });
  }

  RunEffect prepared(RunEffect effect) {
    const auto* const start = std::get_if<StartAttempt>(&effect);
    if (start != nullptr && stage_ < Stage::stopping) live_.insert(start->task);
    if (auto* const open = std::get_if<OpenRegion>(&effect))
      open->checkpoints = std::exchange(checkpoints_, {});
    return effect;
  }

  void obey(Signal& signal) {
    const std::size_t task = signal.subject();
    switch (signal.kind_case()) {
      case Signal::kCheckpoint:
        checkpoints_[task] = std::move(*signal.mutable_checkpoint());
        return;
      case Signal::kPolicy:
        policies_[task] = signal.policy();
        return crew_->forget_policy(task);
      case Signal::kBreakerCommand:
        return command(crew_->gate(task), static_cast<BreakerCommand>(signal.breaker_command()));
      case Signal::kSuspendWithinSeconds:
        return handle(StopHandler{StopReason::shutdown, Duration{signal.suspend_within_seconds()}});
      default:
        return;
    }
  }

  void command(std::shared_ptr<CallGate> gate, BreakerCommand command) const {
    if (!gate) return;
    services().callbacks.run([gate = std::move(gate), command, log = services().log] {
      try {
        gate->command(command);
      } catch (...) {
        log(LogLevel::warning, "a policy threw: " + Failure::from(std::current_exception()).message);
      }
    });
  }

  void handle(const RunInput& input) {
    if (const auto* const ended = std::get_if<AttemptEnded>(&input)) {
      crew_->attempt_ended(ended->task);
      live_.erase(ended->task);
      handle(ProgressMade{});
      send_figures(ended->task);
      // What was stopped here, and not by the owner, is cut off: it has neither failed nor been cancelled.
      if (stage_ >= Stage::stopping && ended->state != State::completed) return;
    }
    send(report_signal(input, plan_->graph));
  }

  void handle(ProgressMade /*made*/) {
    Progress::Latest latest = progress_->take();
    for (auto& [source, checkpoint] : latest.checkpoints)
      send(checkpoint_signal(source, std::move(checkpoint)));
    for (auto& [task, saved] : latest.policies) send(policy_signal(task, std::move(saved)));
    for (auto& [task, reason] : latest.bans) {
      Signal signal = signal_about(task);
      signal.set_ban(std::move(reason));
      send(std::move(signal));
    }
  }

  void send_figures(std::size_t task) {
    Signal signal = figures_signal(task, board_->metrics(task));
    const std::string bytes = signal.SerializeAsString();
    if (std::exchange(figures_sent_[task], bytes) != bytes) send(std::move(signal));
  }

  void send(Signal signal) { line_->send(std::move(signal)); }

  void leave() {
    stage_ = Stage::leaving;
    if (!line_) return quit();
    line_->leave().on_ready([self = self()](const Future<void>& /*sent*/) { self.send(Finished{}); });
    if (broken_) quit();
  }

  void complain(std::string_view why) const {
    services().log(LogLevel::warning,
                   fmt::format(R"(this node's tasks of run "{}" stop: {})", terms_.layout.run.id(), why));
  }

  const Services& services() const { return *node_->services(); }

  const std::shared_ptr<Node> node_;
  const std::shared_ptr<const Plan> plan_;
  const LineTerms terms_;
  /// Dropping it ends the duty.
  const Promise<void> ended_;
  const std::shared_ptr<RunBoard> board_ = std::make_shared<RunBoard>(plan_, terms_.layout.run.id());
  Stage stage_ = Stage::serving;

  std::shared_ptr<Line> line_;
  bool broken_ = false;
  Timer look_;

  std::shared_ptr<Progress> progress_;
  std::optional<Crew> crew_;
  std::set<std::size_t> live_;
  /// For the next region that is opened.
  std::unordered_map<std::size_t, messages::Checkpoint> checkpoints_;
  std::unordered_map<std::size_t, std::string> policies_;
  std::unordered_map<std::size_t, std::string> figures_sent_;
};

class OutpostDuty final : public Duty {
 public:
  OutpostDuty(Address<Message> actor, Future<void> ended)
      : actor_{std::move(actor)}, ended_{std::move(ended)} {}

  Future<void> begin() override {
    actor_.send(Begin{});
    return ended_;
  }
  void stop(StopHandler how) override { actor_.send(how); }

 private:
  const Address<Message> actor_;
  const Future<void> ended_;
};

}  // namespace
}  // namespace outpost

void open_outpost(const std::shared_ptr<Node>& node, std::shared_ptr<const Plan> plan,
                  const messages::Invitation& invitation) {
  Promise<void> ended;
  const Future<void> end = ended.future();
  node->take_on(std::make_shared<outpost::OutpostDuty>(
      node->actors().spawn<outpost::Outpost>(node, std::move(plan), guests_terms(invitation),
                                             std::move(ended)),
      end));
}

}  // namespace weir::remote
