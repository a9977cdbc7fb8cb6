#include <weir/client.hpp>

#include "actors/doorbell.hpp"
#include "actors/services.hpp"
#include "persistence/job/job_queries.hpp"
#include "persistence/pipeline/run_requests.hpp"
#include "persistence/run_removal.hpp"

namespace weir {
namespace {

using messages::Request;

auto request(Request::Kind kind, TaskId task = {}) {
  return [kind, task = std::move(task)](const StorePtr& store, const RunLayout& layout) {
    return send_request(store, layout, kind, task);
  };
}

/// Every end is written to the history, so that is the log to watch.
Future<Outcome> await_end(std::shared_ptr<Services> services, RunLayout layout) {
  const auto bell = std::make_shared<Doorbell>();
  const store::Watch watch = services->store->watch(layout.scope(), layout.history(), ringer(bell));
  const std::stop_callback on_close{services->closing.get_token(), ringer(bell, services->callbacks)};
  for (;;) {
    if (services->closing.stop_requested()) throw ShutDown{"the client was closed before the run ended"};
    try {
      const HeaderRead read = co_await read_header(services->store, layout);
      if (!read.bytes) throw_unknown_run(layout.id());
      if (has_ended(from_stored(read.header.state()))) co_return outcome_of(read.header);
    } catch (const OutcomeUnknown&) {
      continue;
    }
    co_await bell->next_ring();
  }
}

}  // namespace

Client::Client(ClientOptions options) : Client{std::move(options), {}} {}

Client::Client(ClientOptions options, const detail::Wiring& wiring)
    : services_{std::make_shared<Services>(std::move(options), wiring)} {}

Client::~Client() { services_->close(default_shutdown_limit); }

Future<bool> Client::start(std::string pipeline, std::string id, Params params) const {
  return services_->hand_over(
      submit_run(services_->store, RunLayout{std::move(id)}, std::move(pipeline), std::move(params)));
}

Future<void> Client::settled(const std::string& /*id*/) const {
  const Promise<void> at_once;
  at_once.set_value();
  return at_once.future();
}

template <class Call>
auto Client::about(std::string id, Call call) const {
  const RunLayout layout{std::move(id)};
  return services_->hand_over(
      settled(layout.id()).then([store = services_->store, layout, call = std::move(call)] {
        return call(store, layout);
      }));
}

Future<Outcome> Client::result(std::string id) const {
  return about(std::move(id), [services = services_](const StorePtr& /*store*/, const RunLayout& layout) {
    return await_end(services, layout);
  });
}

Future<bool> Client::cancel(std::string id) const { return about(std::move(id), request(Request::CANCEL)); }

Future<bool> Client::terminate(std::string id) const {
  return about(std::move(id), request(Request::TERMINATE));
}

Future<bool> Client::command_breaker(std::string id, TaskId task, BreakerCommand command) const {
  const auto kind = command == BreakerCommand::force_open ? Request::OPEN_BREAKER : Request::RESET_BREAKER;
  return about(std::move(id), request(kind, std::move(task)));
}

Future<void> Client::retry(std::string id) const { return about(std::move(id), retry_run); }
Future<void> Client::remove(std::string id) const { return about(std::move(id), remove_run); }

Future<RunFigures> Client::figures(std::string id) const { return about(std::move(id), read_figures); }

Future<RunStatus> Client::status(std::string id) const { return about(std::move(id), read_status); }

Future<std::vector<HistoryEntry>> Client::history(std::string id) const {
  return about(std::move(id), job::read_whole_history);
}

Future<RunPage> Client::list(ListOptions options, std::string page) const {
  return services_->hand_over(
      list_runs(services_->store, RunLayout::listing(options.state), options, std::move(page)));
}

Health Client::health() const {
  return services_->closing.stop_requested() ? Health{false, "it has shut down"} : Health{};
}

Future<Health> Client::readiness(Duration limit) const {
  const Promise<Health> answer{services_->callbacks.executor()};
  if (!health().ok || services_->retiring) {
    answer.set_value(health().ok ? Health{false, "it takes no new work"} : health());
    return answer.future();
  }
  Timer timer = services_->real_clock->after(limit, [answer, store = services_->store->name()] {
    answer.set_value(Health{false, "the store " + store + " does not answer"});
  });
  services_->store->now().on_ready([answer, timer = std::move(timer)](const Future<Time>& now) {
    try {
      now.get();
      answer.set_value(Health{});
    } catch (const std::exception& error) {
      answer.set_value(Health{false, error.what()});
    }
  });
  return answer.future();
}

}  // namespace weir
