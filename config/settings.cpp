#include <boost/algorithm/string.hpp>

#include <weir/limits.hpp>
#include <weir/pipeline_file.hpp>
#include <weir/settings.hpp>

#include "config/duration.hpp"
#include "config/field.hpp"
#include "config/read_file.hpp"
#include "config/refusal.hpp"
#include "config/variables.hpp"
#include "tasks/environment.hpp"

namespace weir {
namespace {

std::string without_spaces(const std::string& text) { return boost::trim_copy(text, std::locale::classic()); }

/// Commas part labels in a file too, as nobody who writes `gpu, eu` means one label.
void add_labels(const std::string& list, Labels& labels) {
  std::vector<std::string> parts;
  for (const std::string& part : boost::split(parts, list, boost::is_any_of(","))) {
    std::string label = without_spaces(part);
    limits::name_size.check(label.size(), "a label");
    if (!label.empty()) labels.push_back(std::move(label));
  }
}

void read_settings(const config::Field& document, RuntimeOptions& options) {
  using config::Field;
  const auto read_labels = [&](const Field& field) {
    options.labels.clear();
    for (const Field& item : field.items())
      config::at_line(item.line(), [&] { add_labels(item.filled_text(), options.labels); });
  };
  document.read({{"store", [&](const Field& field) { options.store = without_spaces(field.filled_text()); }},
                 {"deadline", [&](const Field& field) { options.deadline = field.duration(); }},
                 {"lease", [&](const Field& field) { options.lease = field.duration(); }},
                 {"labels", read_labels}});
}

template <class Take>
void read_variable(const char* name, Take take) {
  const std::string value = without_spaces(tasks::variable(name));
  try {
    if (!value.empty()) take(value);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format("{}: {}", name, error.what())};
  }
}

}  // namespace

RuntimeOptions settings_from_file(const std::string& path, RuntimeOptions options) {
  try {
    const std::string bytes = config::read_file(path);
    const auto document = config::parse_yaml(bytes);
    const bool sets_nothing = document->kind == config::Yaml::Kind::null;
    // That is what a failed write leaves, and the defaults would put the work in another store.
    if (sets_nothing && !bytes.contains('#')) config::refuse(1, "the file is empty");
    // A file with everything commented out sets nothing.
    if (!sets_nothing) read_settings({"the file", document->line, *document}, options);
  } catch (const config::Refusal& refusal) {
    throw refusal.in(path);
  } catch (const InvalidArgument& error) {
    throw FileError{error.what()};
  }
  return options;
}

void config::read_store_variable(RuntimeOptions& options) {
  read_variable("WEIR_STORE", [&](const std::string& value) { options.store = value; });
}

void config::read_deadline_variable(RuntimeOptions& options) {
  read_variable("WEIR_DEADLINE", [&](const std::string& value) { options.deadline = parse_duration(value); });
}

void config::read_lease_variable(RuntimeOptions& options) {
  read_variable("WEIR_LEASE", [&](const std::string& value) { options.lease = parse_duration(value); });
}

void config::read_labels_variable(RuntimeOptions& options) {
  read_variable("WEIR_LABELS", [&](const std::string& value) {
    options.labels.clear();
    add_labels(value, options.labels);
  });
}

RuntimeOptions settings_from_environment(RuntimeOptions options) {
  config::read_store_variable(options);
  config::read_deadline_variable(options);
  config::read_lease_variable(options);
  config::read_labels_variable(options);
  return options;
}

}  // namespace weir
