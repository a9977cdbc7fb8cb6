#include "test/tasks/commands.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <fmt/core.h>

namespace weir::test {

Retry attempts(int count) { return {.attempts = count, .delay = {}}; }

tasks::CommandTask nesting(tasks::CommandTask task, Tasks inner, PipelineOptions options) {
  task.kind = tasks::CommandKind::pipeline;
  task.child = std::make_shared<tasks::CommandPipeline>("child", std::move(options), std::move(inner));
  return task;
}

std::string await(std::string_view file) {
  return fmt::format("until [ -e {} ]; do sleep 0.01; done; ", file);
}

Lines sorted_lines(std::string_view text) {
  Lines lines;
  std::istringstream stream{std::string{text}};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  std::sort(lines.begin(), lines.end());
  return lines;
}

std::string numbers(int count) {
  std::string text;
  for (int number = 1; number <= count; ++number) text += std::to_string(number) + '\n';
  return text;
}

Commands::Commands()
    : output_{::open((dir / "stdout").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "make the output"} {
  give_input("");
  streams.output = output_.get();
  streams.on_error_line = [this](const TaskId& task, std::string_view line) {
    const std::lock_guard lock{mutex_};
    error_lines_.push_back(fmt::format("{}: {}", task, line));
  };
}

Pipeline Commands::pipeline(Tasks tasks) const {
  for (tasks::CommandTask& task : tasks) task.dir = task.dir.empty() ? dir.path().string() : dir / task.dir;
  return tasks::make_pipeline({"commands", options, std::move(tasks)}, streams);
}

RunHandle Commands::start(Tasks tasks, Params params) {
  return runtime.run(pipeline(std::move(tasks)), "run-1", std::move(params));
}

Outcome Commands::run(Tasks tasks, Params params) {
  return start(std::move(tasks), std::move(params)).result().get();
}

std::string Commands::output_of(Tasks tasks, Params params) {
  const Outcome outcome = run(std::move(tasks), std::move(params));
  BOOST_TEST_REQUIRE(outcome.completed(),
                     (outcome.failures.empty() ? "cancelled" : to_string(outcome.failures[0])));
  return output();
}

Failure Commands::failure_of(Tasks tasks) {
  const Outcome outcome = run(std::move(tasks));
  BOOST_TEST_REQUIRE(to_string(outcome.state) == "failed");
  BOOST_TEST(outcome.failures.size() == 1U);
  return outcome.failures.at(0);
}

void Commands::cancel(const RunHandle& run) {
  BOOST_TEST(run.cancel().get());
  BOOST_TEST_REQUIRE(to_string(run.result().get().state) == "cancelled");
}

Lines Commands::error_lines() const {
  const std::lock_guard lock{mutex_};
  return error_lines_;
}

bool Commands::appears(std::string_view file) const {
  return eventually([&] { return dir.read(file).ends_with('\n'); });
}

bool Commands::dies(std::string_view pid_file) const {
  const std::string path = fmt::format("/proc/{}/stat", std::stoi(dir.read(pid_file)));
  return eventually([&] {
    std::string stat;
    return !std::getline(std::ifstream{path}, stat) || stat.contains(") Z ");
  });
}

TaskStatus Commands::status(std::string_view task) const { return runtime.status("run-1").get().task(task); }

void Commands::give_input(std::string_view bytes) {
  input_ = {::open(dir.write("stdin", bytes).c_str(), O_RDONLY | O_CLOEXEC), "open the input"};
  streams.input = input_.get();
}

tasks::Descriptor Commands::pipe_input() {
  tasks::Pipe pipe = tasks::Pipe::open();
  input_ = std::move(pipe.reader);
  streams.input = input_.get();
  return std::move(pipe.writer);
}

tasks::Descriptor Commands::pipe_output() {
  tasks::Pipe pipe = tasks::Pipe::open();
  output_ = std::move(pipe.writer);
  streams.output = output_.get();
  return std::move(pipe.reader);
}

}  // namespace weir::test
