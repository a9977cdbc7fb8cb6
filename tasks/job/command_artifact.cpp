#include "tasks/job/command_artifact.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <weir/limits.hpp>

#include "tasks/environment.hpp"
#include "tasks/framer.hpp"
#include "tasks/shell.hpp"

namespace weir::tasks {
namespace {

/// Bytes that are not UTF-8 pass as they are, where a JSON library would refuse or drop them.
std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\') quoted += '\\';
    const auto byte = static_cast<unsigned char>(character);
    quoted += byte < ' ' ? fmt::format("\\u{:04x}", byte) : std::string(1, character);
  }
  return quoted + '"';
}

std::string json_object(const Params& values) {
  std::vector<std::string> members;
  for (const auto& [name, value] : values) members.push_back(json_string(name) + ':' + json_string(value));
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

std::string json_statuses(BatchStatus batch, const std::string& exit) {
  return fmt::format(R"("batch_status":"{}","exit_status":{})", to_string(batch), json_string(exit));
}

/// A private folder for the files through which one command is given its input and returns statuses.
class Letterbox {
 public:
  Letterbox() : folder_{std::filesystem::absolute(temporary_folder()) / "weir-XXXXXX"} {
    if (::mkdtemp(folder_.data()) == nullptr) throw_errno("make a temporary folder");
  }
  ~Letterbox() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }
  Letterbox(const Letterbox&) = delete;
  Letterbox& operator=(const Letterbox&) = delete;

  std::string path(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }

  /// A file with this content, open for reading. It has no name, so no crash leaves parameters behind.
  Descriptor input(std::string_view content) const {
    Descriptor file{::open(path("input").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                    "make a temporary file"};
    std::filesystem::remove(path("input"));
    write_all(file.get(), content, StopEvent{{}});
    ::lseek(file.get(), 0, SEEK_SET);
    return file;
  }

  /// Empty if the file is missing.
  std::string status(std::string_view name) const {
    if (!std::filesystem::is_regular_file(path(name))) return {};
    std::ifstream file{path(name), std::ios::binary};
    std::string text(limits::exit_status_size.most + 3, '\0');
    text.resize(static_cast<std::size_t>(file.read(text.data(), std::ssize(text)).gcount()));
    if (text.ends_with('\n')) text.resize(text.size() - (text.ends_with("\r\n") ? 2 : 1));
    limits::exit_status_size.check(text.size(), "what was read of the command's exit status");
    return text;
  }

 private:
  std::string folder_;
};

class CommandArtifact final : public Batchlet, public Decider, public JobListener, public StepListener {
 public:
  /// Without a command, it runs its property "run".
  CommandArtifact(std::string command, std::shared_ptr<const CommandSite> site)
      : command_{std::move(command)}, site_{std::move(site)} {}

  std::string process(StepContext& context) override {
    return run(context.job(),
               {.role = "batchlet", .partition = context.partition(), .on_failure = setter(context)});
  }

  std::string decide(JobContext& context, std::span<const StepExecution> last) override {
    std::vector<std::string> steps;
    for (const StepExecution& step : last)
      steps.push_back(fmt::format(R"({{"name":{},{}}})", json_string(step.name),
                                  json_statuses(step.batch_status, step.exit_status)));
    return run(context, {.role = "decider",
                         .more_input = fmt::format(R"("steps":[{}])", fmt::join(steps, ",")),
                         .on_failure = setter(context)});
  }

  void before_job(JobContext& context) override { listen(context, context, "before-job"); }
  void after_job(JobContext& context) override { listen(context, context, "after-job"); }
  void before_step(StepContext& context) override { listen(context.job(), context, "before-step"); }
  void after_step(StepContext& context) override { listen(context.job(), context, "after-step"); }

 private:
  using Setter = std::function<void(const std::string&)>;

  struct Errand {
    std::string_view role;
    std::optional<std::size_t> partition = {};
    /// Members of the JSON object.
    std::string more_input = {};
    /// Takes the exit status of a command that does not get to return it.
    Setter on_failure = nullptr;
  };

  static Setter setter(const auto& context) {
    return [context](const std::string& status) {
      if (!status.empty()) context.set_exit_status(status);
    };
  }

  void listen(const JobContext& job, const auto& own, std::string_view role) const {
    setter(own)(run(job, {.role = role,
                          .more_input = json_statuses(own.batch_status(), own.exit_status()),
                          .on_failure = setter(own)}));
  }

  std::string run(const JobContext& job, const Errand& errand) const {
    const Letterbox letterbox;
    const Descriptor input = letterbox.input(
        fmt::format("{{\"properties\":{},\"parameters\":{}{}{}}}\n", json_object(job.properties()),
                    json_object(job.params()), errand.more_input.empty() ? "" : ",", errand.more_input));
    Params variables{{"WEIR_RUN", job.run_id()},
                     {"WEIR_ROLE", std::string{errand.role}},
                     {"WEIR_STEP", job.element()},
                     {"WEIR_PARTITION", errand.partition ? std::to_string(*errand.partition) : ""},
                     {"WEIR_EXIT_STATUS", letterbox.path("status")},
                     {"WEIR_JOB_EXIT_STATUS", letterbox.path("job-status")}};
    for (const auto& [name, value] : job.properties()) {
      if (!name.contains('=')) variables["WEIR_PROP_" + name] = value;
    }
    variables.insert(site_->variables.begin(), site_->variables.end());

    try {
      // The hooks that follow a stop must not be stopped by it.
      supervise(job, std::move(variables), input,
                errand.role.starts_with("after-") ? job.interrupt_token() : job.stop_token());
    } catch (...) {
      errand.on_failure(letterbox.status("status"));
      setter(job)(letterbox.status("job-status"));
      throw;
    }
    setter(job)(letterbox.status("job-status"));
    return letterbox.status("status");
  }

  void supervise(const JobContext& job, Params variables, const Descriptor& input,
                 const std::stop_token& stop) const {
    Printer& printer = *site_->output;
    const Printer::Writer writer = printer.new_writer();
    // Steps may run at the same time, so their lines are kept whole.
    Framer framer{Framing::whole_lines,
                  [&](const Chunk& chunk) { printer.print(writer, chunk.bytes(), stop); }};
    const auto finish_printing = [&] {
      framer.flush();
      printer.finish(writer, stop);
    };
    const std::string& label = job.element().empty() ? job.job_name() : job.element();
    try {
      run_in_shell({.text = command_.empty() ? job.property("run") : command_,
                    .variables = std::move(variables),
                    .withheld = "WEIR_PROP_",
                    .dir = site_->dir,
                    .stop = stop,
                    .abandon = job.abandon_token(),
                    .stop_timeout = site_->stop_timeout},
                   {.input = input.get(),
                    .on_output = [&](const Chunk& chunk) { framer.write(chunk); },
                    .on_error_line = [&](std::string_view line) { site_->on_error_line(label, line); }});
    } catch (const CommandFailed&) {
      finish_printing();
      throw;
    }
    finish_printing();
  }

  const std::string command_;
  const std::shared_ptr<const CommandSite> site_;
};

}  // namespace

detail::ArtifactMaker given_command(std::string pattern, std::string command,
                                    std::shared_ptr<const CommandSite> site) {
  return detail::maker_of<CommandArtifact>(std::move(pattern), std::move(command), std::move(site));
}

detail::ArtifactMaker own_command(std::shared_ptr<const CommandSite> site) {
  detail::ArtifactMaker maker = given_command("weir.command", {}, std::move(site));
  maker.required = "run";
  maker.required_is_code = true;
  return maker;
}

}  // namespace weir::tasks
