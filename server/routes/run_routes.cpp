// The routes of pipelines and jobs.

#include "json/jobs.hpp"
#include "json/runs.hpp"
#include "messages/server_output.pb.h"
#include "server/routes.hpp"
#include "server/survey.hpp"

namespace weir::server {
namespace {

output::Submission submit_run(const Call& call) {
  const std::string id = call.query.text("id");
  output::Submission out;
  out.set_id(json::valid_utf8(id));
  out.set_started(call.await(call.client.start(call.query.text("name"), id, call.query.pairs("param"))));
  return out;
}

auto ending_run(Future<bool> (Client::*end)(std::string) const) {
  return [end](const Call& call) {
    const std::string id = call.query.text("id");
    return json::receipt(id, call.await((call.client.*end)(id)));
  };
}

auto commanding_breaker(BreakerCommand command) {
  return [command](const Call& call) {
    const std::string id = call.query.text("id");
    return json::receipt(id, call.await(call.client.command_breaker(id, call.query.text("task"), command)));
  };
}

output::JobReport show_job(const Call& call) {
  const JobInstance job = call.client.job(call.query.text("id"));
  const auto outline = job.outline();
  const std::vector<JobExecution> executions = call.await(job.executions());
  output::JobReport out;
  *out.mutable_executions() = json::of(call.await(call.client.status(job.id())), executions).executions();
  if (const auto document = call.await(outline)) *out.mutable_graph() = json::of(*document);
  return out;
}

auto steering_job(Future<void> (*steer)(const JobInstance&)) {
  return [steer](const Call& call) {
    const JobInstance job = call.client.job(call.query.text("id"));
    call.await(steer(job));
    return json::job_receipt(job.id());
  };
}

}  // namespace

void add_run_routes(Routes& routes) {
  routes.get("runs", "state limit page", [](const Call& call) {
    const ListOptions options{call.query.state(State::cancelled), call.query.limit()};
    return json::of(call.await(call.client.list(options, call.query.page())));
  });
  routes.get("run", "id", [](const Call& call) {
    return json::of(call.await(call.client.status(call.query.text("id"))));
  });
  routes.get("run/history", "id", [](const Call& call) {
    const std::string id = call.query.text("id");
    return json::history(id, call.await(call.client.history(id)));
  });
  routes.post("run/start", "name id param", submit_run);
  routes.post("run/cancel", "id", ending_run(&Client::cancel));
  routes.post("run/terminate", "id", ending_run(&Client::terminate));
  routes.post("run/retry", "id", [](const Call& call) {
    const std::string id = call.query.text("id");
    call.await(call.client.retry(id));
    return json::receipt(id, true);
  });
  routes.post("run/reset-breaker", "id task", commanding_breaker(BreakerCommand::reset));
  routes.post("run/open-breaker", "id task", commanding_breaker(BreakerCommand::force_open));
}

void add_job_routes(Routes& routes) {
  routes.get("job-names", "", [](const Call& call) {
    output::JobNames out;
    for (const auto& [name, instances] : survey_all(call.client, call.watch).jobs())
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
  routes.post("job/restart", "id param", [](const Call& call) {
    const JobInstance job = call.client.job(call.query.text("id"));
    return json::job_receipt(job.id(), call.await(job.restart(call.query.pairs("param"))));
  });
  routes.post("job/stop", "id", steering_job([](const JobInstance& job) { return job.stop(); }));
  routes.post("job/abandon", "id", steering_job([](const JobInstance& job) { return job.abandon(); }));
  routes.post("job/remove", "id", steering_job([](const JobInstance& job) { return job.remove(); }));
}

}  // namespace weir::server
