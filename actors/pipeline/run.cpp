#include "actors/pipeline/run.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "actors/either_way.hpp"
#include "actors/job/job_manager.hpp"
#include "actors/node.hpp"
#include "persistence/pipeline/run_requests.hpp"

namespace weir {
namespace {

/// How often another process's lease is looked at.
constexpr Duration lease_poll = std::chrono::milliseconds{250};

ShutDown left_unfinished(const std::string& id) {
  return ShutDown{fmt::format(R"(the runtime shut down before run "{}" ended; it can be resumed)", id)};
}

}  // namespace

Run::Run(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan, RunRequest request, Origin origin)
    : node_{std::move(node)},
      plan_{std::move(plan)},
      request_{std::move(request)},
      origin_{origin},
      layout_{request_.id},
      board_{std::make_shared<RunBoard>(plan_, request_.id)},
      listeners_{std::make_shared<Listeners>(services())} {
  for (const Listener& listener : plan_->listeners) listeners_->add(listener);
}

const std::shared_ptr<Services>& Run::services() const { return node_->services(); }

void Run::start() {
  result().on_ready([listeners = listeners_](const Future<Outcome>& /*result*/) { listeners->close(); });
  drive(shared_from_this()).on_ready([self = shared_from_this()](const Future<Outcome>& ended) {
    self->let_go_.set_value();
    self->stored_.set_from([&] { ended.get(); });
    self->result_.set_from([&] {
      Outcome outcome = ended.get();
      return self->listeners_->announce_end(outcome).then([outcome] { return outcome; });
    });
  });
}

Future<Outcome> Run::drive(std::shared_ptr<Run> self) {
  for (std::optional<store::Fence> last_fence;;) {
    ClaimedRun claimed = co_await claim(self, last_fence);
    last_fence = claimed.lease.fence;
    std::exception_ptr error;
    try {
      claimed = co_await load(self, claimed);
      if (!self->wanted(claimed)) {
        co_await self->decline(claimed, true);
        const auto& header = claimed.read.run.header;
        if (header && has_ended(from_stored(header->state()))) co_return outcome_of(*header);
        if (!header && self->origin_ == Origin::caller) throw_unknown_run(self->layout_.id());
        throw Conflict{fmt::format(R"(run "{}" is not for hosts to take)", self->layout_.id())};
      }
      const std::optional<Outcome> outcome = co_await self->manage(claimed);
      if (!outcome) continue;
      for (const std::size_t task : self->board_->stranded())
        claimed.read.run.tasks[self->plan_->graph.tasks[task].name].set_state(messages::RUNNING);
      co_await end_orphans(self, possible_nested_runs(self->layout_.id(), claimed.read.run));
      co_return *outcome;
    } catch (const OutcomeUnknown&) {
      self->services()->log(LogLevel::debug, "the store is away, so a run will be read again");
    } catch (const Error&) {
      error = std::current_exception();
    }
    if (!error) continue;
    co_await self->decline(claimed, false);
    std::rethrow_exception(error);
  }
}

/// A run that winds down never starts again the tasks that a crash or a lost node cut off, so nothing else
/// would end their nested runs.
Future<void> Run::end_orphans(std::shared_ptr<Run> self, std::vector<std::string> ids) {
  const Services& services = *self->services();
  try {
    for (const std::string& id : ids) {
      const RunLayout layout{id};
      const std::optional<store::LeaseState> held =
          co_await end_if_unowned(services.store, layout, self->layout_.id());
      if (!held) continue;
      const Timer timer = services.clock->after(held->expires - held->now, ringer(self->bell_));
      co_await self->bell_->next_ring();
      co_await end_if_unowned(services.store, layout, self->layout_.id());
    }
  } catch (const Error& error) {
    services.log(LogLevel::warning, fmt::format(R"(a nested run of "{}" may be left running: {})",
                                                self->layout_.id(), error.what()));
  }
}

Future<ClaimedRun> Run::claim(std::shared_ptr<Run> self, std::optional<store::Fence> last_fence) {
  const Services& services = *self->services();
  const RunLayout& layout = self->layout_;
  const Duration period = self->node_->lease_period();
  for (std::optional<store::LeaseState> first_seen;;) {
    self->throw_if_suspended();
    const Time asked_at = services.clock->now();
    store::LeaseGrant grant;
    try {
      grant = co_await services.store->acquire(layout.scope(), layout.lease(), self->node_->name(), period,
                                               last_fence);
    } catch (const OutcomeUnknown&) {
      continue;
    }
    const store::LeaseState& lease = grant.state;
    if (grant.fence) {
      ClaimedRun claimed{
          {layout.scope(), layout.lease(), *grant.fence, period, asked_at}, lease.now, grant.took_over};
      co_return claimed;
    }

    // After losing the lease, a caller waits for the new owner to end the run, or to die. A nested run
    // waits for the node where its task ran before, which is stopping it.
    const bool renewed =
        first_seen && first_seen->expires != lease.expires && !last_fence && self->request_.parent.empty();
    if (renewed || self->origin_ == Origin::host) {
      throw Conflict{
          fmt::format(R"(run "{}" is being run by the live process {})", layout.id(), lease.holder)};
    }
    // For a while after an outage, even a lease that has run out is left to its holder.
    const Duration left = lease.expires > lease.now ? Duration{lease.expires - lease.now} : period;
    if (!first_seen) {
      services.log(LogLevel::info,
                   fmt::format(R"(waiting up to {:.1f}s for the lease of {} on run "{}" to run out)",
                               left.count(), lease.holder, layout.id()));
      first_seen = lease;
    }
    const Duration pause = std::min<Duration>(lease_poll, left + std::chrono::milliseconds(1));
    const Timer timer = services.clock->after(pause, ringer(self->bell_));
    co_await self->bell_->next_ring();
  }
}

Future<ClaimedRun> Run::load(std::shared_ptr<Run> self, ClaimedRun claimed) {
  const StorePtr& store = self->services()->store;
  claimed.read = co_await read_run(store, self->layout_, true);
  if (const auto& header = claimed.read.run.header) {
    const store::Position position{header->inbox_major(), header->inbox_minor()};
    claimed.inbox = co_await read_inbox(store, self->layout_, position);
  }
  co_return claimed;
}

bool Run::wanted(const ClaimedRun& claimed) const {
  const std::optional<messages::RunHeader>& header = claimed.read.run.header;
  // A caller that has had the run and lost it wants only its end, and must not begin it again.
  const bool may_begin = origin_ == Origin::caller && !stored_.future().ready();
  if (!header) return may_begin;
  check_identity(layout_.id(), *header, pipeline(), request_.parent);
  if (!plan_->job && !header->executions().empty())
    throw Conflict{fmt::format(R"(run "{}" belongs to a job named "{}", not to the pipeline)", layout_.id(),
                               pipeline())};
  if (has_ended(from_stored(header->state()))) return may_begin;
  if (origin_ == Origin::host && claimed.crashed &&
      header->crashes() + 1 >= limits::crashes_without_progress) {
    services()->log(
        LogLevel::error,
        fmt::format(
            R"(run "{}" has crashed {} times without progress, so hosts leave it alone until it is run by its id)",
            layout_.id(), header->crashes() + 1));
    return false;
  }
  return true;
}

Future<void> Run::decline(const ClaimedRun& claimed, bool withdraw) const {
  store::Ownership owner{.lease = layout_.lease(), .fence = claimed.lease.fence};
  // Clients need no lease to submit or retry a run, and their offer must stand.
  if (withdraw) {
    services()->store->commit(
        {.scope = layout_.scope(),
         .owner = owner,
         .guards = {store::RecordIs{layout_.header(), claimed.read.header_bytes}},
         .writes = {store::RemoveMember{RunLayout::unowned(pipeline()), layout_.id()}}});
  }
  owner.release = true;
  return either_way(services()->store->commit({layout_.scope(), std::move(owner)}));
}

Future<std::optional<Outcome>> Run::manage(ClaimedRun claimed) {
  const Promise<std::optional<Outcome>> ended;
  const std::lock_guard lock{mutex_};
  if (suspended_) throw left_unfinished(layout_.id());
  ManagerSetup setup{node_,   plan_,      request_,
                     board_,  listeners_, std::move(claimed),
                     stored_, ended,      origin_ == Origin::caller};
  if (plan_->job) {
    tell_manager_ = job::start_manager(std::move(setup));
  } else {
    tell_manager_ = [manager = spawn_manager(std::move(setup))](const ManagerMessage& message) {
      manager.send(message);
    };
  }
  for (const ManagerMessage& order : standing_orders_) tell_manager_(order);
  return ended.future();
}

void Run::throw_if_suspended() {
  const std::lock_guard lock{mutex_};
  if (suspended_) throw left_unfinished(layout_.id());
}

Future<void> Run::stored() const {
  const Promise<void> in_time;
  Timer timer = services()->clock->after(services()->deadline, [in_time, id = layout_.id()] {
    in_time.set_error(
        std::make_exception_ptr(OutcomeUnknown{fmt::format(R"(run "{}" has not been stored yet)", id)}));
  });
  stored_.future().on_ready(
      [in_time, timer = std::move(timer)](const Future<void>& done) { in_time.follow(done); });
  return in_time.future();
}

Future<bool> Run::send(messages::Request::Kind kind) {
  return stored().then(
      [store = services()->store, layout = layout_, kind] { return send_request(store, layout, kind); });
}

void Run::request_locally(messages::Request::Kind kind) {
  const std::lock_guard lock{mutex_};
  standing_orders_.emplace_back(LocalRequest{kind});
  tell_manager_(standing_orders_.back());
}

void Run::suspend(StopReason reason, Duration grace) {
  {
    const std::lock_guard lock{mutex_};
    suspended_ = true;
    tell_manager_(SuspendAttempt{reason, grace});
  }
  bell_->ring();
}

void Run::give_up() {
  const auto error = std::make_exception_ptr(left_unfinished(layout_.id()));
  stored_.set_error(error);
  result_.set_error(error);
}

}  // namespace weir
