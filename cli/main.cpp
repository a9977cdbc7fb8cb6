#include <clocale>

#include <fmt/core.h>

#include <weir/pipeline_file.hpp>

#include "cli/commands.hpp"
#include "cli/text.hpp"

int main(int count, char** words) {
  using namespace weir::cli;
  std::setlocale(LC_CTYPE, "C.UTF-8");  // For wcwidth.
  try {
    return run_command_line(count, words, [](const Verb& weir) {
      add_pipeline_verbs(weir);
      add_flow_verbs(weir);
      add_queue_verbs(weir);
      add_log_verbs(weir);
      add_processor_verbs(weir);
      add_job_verbs(weir);
      add_cluster_verbs(weir);
    });
  } catch (const weir::FileError& error) {
    fmt::print(stderr, "{}\n", printable(error.what()));
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return exit_code::refused;
}
