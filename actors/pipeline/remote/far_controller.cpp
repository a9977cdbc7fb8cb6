// Both ends of a controller that is elsewhere.

#include <mutex>
#include <unordered_map>

#include <weir/remote_controller.hpp>

#include "actors/pipeline/remote/far_view.hpp"
#include "actors/pipeline/remote/signals.hpp"
#include "core/random_id.hpp"

namespace weir {
namespace remote {
namespace {

using messages::ControllerReply;

/// Copies the members of an event or action to their fields of the message, or back. Each kind has few, and
/// those of one name are of one type.
template <class Stored>
struct Packing {
  void text(const std::string& value) const { stored.set_subject(value); }
  void number(const auto& value) const { stored.set_detail(static_cast<int>(value)); }
  void attempt(int value) const { stored.set_attempt(value); }
  void delay(Duration value) const { stored.set_delay_seconds(value.count()); }
  void names(const std::vector<TaskId>& value) const {
    stored.mutable_cut_off()->Assign(value.begin(), value.end());
  }
  void first(const Failure& value) const { *stored.add_failures() = thrown_of(value); }
  void rest(const std::vector<Failure>& value, int /*after*/) const {
    store_failures(value, *stored.mutable_failures());
  }

  Stored& stored;
};

template <class Stored>
struct Unpacking {
  void text(std::string& value) const { value = stored.subject(); }
  template <class T>
  void number(T& value) const {
    value = static_cast<T>(stored.detail());
  }
  void attempt(int& value) const { value = stored.attempt(); }
  void delay(Duration& value) const { value = Duration{stored.delay_seconds()}; }
  void names(std::vector<TaskId>& value) const {
    value.assign(stored.cut_off().begin(), stored.cut_off().end());
  }
  void first(Failure& value) const {
    if (!stored.failures().empty()) value = failure_of(stored.failures(0));
  }
  void rest(std::vector<Failure>& value, int after) const {
    for (int at = after; at < stored.failures_size(); ++at) value.push_back(failure_of(stored.failures(at)));
  }

  const Stored& stored;
};

void copy_members(auto& part, const auto& copy) {
  if constexpr (requires { part.task; }) copy.text(part.task);
  if constexpr (requires { part.node; }) copy.text(part.node);
  if constexpr (requires { part.tag; }) copy.text(part.tag);
  if constexpr (requires { part.reason; }) copy.number(part.reason);
  if constexpr (requires { part.command; }) copy.number(part.command);
  if constexpr (requires { part.workers; }) copy.number(part.workers);
  if constexpr (requires { part.phase; }) copy.number(part.phase);
  if constexpr (requires { part.attempt; }) copy.attempt(part.attempt);
  if constexpr (requires { part.delay; }) copy.delay(part.delay);
  if constexpr (requires { part.cut_off; }) copy.names(part.cut_off);
  if constexpr (requires { part.failure; }) copy.first(part.failure);
  if constexpr (requires { part.cause; }) copy.first(part.cause);
  if constexpr (requires { part.others; }) copy.rest(part.others, 1);
  if constexpr (requires { part.outcome; }) {
    copy.number(part.outcome.state);
    copy.rest(part.outcome.failures, 0);
  }
}

template <class Stored>
void pack_alternative(const auto& variant, Stored& stored) {
  stored.set_kind(static_cast<std::uint32_t>(variant.index()));
  std::visit([&](const auto& part) { copy_members(part, Packing<Stored>{stored}); }, variant);
}

template <class Variant, std::size_t kind = 0, class Stored>
Variant unpack_alternative(const Stored& stored) {
  if constexpr (kind == std::variant_size_v<Variant>) {
    throw DecodeError{"this version does not know that kind of event or action"};
  } else {
    if (stored.kind() != kind) return unpack_alternative<Variant, kind + 1>(stored);
    std::variant_alternative_t<kind, Variant> part;
    copy_members(part, Unpacking<Stored>{stored});
    return part;
  }
}

class FarController final : public PipelineController {
 public:
  explicit FarController(std::function<std::string(std::string)> ask) : ask_{std::move(ask)} {}

  PipelineActions on_event(const PipelineView& view, const PipelineEvent& event) override {
    ControllerQuestion question;
    pack_alternative(event, *question.mutable_event());
    question.set_controller(name_);
    question.set_first(!std::exchange(begun_, true));
    if (question.first()) question.set_saved(saved_);
    describe_view(view, question);
    const auto reply = Codec<ControllerReply>::decode(ask_(question.SerializeAsString()));
    if (reply.has_error()) throw Error{reply.error()};
    saved_ = reply.saved();
    heartbeat_ = Duration{reply.heartbeat_seconds()};
    PipelineActions actions;
    for (const ControllerReply::Action& action : reply.actions())
      actions.push_back(unpack_alternative<PipelineAction>(action));
    return actions;
  }

  Duration heartbeat_interval() const override { return heartbeat_; }
  std::string save() const override { return saved_; }
  void restore(std::string_view saved) override { saved_ = saved; }

 private:
  const std::function<std::string(std::string)> ask_;
  const std::string name_ = random_id();
  bool begun_ = false;
  std::string saved_;
  Duration heartbeat_ = default_heartbeat_interval;
};

class ControllerServer {
 public:
  ControllerServer(ControllerFactory factory, std::shared_ptr<Clock> clock)
      : factory_{std::move(factory)}, clock_{clock ? std::move(clock) : make_system_clock()} {}

  ControllerReply answer(const std::string& question) {
    const auto asked = Codec<ControllerQuestion>::decode(question);
    const auto event = unpack_alternative<PipelineEvent>(asked.event());
    const std::lock_guard lock{mutex_};
    // Out of the map meanwhile, so that one which throws is gone.
    std::unique_ptr<PipelineController> controller =
        asked.first() ? make(asked.saved()) : take(asked.controller());
    ControllerReply reply;
    for (const PipelineAction& action : controller->on_event(FarView{asked}, event))
      pack_alternative(action, *reply.add_actions());
    reply.set_saved(controller->save());
    const Duration heartbeat = controller->heartbeat_interval();
    reply.set_heartbeat_seconds(heartbeat.count());
    if (!std::holds_alternative<Ended>(event))
      live_[asked.controller()] = {std::move(controller), later(clock_->now(), heartbeat + patience)};
    return reply;
  }

 private:
  static constexpr std::chrono::hours patience{1};

  struct Live {
    std::unique_ptr<PipelineController> controller;
    Time forgotten;
  };

  std::unique_ptr<PipelineController> make(const std::string& saved) {
    if (const Time now = clock_->now(); now >= next_sweep_) {
      std::erase_if(live_, [now](const auto& entry) { return entry.second.forgotten <= now; });
      next_sweep_ = now + patience;
    }
    std::unique_ptr<PipelineController> controller = factory_();
    if (!controller) throw Error{"the controller's factory returned null"};
    if (!saved.empty()) controller->restore(saved);
    return controller;
  }

  std::unique_ptr<PipelineController> take(const std::string& name) {
    auto found = live_.extract(name);
    if (!found) throw Error{"the remote end does not have the run's controller; it may have been restarted"};
    return std::move(found.mapped().controller);
  }

  const ControllerFactory factory_;
  const std::shared_ptr<Clock> clock_;
  std::mutex mutex_;
  std::unordered_map<std::string, Live> live_;
  Time next_sweep_ = {};
};

}  // namespace
}  // namespace remote

ControllerFactory remote_controller(std::function<std::string(std::string)> ask) {
  return [ask = std::move(ask)] { return std::make_unique<remote::FarController>(ask); };
}

std::function<std::string(const std::string&)> serve_controller(ControllerFactory factory,
                                                                std::shared_ptr<Clock> clock) {
  return [server = std::make_shared<remote::ControllerServer>(std::move(factory), std::move(clock))](
             const std::string& question) {
    messages::ControllerReply reply;
    try {
      reply = server->answer(question);
    } catch (...) {
      reply.set_error(Failure::from(std::current_exception()).message);
    }
    return reply.SerializeAsString();
  };
}

}  // namespace weir
