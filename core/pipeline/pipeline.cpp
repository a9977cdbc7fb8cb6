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

Pipeline::Pipeline(std::string name, PipelineOptions options)
    : definition_{
          std::make_shared<detail::Definition>(detail::Definition{std::move(name), std::move(options)})} {}

void Pipeline::controller(ControllerFactory factory) { definition_->controller = std::move(factory); }

void Pipeline::listen(Listener listener) { definition_->listeners.push_back(std::move(listener)); }

Graph Pipeline::graph() const { return make_plan(*this)->graph; }

}  // namespace weir
