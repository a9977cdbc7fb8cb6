#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

#include <fmt/core.h>

#include <weir/weir.hpp>

#include "bench/workload.hpp"

namespace weir::bench {
namespace {

void write_file(const std::string& path, std::string_view text) { std::ofstream{path} << text; }

/// The time covers what `weir run` does: reading the file, opening the store, and the run.
double seconds_in_weir(const Settings& settings, const std::string& file, std::int64_t tasks) {
  RunStatus status;
  const double elapsed = seconds([&] {
    const Pipeline pipeline = load_pipeline(file);
    Runtime runtime{{.store = settings.store}};
    const RunHandle run = runtime.run(pipeline, {}, {{"SCRATCH", settings.scratch}});
    run.result().get();
    status = run.snapshot();
  });
  check(std::ranges::count(status.tasks, State::completed, &TaskStatus::state) == tasks,
        "a task did not complete");
  return elapsed;
}

/// $WEIR is the command that was built beside this program.
double seconds_in_shell(const Settings& settings, const char* command) {
  ::setenv("SCRATCH", settings.scratch.c_str(), 1);
  ::setenv("WEIR", std::filesystem::read_symlink("/proc/self/exe").replace_filename("weir").c_str(), 1);
  ::setenv("WEIR_STORE", settings.store.c_str(), 1);
  return seconds([&] { check(std::system(command) == 0, fmt::format("{} failed", command)); });
}

/// Weir's speed between two commands, and a shell pipe's. The reader leaves the number of bytes in "count".
std::vector<Figure> stream_between(const Settings& settings, std::int64_t bytes, const std::string& writer,
                                   const std::string& reader, const std::string& label) {
  const std::string file = settings.scratch + "/stream.yaml";
  write_file(
      file,
      fmt::format(
          "params: {{SCRATCH: .}}\ntasks:\n  write: {{run: '{}'}}\n  read: {{run: '{}', from: write}}\n",
          writer, reader));
  const std::string pipe = writer + " | " + reader;

  const auto speed = [&](double elapsed) {
    std::int64_t count = 0;
    std::ifstream{settings.scratch + "/count"} >> count;
    std::filesystem::remove(settings.scratch + "/count");
    check(count == bytes, fmt::format("{} bytes arrived", count));
    return static_cast<double>(bytes) / 1e6 / elapsed;
  };
  return side_by_side(
      {{"weir" + label, [&] { return speed(seconds_in_weir(settings, file, 2)); }},
       {"a shell pipe" + label, [&] { return speed(seconds_in_shell(settings, pipe.c_str())); }}},
      "MB/s");
}

std::vector<Figure> stream(const Settings& settings) {
  const std::int64_t bytes = settings.n.value_or(1'000'000'000);
  std::vector<Figure> figures = stream_between(settings, bytes, fmt::format("head -c {} /dev/zero", bytes),
                                               R"(wc -c > "$SCRATCH/count")", "");
  // This pair spends next to nothing of its own, so it shows all that the edge costs. As `cat` cannot count,
  // a second `dd` takes its place, with the same size of read.
  const std::vector<Figure> fast = stream_between(
      settings, bytes, fmt::format("dd if=/dev/zero bs=1M count={} iflag=count_bytes status=none", bytes),
      R"(LC_ALL=C dd of=/dev/null bs=128K 2>&1 | tail -n 1 > "$SCRATCH/count")", ", from dd");
  figures.push_back({fast[0].name, fast[0].value / fast[1].value, "of a shell pipe"});
  figures.push_back({fast[1].name, fast[1].value / 1000, "GB/s"});
  figures.push_back({"weir's peak memory", mebibytes("VmHWM:"), "MiB"});
  return figures;
}

std::vector<Figure> tasks(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(1000);
  std::string yaml = "params: {SCRATCH: .}\ntasks:\n";
  std::string targets;
  for (std::int64_t index = 0; index < count; ++index) {
    yaml += fmt::format("  t{}: {{run: 'true'}}\n", index);
    targets += fmt::format(" t{}", index);
  }
  const std::string file = settings.scratch + "/tasks.yaml";
  write_file(file, yaml);
  write_file(
      settings.scratch + "/Makefile",
      fmt::format("SHELL := bash\n.SHELLFLAGS := -e -o pipefail -c\n.PHONY: all{0}\nall:{0}\n{0}:\n\t@true\n",
                  targets));

  return side_by_side(
      {{"weir", [&] { return seconds_in_weir(settings, file, count); }},
       {"make -j2", [&] { return seconds_in_shell(settings, R"(make -s -j2 -C "$SCRATCH")"); }}},
      "s", 3);
}

std::vector<Figure> command_put(const Settings& settings) {
  const Count count = settings.n.value_or(200'000);
  const std::string queue = fresh_name("put");
  const std::string command =
      fmt::format(R"(seq -f %0100.0f {} | "$WEIR" queue put {} > /dev/null)", count, queue);
  const double elapsed = seconds_in_shell(settings, command.c_str());
  const Client client{{.store = settings.store}};
  check(std::cmp_equal(client.queue(queue).stats().get().ready, count), "messages are missing");
  return {{"weir", static_cast<double>(count) / elapsed, "lines/s"}};
}

/// `command` reads the numbers up to N, and has bash echo each, two at a time.
Workload per_line(const std::string& name, const std::string& command) {
  return [=](const Settings& settings) -> std::vector<Figure> {
    const Count count = settings.n.value_or(2000);
    write_file(settings.scratch + "/each.yaml", R"(tasks:
  read: {run: 'cat "$SCRATCH/lines"'}
  echo: {each: 'echo "$1"', from: read, workers: 2}
)");
    seconds_in_shell(settings, fmt::format(R"(seq {} > "$SCRATCH/lines")", count).c_str());
    const double elapsed = seconds_in_shell(
        settings, fmt::format(R"(cd "$SCRATCH" && ({}) < lines > echoed 2> errors)", command).c_str());
    seconds_in_shell(settings, R"(sort -n "$SCRATCH/echoed" | cmp - "$SCRATCH/lines")");
    return {{name, static_cast<double>(count) / elapsed, "commands/s"}};
  };
}

std::vector<Figure> command_start(const Settings& settings) {
  const Count count = settings.n.value_or(100);
  const auto each_time = [&](std::string_view words) {
    const std::string loop =
        fmt::format(R"(for i in $(seq {}); do "$WEIR" {} > /dev/null || exit; done)", count, words);
    return 1000 * seconds_in_shell(settings, loop.c_str()) / static_cast<double>(count);
  };
  seconds_in_shell(settings, R"(echo 1 | "$WEIR" queue put start > /dev/null)");
  return {{"weir queue stats", each_time("queue stats start"), "ms"},
          {"weir --version", each_time("--version"), "ms"}};
}

const Registration commands{
    {"stream", "N bytes (1 GB) between two commands, beside a shell pipe", stream},
    {"tasks", "N (1,000) trivial commands, beside make -j2", tasks},
    {"command-put", "weir queue put, with N lines (200,000) of 100 bytes", command_put},
    {"command-each", "weir run, with an each task over N lines (2,000)",
     per_line("weir", R"("$WEIR" run each.yaml)")},
    {"command-work", "the same through weir queue put and work",
     per_line(
         "weir",
         R"("$WEIR" queue put each >&2 && "$WEIR" queue work each --each 'echo "$1"' --workers 2 --drain)")},
    {"xargs", "the same through xargs -P 2", per_line("xargs", R"(xargs -P 2 -n 1 bash -c 'echo "$1"' -)")},
    {"command-start", "from start to exit of a verb that reads the store, N times (100)", command_start}};

}  // namespace
}  // namespace weir::bench
