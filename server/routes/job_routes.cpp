#include "json/jobs.hpp"
#include "json/runs.hpp"
#include "json/survey.hpp"
#include "messages/server_output.pb.h"
#include "server/routes.hpp"

namespace weir::server {
namespace {

JobInstance job_of(const Call& call) { return call.client.job(call.query.text("id")); }

std::optional<std::uint64_t> execution_of(const Call& call) {
  return call.query.whole<std::uint64_t>("execution");
}

output::JobReport show_job(const Call& call) {
  const JobInstance job = job_of(call);
  const auto outline = job.outline();
  const std::vector<JobExecution> executions = call.await(job.executions());
  output::JobReport out;
  *out.mutable_executions() = json::of(call.await(call.client.status(job.id())), executions).executions();
  if (const auto document = call.await(outline)) *out.mutable_graph() = json::of(*document);
  return out;
}

auto steering_job(Future<void> (JobInstance::*steer)() const) {
  return [steer](const Call& call) {
    const JobInstance job = job_of(call);
    call.await((job.*steer)());
    return json::job_receipt(job.id());
  };
}

}  // namespace

void add_job_routes(Routes& routes) {
  routes.get("job-names", "", [](const Call& call) {
    output::JobNames out;
    for (const auto& [name, instances] : json::Survey{call}.jobs())
      *out.add_jobs() = json::job_name(name, instances);
    return out;
  });
  routes.get("jobs", "name state limit page", [](const Call& call) {
    const Query& query = call.query;
    const JobQuery wanted{query.find("name").value_or(""), query.state(State::cancelled), query.limit(),
                          query.page()};
    return json::of(call.await(call.client.list_jobs(wanted)));
  });
  routes.get("job", "id", show_job);
  routes.post("job/restart", "id param execution", [](const Call& call) {
    const JobInstance job = job_of(call);
    return json::job_receipt(job.id(),
                             call.await(job.restart(call.query.pairs("param"), execution_of(call))));
  });
  routes.post("job/stop", "id", steering_job(&JobInstance::stop));
  routes.post("job/abandon", "id execution", [](const Call& call) {
    const JobInstance job = job_of(call);
    call.await(job.abandon(execution_of(call)));
    return json::job_receipt(job.id(), execution_of(call));
  });
  routes.post("job/remove", "id", steering_job(&JobInstance::remove));
}

}  // namespace weir::server
