#include "config/job/job_loader.hpp"

#include <filesystem>
#include <fstream>

#include "config/field.hpp"
#include "config/job/jsl_reader.hpp"
#include "config/read_file.hpp"
#include "config/refusal.hpp"

namespace weir {
namespace config {
namespace {

/// Gives the file's bytes to `read`, and adds them to the job's version.
void read_into(tasks::CommandJob& job, const std::string& path,
               const std::function<void(std::string_view)>& read) {
  try {
    const std::string bytes = at_line(1, [&] { return read_file(path); });
    read(bytes);
    job.definition.version += bytes;
  } catch (const Refusal& refusal) {
    throw refusal.in(path);
  }
}

}  // namespace

bool is_jsl(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path{path}.extension().string());
  if (extension == ".xml" || extension == ".jsl") return true;
  // A pipe could not be read a second time.
  std::error_code left_to_the_read;
  if (extension == ".yaml" || extension == ".yml" ||
      !std::filesystem::is_regular_file(path, left_to_the_read))
    return false;
  std::string start(256, ' ');
  std::ifstream{path, std::ios::binary}.read(start.data(), std::ssize(start));
  using namespace std::string_view_literals;
  const std::size_t first = start.find_first_not_of(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF"sv);
  return first != std::string::npos && start[first] == '<';
}

tasks::CommandJob load_job(const std::string& path, const std::string& artifacts) {
  tasks::CommandJob job{{.document = {}, .source = path}};
  read_into(job, path, [&](std::string_view bytes) { job.definition.document = read_jsl(bytes); });
  if (artifacts.empty()) return job;
  read_into(job, artifacts, [&](std::string_view bytes) {
    const auto document = parse_yaml(bytes);
    for (const Field& entry : Field{"a file of artifacts", document->line, *document}.entries())
      job.commands.emplace_back(entry.name(), entry.filled_text());
  });
  return job;
}

}  // namespace config

Job Job::from_file(const std::string& path, const std::string& artifacts, const StandardStreams& streams) {
  Job job = tasks::make_job(config::load_job(path, artifacts), tasks::site_with(streams));
  job.check();
  return job;
}

}  // namespace weir
