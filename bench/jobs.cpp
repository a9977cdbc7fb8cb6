#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <weir/weir.hpp>

#include "bench/workload.hpp"

namespace weir::bench {
namespace {

constexpr int lines_per_chunk = 10'000;

/// A file that is written through a stream, and synced through a descriptor.
class SyncedFile {
 public:
  explicit SyncedFile(const std::string& path) : stream{path}, descriptor_{::open(path.c_str(), O_WRONLY)} {}
  ~SyncedFile() { ::close(descriptor_); }
  void sync() { check(stream.flush() && ::fdatasync(descriptor_) == 0, "a file could not be synced"); }

  std::ofstream stream;

 private:
  int descriptor_;
};

/// With `keeps_position` it syncs as often as a job does: the output, and then where it has got to.
void copy_plainly(const std::string& from, const std::string& to, bool keeps_position) {
  std::ifstream input{from};
  SyncedFile output{to};
  SyncedFile position{to + ".position"};
  std::int64_t lines = 0;
  const auto checkpoint = [&] {
    output.sync();
    if (!keeps_position) return;
    position.stream.seekp(0) << lines;
    position.sync();
  };
  for (std::string line; std::getline(input, line);) {
    output.stream << line << '\n';
    if (++lines % lines_per_chunk == 0) checkpoint();
  }
  checkpoint();
}

bool are_same_files(const std::string& one, const std::string& other) {
  std::ifstream first{one};
  std::ifstream second{other};
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes{first}, Bytes{}, Bytes{second}, Bytes{});
}

std::vector<Figure> job_chunks(const Settings& settings) {
  const std::int64_t lines = settings.n.value_or(5'000'000);
  const std::string input = settings.scratch + "/input";
  const std::string output = settings.scratch + "/output";
  SyncedFile file{input};
  for (std::int64_t line = 0; line < lines; ++line)
    file.stream << fmt::format("{},customer-{},{}.99,EUR\n", line, line % 9973, line % 500);
  file.sync();

  Job job{"copy"};
  job.step("lines").chunk({.reader = {"weir.lineReader", {{"path", input}}},
                           .writer = {"weir.lineWriter", {{"path", output}}},
                           .item_count = lines_per_chunk});
  Runtime runtime{{.store = settings.store}};
  const auto rate_of = [&](std::function<void()> copy) {
    return [&, copy = std::move(copy)] {
      std::filesystem::remove(output);
      const double taken = seconds(copy);
      check(are_same_files(input, output), "the copy differs");
      return static_cast<double>(lines) / taken;
    };
  };
  std::vector<Figure> figures = side_by_side(
      {{"weir",
        rate_of([&] { check(runtime.run(job).result().get().completed(), "the job did not complete"); })},
       {"plain loop", rate_of([&] { copy_plainly(input, output, true); })},
       {"plain loop, half the syncs", rate_of([&] { copy_plainly(input, output, false); })}},
      "lines/s");
  figures.push_back({"peak memory", mebibytes("VmHWM:"), "MiB"});
  return figures;
}

double time_split(Runtime& runtime, std::int64_t flows) {
  Job job{"split"};
  const JobElement split = job.split("all").next("count");
  for (std::int64_t flow = 0; flow < flows; ++flow)
    split.flow(fmt::format("f{}", flow)).step(fmt::format("s{}", flow)).batchlet("nothing");
  job.decision("count", "count").end_on(flows).fail_on("*");
  job.batchlet("nothing", [](StepContext& /*context*/) {});
  job.decider("count", [](JobContext& /*context*/, std::span<const StepExecution> last) {
    return std::to_string(last.size());
  });
  return 1000 *
         seconds([&] { check(runtime.run(job).result().get().completed(), "the decider missed a flow"); });
}

std::vector<Figure> job_split(const Settings& settings) {
  const std::int64_t flows = settings.n.value_or(1000);
  const std::int64_t tenth = std::max<std::int64_t>(flows / 10, 1);
  Runtime runtime{{.store = settings.store}};
  return side_by_side({{fmt::format("{} flows", flows), [&] { return time_split(runtime, flows); }},
                       {fmt::format("{} flows", tenth), [&] { return time_split(runtime, tenth); }}},
                      "ms");
}

const Registration batch_jobs{
    {"job-chunks", "a chunk step copies N lines (5,000,000), beside a plain loop", job_chunks},
    {"job-split", "a split of N flows (1,000) and a decider, beside one of a tenth", job_split}};

}  // namespace
}  // namespace weir::bench
