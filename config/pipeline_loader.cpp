#include "config/pipeline_loader.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

#include <weir/limits.hpp>
#include <weir/pipeline_file.hpp>

#include "config/job/job_loader.hpp"
#include "config/pipeline_reader.hpp"
#include "config/read_file.hpp"
#include "config/refusal.hpp"

namespace weir {
namespace config {
namespace {

namespace fs = std::filesystem;

/// A file, and its measures with every inclusion written out.
struct Loaded {
  PipelineFile file = {};
  std::size_t tasks = 0;
  std::size_t depth = 1;
};

/// A link keeps its own identity, since the files that it includes are relative to where the link is.
fs::path identity_of(const fs::path& path) {
  std::error_code left_to_the_read;
  return fs::weakly_canonical(path.parent_path() / ".", left_to_the_read) / path.filename();
}

/// Follows inclusions, and reads each file once however often it is included.
class Loader {
 public:
  explicit Loader(const JobLoading& jobs) : jobs_{jobs} {}

  /// Throws Refusal, at `line` of the including file, if the file cannot be opened. Throws FileError for a
  /// fault inside it.
  const Loaded& load(const fs::path& path, int line) {
    const auto [entry, fresh] = files_.try_emplace(identity_of(fs::current_path() / path));
    Loaded& loaded = entry->second;
    if (!fresh && !loaded.file.commands) refuse(line, "{} includes itself", path.string());
    at_line(line,
            [&] { limits::file_depth.check(open_files_ + loaded.depth, "the chain of included files"); });
    if (!fresh) return loaded;

    const std::string bytes = at_line(line, [&] { return read_file(path); });
    ++open_files_;
    try {
      const Includer includer{
          [&](const Field& child) { return include(child, path, loaded); },
          [&](const Field& job, const auto& artifacts) { return include_job(job, artifacts, path); }};
      loaded.file = read_pipeline(*parse_yaml(bytes), path.stem(), includer);
      count_tasks(loaded, loaded.file.commands->tasks.size(), 1);
    } catch (const Refusal& refusal) {
      throw refusal.in(path.string());
    }
    --open_files_;
    return loaded;
  }

 private:
  std::shared_ptr<const tasks::CommandPipeline> include(const Field& field, const fs::path& from,
                                                        Loaded& parent) {
    const Loaded& child = load(from.parent_path() / field.filled_text(), field.line());
    parent.depth = std::max(parent.depth, child.depth + 1);
    count_tasks(parent, child.tasks, field.line());
    return child.file.commands;
  }

  std::shared_ptr<const tasks::CommandJob> include_job(const Field& field,
                                                       const std::optional<Field>& artifacts,
                                                       const fs::path& from) {
    const auto locate = [&](const Field& name) {
      const std::string path = from.parent_path() / name.filled_text();
      // So that a file that is not there is blamed on the line that names it.
      if (std::error_code ignored; !fs::exists(path, ignored)) at_line(name.line(), [&] { read_file(path); });
      return path;
    };
    const std::pair paths{locate(field), artifacts ? locate(*artifacts) : jobs_.artifacts};
    std::shared_ptr<const tasks::CommandJob>& known = job_files_[paths];
    if (known) return known;
    known = std::make_shared<const tasks::CommandJob>(load_job(paths.first, paths.second));
    const Job job = tasks::make_job(*known, {});
    jobs_.complete ? job.check_complete() : void(job.check());
    return known;
  }

  static void count_tasks(Loaded& loaded, std::size_t more, int line) {
    loaded.tasks += more;
    at_line(line, [&] { limits::tasks.check(loaded.tasks, "the pipeline, with those that it includes,"); });
  }

  const JobLoading& jobs_;
  std::map<fs::path, Loaded> files_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const tasks::CommandJob>> job_files_;
  std::size_t open_files_ = 0;
};

}  // namespace

void check_params(const Params& given, const Params& declared) {
  for (const std::string& name : std::views::keys(given)) {
    if (!declared.contains(name))
      throw InvalidArgument{unknown_name("param", name, std::views::keys(declared))};
  }
}

std::shared_ptr<const tasks::CommandPipeline> load_commands(const std::string& path, const Params& given,
                                                            const JobLoading& jobs) {
  try {
    const PipelineFile file = Loader{jobs}.load(path, 1).file;
    at_line(file.params_line, [&] { check_params(given, file.commands->options.params); });
    return file.commands;
  } catch (const Refusal& refusal) {
    throw refusal.in(path);
  }
}

}  // namespace config

Pipeline load_pipeline(const std::string& path, const StandardStreams& streams) {
  return tasks::make_pipeline(*config::load_commands(path), streams);
}

}  // namespace weir
