// Imports the IEEE register of MAC addresses in chunks. A first process is killed half of the way through,
// and a second goes on from its last checkpoint. The output has every vendor exactly once.

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>

#include <sys/wait.h>
#include <unistd.h>

#include <weir/weir.hpp>

namespace {

const std::string register_path = "/usr/share/ieee-data/oui.txt";

/// From a line such as "00-22-72   (hex)\t\tAmerican Micro-Fuel Device Corp."
std::optional<std::string> vendor_in(const std::string& line) {
  if (!line.contains("(hex)")) return std::nullopt;
  return line.substr(0, 8) + ' ' + line.substr(line.rfind('\t') + 1);
}

weir::StepMetrics run_import(bool dies) {
  weir::Job import{"import"};
  import.step("vendors").chunk({.reader = {"weir.lineReader", {{"path", "#{jobParameters['input']}"}}},
                                .processor = "vendor",
                                .writer = {"weir.lineWriter", {{"path", "vendors.txt"}}},
                                .item_count = 5000});
  import.processor<std::string>("vendor", [dies](weir::StepContext& step, const std::string& line) {
    if (dies && step.metrics().read == 77'777) std::raise(SIGKILL);
    return vendor_in(line);
  });

  weir::Runtime runtime{{.store = "import.db", .lease = std::chrono::seconds{1}}};
  runtime.run(import, "today", {{"input", register_path}}).result().get();
  return runtime.job("today").latest().get().steps.at(0).metrics;
}

bool output_is_exact() {
  std::ifstream input{register_path};
  std::ifstream output{"vendors.txt"};
  std::string written;
  for (std::string line; std::getline(input, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (const auto vendor = vendor_in(line); vendor && !(std::getline(output, written) && written == *vendor))
      return false;
  }
  return !std::getline(output, written);
}

}  // namespace

int main() {
  for (const char* const file : {"import.db", "import.db-wal", "import.db-shm"})
    std::filesystem::remove(file);
  if (::fork() == 0) ::_exit(run_import(true).read > 0 ? 0 : 1);
  int first = 0;
  ::wait(&first);
  std::cout << "killed with " << std::filesystem::file_size("vendors.txt") << " bytes written\n";

  const weir::StepMetrics metrics = run_import(false);
  std::cout << metrics.written << " vendors in " << metrics.read << " lines\n";
  return WIFSIGNALED(first) && metrics.written > 0 && output_is_exact() ? 0 : 1;
}
