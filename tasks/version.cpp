#include "tasks/version.hpp"

#include <string_view>
#include <vector>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "tasks/job/command_job.hpp"

namespace weir::tasks {
namespace {

/// Every text and list comes after its size, so different values have different encodings.
class Encoding {
 public:
  Encoding& number(std::size_t value) {
    bytes_ += std::to_string(value) + ':';
    return *this;
  }
  Encoding& text(std::string_view value) {
    number(value.size()).bytes_ += value;
    return *this;
  }
  Encoding& names(const std::vector<TaskId>& values) {
    number(values.size());
    for (const TaskId& value : values) text(value);
    return *this;
  }
  Encoding& variables(const Params& values) {
    number(values.size());
    for (const auto& [name, value] : values) text(name).text(value);
    return *this;
  }

  std::string digest() const {
    return to_string(boost::uuids::name_generator_sha1{boost::uuids::uuid{}}(bytes_.data(), bytes_.size()));
  }

 private:
  std::string bytes_;
};

}  // namespace

std::string Versions::of(const CommandTask& task) {
  return Encoding{}
      .number(static_cast<std::size_t>(task.kind))
      .text(task.child ? of(*task.child)
            : task.job ? task.job->definition.version
                       : task.command)
      .variables(task.env)
      .text(task.dir)
      .number(static_cast<std::size_t>(task.options.workers))
      .number(task.reads_standard_input ? 1 : 0)
      .number(task.options.ordered ? 1 : 0)
      .digest();
}

const std::string& Versions::of(const CommandPipeline& child) {
  if (const auto known = children_.find(&child); known != children_.end()) return known->second;
  Encoding encoding;
  encoding.text(child.name).variables(child.options.params);
  for (const CommandTask& task : child.tasks) {
    encoding.text(task.name)
        .text(of(task))
        .names(task.from)
        .names(task.needs)
        .number(task.options.finally ? 1 : 0);
  }
  return children_[&child] = encoding.digest();
}

}  // namespace weir::tasks
