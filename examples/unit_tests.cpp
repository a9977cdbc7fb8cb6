// Tests of a flow and of a controller, with weir::testing. `expect` stands for your framework's assertion.

#include <iostream>
#include <set>
#include <source_location>

#include <weir/testing.hpp>

using namespace std::chrono_literals;

static void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) throw std::logic_error{"the expectation on line " + std::to_string(where.line()) + " failed"};
}

// What is tested.

const weir::Channel<bool> approvals{"approvals"};
const weir::StepName<int> ship{"ship"};

static weir::Flow<int, std::string> make_checkout(std::set<std::string>& charges) {
  weir::Flow<int, std::string> checkout{"checkout"};
  checkout.start_step("charge").execute([&charges](weir::Context& context, int cents) {
    charges.insert(context.idempotency_key());
    return weir::go_to(ship, cents);
  });
  checkout.step<int>("ship")
      .wait_for([](weir::Context&) { return weir::any_of(approvals.one(), weir::timer(30 * 24h)); })
      .execute([](weir::Context& context) {
        return weir::complete(context.timer_fired() ? "lapsed" : "shipped");
      });
  return checkout;
}

struct RetryOnce : weir::DefaultPipelineController {
  weir::PipelineActions on_task_failed(const weir::PipelineView& view, const weir::TaskId& task,
                                       const weir::Failure& error) override {
    if (view.attempt(task) == 1) return {weir::RestartTask{task, 5s}};
    return DefaultPipelineController::on_task_failed(view, task, error);
  }
};

// The tests.

static void an_order_lapses_after_30_days() {
  std::set<std::string> charges;
  const auto checkout = make_checkout(charges);

  weir::testing::Runtime runtime;
  runtime.host(checkout);
  const auto order = runtime.flow(checkout, "order-7");
  order.start(1200).get();

  runtime.advance(29 * 24h);
  expect(order.status().get().state == weir::FlowState::running);
  expect(runtime.wait(order.result()) == "lapsed");
}

static void no_crash_charges_twice() {
  weir::testing::crash_at_each_commit([](const weir::testing::World& world, weir::testing::CrashPoint) {
    std::set<std::string> charges;  // The bank outlives the crash.
    const auto checkout = make_checkout(charges);

    world.run([&](weir::testing::Runtime& runtime) {
      runtime.host(checkout);
      const auto order = runtime.flow(checkout, "order-7");
      order.start(1200).get();
      order.publish(approvals, true, {.request_id = "approval"}).get();
      const std::string result = runtime.wait(order.result());
      expect(result == "shipped");
    });
    expect(charges.size() == 1);
  });
}

static void an_approval_ships() {
  std::set<std::string> charges;
  const auto checkout = make_checkout(charges);

  weir::testing::Runtime runtime;
  const auto tried = try_step(runtime, checkout, ship, 1200, weir::InitialState{}.publish(approvals, true));
  expect(tried.output<std::string>() == "shipped");
}

static void a_task_is_retried_once() {
  weir::Pipeline pipeline{"upload"};
  pipeline.task("send", [] {});
  pipeline.controller([] { return std::make_unique<RetryOnce>(); });

  weir::testing::ControllerTrial trial{pipeline};
  expect(trial.play("begin") == "start send#1");
  expect(trial.play("fail send").empty());
  expect(trial.play("wait 5") == "start send#2");
  expect(trial.play("complete send") == "completed");

  const std::optional<weir::testing::Finding> finding = weir::testing::check_controller(pipeline);
  if (finding) std::cerr << to_string(*finding);
  expect(!finding);
}

int main() {
  an_order_lapses_after_30_days();
  no_crash_charges_twice();
  an_approval_ships();
  a_task_is_retried_once();
}
