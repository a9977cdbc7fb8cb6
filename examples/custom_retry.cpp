// A pipeline controller that retries a task after the wait that a server asked for.

#include <chrono>
#include <iostream>
#include <memory>
#include <stdexcept>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace {

/// What a client library throws for "429 Too Many Requests".
struct Throttled : std::runtime_error {
  explicit Throttled(weir::Duration wait) : std::runtime_error{"too many requests"}, retry_after{wait} {}
  weir::Duration retry_after;
};

struct RetryWhenThrottled : weir::DefaultPipelineController {
  weir::PipelineActions on_task_failed(const weir::PipelineView& view, const weir::TaskId& task,
                                       const weir::Failure& error) override {
    if (error.is<Throttled>() && error.retryable && view.attempt(task) < 5 && !view.winding_down()) {
      return {weir::RestartTask{task, retry_after(error)}};
    }
    return DefaultPipelineController::on_task_failed(view, task, error);
  }

  static weir::Duration retry_after(const weir::Failure& error) {
    try {
      std::rethrow_exception(error.error);
    } catch (const Throttled& throttled) {
      return throttled.retry_after;
    }
  }
};

}  // namespace

int main() {
  weir::Pipeline report{"report"};
  const auto fetch = report.task("fetch", [](weir::TaskContext& context) {
    if (context.attempt() < 3) throw Throttled{20ms};
  });
  report.task("publish", [] { std::cout << "published\n"; }).needs(fetch);
  report.controller([] { return std::make_unique<RetryWhenThrottled>(); });

  weir::Runtime runtime{{.store = ":memory:"}};
  const weir::RunHandle run = runtime.run(report);
  const weir::Outcome outcome = run.result().get();

  const int attempts = run.snapshot().task("fetch").attempts;
  std::cout << to_string(outcome.state) << " after " << attempts << " attempts to fetch\n";
  return outcome.completed() && attempts == 3 ? 0 : 1;
}
