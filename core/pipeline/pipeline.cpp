#include <weir/limits.hpp>
#include <weir/pipeline.hpp>

#include "core/pipeline/plan.hpp"

namespace weir {

Task::Task(std::shared_ptr<detail::Definition> definition, detail::TaskDefinition task)
    : definition_{std::move(definition)}, index_{definition_->tasks.size()} {
  limits::tasks.check(index_ + 1, "the pipeline");
  definition_->tasks.push_back(std::move(task));
}

TaskId Task::name() const { return definition_->tasks[index_].name; }

void Task::add_need(TaskId task) const { definition_->tasks[index_].needs.push_back(std::move(task)); }

detail::Outlets Task::outlet(detail::Port port) const { return {definition_, detail::Outlet{name(), port}}; }

namespace detail {

Outlets::Outlets(std::shared_ptr<Definition> definition, Outlet outlet)
    : definition_{std::move(definition)}, outlets_{std::move(outlet)} {}

Outlets::Outlets(std::shared_ptr<Definition> definition, const std::vector<TaskId>& tasks)
    : definition_{std::move(definition)} {
  for (const TaskId& task : tasks) outlets_.push_back({task});
}

Outlets::Outlets(const Outlets& other) = default;
Outlets& Outlets::operator=(const Outlets& other) = default;
Outlets::~Outlets() = default;

Outlets Outlets::merged(const Outlets& other) const {
  if (other.definition_ != definition_)
    throw InvalidPipeline{"streams of two pipelines cannot be merged", {}};
  Outlets both = *this;
  both.outlets_.insert(both.outlets_.end(), other.outlets_.begin(), other.outlets_.end());
  return both;
}

Task Outlets::subscribe(TaskId& name, TaskOptions& options, TaskBody& body) const {
  return {definition_, {std::move(name), std::move(options), std::move(body), outlets_}};
}

}  // namespace detail

Task Pipeline::add_task(TaskId& name, TaskOptions& options, detail::TaskBody& body) {
  return {definition_, {std::move(name), std::move(options), std::move(body)}};
}

Pipeline::Pipeline(std::string name, PipelineOptions options)
    : definition_{
          std::make_shared<detail::Definition>(detail::Definition{std::move(name), std::move(options)})} {}

void Pipeline::controller(ControllerFactory factory) { definition_->controller = std::move(factory); }

void Pipeline::listen(Listener listener) { definition_->listeners.push_back(std::move(listener)); }

Graph Pipeline::graph() const { return make_plan(*this)->graph; }

}  // namespace weir
