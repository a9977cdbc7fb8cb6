// The calls about jobs on a Client, a Runtime and a pipeline.

#include <limits>

#include <weir/runtime.hpp>

#include "actors/node.hpp"
#include "core/job/outline.hpp"
#include "core/job/run_plan.hpp"
#include "core/random_id.hpp"
#include "persistence/job/job_requests.hpp"

namespace weir {
namespace {

/// A call copies its params several times on the way to the store, so it refuses too much before that.
void check_that_params_fit(const Params& params) { to_stored(params); }

}  // namespace

JobInstance::JobInstance(std::shared_ptr<Services> services, std::string id, Future<void> settled)
    : services_{std::move(services)}, id_{RunLayout{std::move(id)}.id()}, settled_{std::move(settled)} {}

template <class Call>
auto JobInstance::ask(Call call) const {
  return services_->hand_over(settled_.then([store = services_->store, layout = RunLayout{id_},
                                             call = std::move(call)] { return call(store, layout); }));
}

Future<std::uint64_t> JobInstance::start(std::string job, const Params& params) const {
  check_that_params_fit(params);
  return ask([name = std::move(job), params](const StorePtr& store, const RunLayout& layout) {
    return job::submit_start(store, layout, name, params);
  });
}

Future<std::uint64_t> JobInstance::restart(const Params& params,
                                           std::optional<std::uint64_t> execution) const {
  check_that_params_fit(params);
  return ask([=](const StorePtr& store, const RunLayout& layout) {
    return job::submit_restart(store, layout, params, execution);
  });
}

Future<void> JobInstance::stop() const { return ask(job::request_stop); }

Future<void> JobInstance::abandon(std::optional<std::uint64_t> execution) const {
  return ask([=](const StorePtr& store, const RunLayout& layout) {
    return job::abandon_execution(store, layout, execution);
  });
}

Future<void> JobInstance::remove() const { return ask(job::remove_instance); }

Future<JobExecution> JobInstance::latest() const {
  return ask([](const StorePtr& store, const RunLayout& layout) {
    return job::read_executions(store, layout, 1).then([](std::vector<JobExecution> one) {
      return std::move(one.front());
    });
  });
}

Future<std::vector<JobExecution>> JobInstance::executions() const {
  return ask([](const StorePtr& store, const RunLayout& layout) {
    return job::read_executions(store, layout, std::numeric_limits<std::size_t>::max());
  });
}

Future<std::optional<jsl::Document>> JobInstance::outline() const {
  return ask([](const StorePtr& store, const RunLayout& layout) {
    return store->get(layout.scope(), {job::outline_record(layout.id())})
        .then([](const std::vector<std::optional<std::string>>& found) -> std::optional<jsl::Document> {
          if (!found[0]) return std::nullopt;
          return job::document_of(Codec<messages::JobOutline>::decode(*found[0]));
        });
  });
}

JobInstance Client::job(std::string id) const {
  Future<void> when = settled(id);
  return {services_, std::move(id), std::move(when)};
}

Future<std::vector<std::string>> Client::job_names() const {
  return services_->hand_over(job::read_job_names(services_->store));
}

Future<RunPage> Client::list_jobs(JobQuery query) const {
  return services_->hand_over(job::list_instances(services_->store, std::move(query)));
}

Future<std::size_t> Client::count_jobs(std::string name) const {
  return services_->hand_over(job::count_instances(services_->store, std::move(name)));
}

RunHandle Runtime::run(const Job& job, std::string id, Params params) {
  return RunHandle{node_->run(make_plan(job), {std::move(id), std::move(params)})};
}

void Runtime::host(const Job& job) { node_->host(make_plan(job)); }

void TaskContext::run_nested(const Job& child, const Params& params) const {
  run_nested(make_plan(child), params, "");
}

Stage<void, void> Pipeline::nest(TaskId name, const Job& child, TaskOptions options) {
  const auto handler = [plan = make_plan(child), version = options.version](TaskContext& context) {
    context.run_nested(plan, context.params(), version);
  };
  options.version += id_from(child.definition().version);
  // Stopping a job is never forced.
  options.stop_timeout = forever;
  return task(std::move(name), handler, std::move(options));
}

}  // namespace weir
