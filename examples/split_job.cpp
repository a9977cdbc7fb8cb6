// Loads three tables at once, and lets a decider choose what follows from how the loads went.

#include <algorithm>
#include <iostream>
#include <span>
#include <string>

#include <weir/weir.hpp>

namespace {

bool load(const std::string& table) { return table != "returns"; }

}  // namespace

int main() {
  weir::Job nightly{"nightly"};
  const auto loads = nightly.split("loads").next("verdict");
  for (const std::string table : {"orders", "stock", "returns"})
    loads.flow("load-" + table).step(table).batchlet("load", {{"table", table}});
  nightly.decision("verdict", "allOk").end_on("OK").next_on("MIXED", "warn").fail_on("*");
  nightly.step("warn").batchlet("weir.command", {{"run", "echo some tables are stale"}});

  nightly.batchlet("load",
                   [](weir::StepContext& step) { return load(step.property("table")) ? "OK" : "BAD"; });
  nightly.decider("allOk", [](weir::JobContext&, std::span<const weir::StepExecution> last) {
    const auto good = std::ranges::count(last, "OK", &weir::StepExecution::exit_status);
    return good == std::ssize(last) ? "OK" : good > 0 ? "MIXED" : "BAD";
  });

  weir::Runtime runtime{{.store = ":memory:"}};
  runtime.run(nightly, "monday").result().get();
  const weir::JobExecution execution = runtime.job("monday").latest().get();

  for (const weir::StepExecution& step : execution.steps)
    std::cout << step.name << ": " << step.exit_status << '\n';
  std::cout << to_string(execution.batch_status) << " with exit status " << execution.exit_status << '\n';
  return execution.exit_status == "MIXED" && execution.steps.size() == 4 ? 0 : 1;
}
