#include "json/runs.hpp"
#include "messages/server_output.pb.h"
#include "server/routes.hpp"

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

auto changing_ended_run(Future<void> (Client::*change)(std::string) const) {
  return [change](const Call& call) {
    const std::string id = call.query.text("id");
    call.await((call.client.*change)(id));
    return json::receipt(id, true);
  };
}

auto commanding_breaker(BreakerCommand command) {
  return [command](const Call& call) {
    const std::string id = call.query.text("id");
    return json::receipt(id, call.await(call.client.command_breaker(id, call.query.text("task"), command)));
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
  routes.post("run/retry", "id", changing_ended_run(&Client::retry));
  routes.post("run/remove", "id", changing_ended_run(&Client::remove));
  routes.post("run/reset-breaker", "id task", commanding_breaker(BreakerCommand::reset));
  routes.post("run/open-breaker", "id task", commanding_breaker(BreakerCommand::force_open));
}

}  // namespace weir::server
