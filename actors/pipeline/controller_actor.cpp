#include "actors/pipeline/controller_actor.hpp"

#include "actors/node.hpp"
#include "actors/pipeline/call_gate.hpp"
#include "controllers/pipeline/consulting.hpp"

namespace weir {
namespace {

/// All that a call needs, so that a controller that blocks can outlive its actor.
struct ControllerSeat {
  ControllerAnswer consult(const Consultation& consultation) {
    try {
      if (!controller) controller = make();
      if (consultation.gate)
        consultation.gate->command(std::get<BreakerRequested>(consultation.event).command);
      ControllerAnswer answer{{controller->on_event(*consultation.view, consultation.event)}};
      answer.decision.saved = controller->save();
      answer.heartbeat = controller->heartbeat_interval();
      check_heartbeat_interval(answer.heartbeat);
      return answer;
    } catch (...) {
      return {{.error = Failure::from(std::current_exception())}};
    }
  }

  std::unique_ptr<PipelineController> make() const {
    return make_controller(tenure->plan->controller, saved, [run = tenure](const TaskInfo& task) {
      return make_shown_policy(*run, run->plan->graph.index(task.name));
    });
  }

  std::shared_ptr<const Tenure> tenure;
  std::string saved;
  std::function<void(ControllerAnswer)> answer;
  std::unique_ptr<PipelineController> controller = nullptr;
};

thread_local std::stop_token consulting_until;

class PipelineControllerActor final : public Actor<ControllerMessage> {
 public:
  explicit PipelineControllerActor(std::shared_ptr<ControllerSeat> seat) : seat_{std::move(seat)} {}

  ~PipelineControllerActor() override {
    dismissed_.request_stop();
    if (seat_) threads_.run([seat = std::move(seat_)] {});
  }

 private:
  void receive(Message& message) override {
    auto* const consultation = std::get_if<Consultation>(&message);
    if (consultation == nullptr) return quit();
    const bool last = std::holds_alternative<Ended>(consultation->event);
    threads_.run([seat = last ? std::move(seat_) : seat_, consultation = std::move(*consultation), last,
                  token = dismissed_.get_token()] {
      consulting_until = token;
      ControllerAnswer answer = seat->controller || !last ? seat->consult(consultation) : ControllerAnswer{};
      consulting_until = {};
      if (last) seat->controller.reset();
      seat->answer(std::move(answer));
    });
  }

  void crashed(std::exception_ptr error) override { answer_({{.error = Failure::from(std::move(error))}}); }

  std::stop_source dismissed_;
  std::shared_ptr<ControllerSeat> seat_;
  const ThreadPool threads_ = seat_->tenure->services->callbacks;
  const std::function<void(ControllerAnswer)> answer_ = seat_->answer;
};

}  // namespace

std::stop_token consultation_token() { return consulting_until; }

Address<ControllerMessage> spawn_controller(std::shared_ptr<const Tenure> tenure, std::string saved,
                                            std::function<void(ControllerAnswer)> answer) {
  ActorSystem& actors = tenure->node->actors();
  return actors.spawn<PipelineControllerActor>(std::make_shared<ControllerSeat>(
      ControllerSeat{std::move(tenure), std::move(saved), std::move(answer)}));
}

}  // namespace weir
