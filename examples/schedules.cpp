// Runs a pipeline on two schedules, and waits for the frequent one to come round.

#include <chrono>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

int main() {
  const weir::Promise<void> ran;
  weir::Pipeline report{"report"};
  report.task("write", [ran] { ran.set_value(); });

  weir::Runtime runtime{{.store = ":memory:"}};
  runtime.host(report);
  runtime.schedule({.name = "nightly", .cron = "30 2 * * mon-fri", .time_zone = "Europe/Berlin"}, report);
  runtime.schedule({.name = "often", .every = 100ms}, report, {{"depth", "shallow"}});
  return ran.future().wait_for(30s) ? 0 : 1;
}
