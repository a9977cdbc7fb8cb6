#include "actors/queue/errands.hpp"

#include "actors/queue/changes.hpp"
#include "core/queue/layout.hpp"
#include "core/random_id.hpp"
#include "persistence/news.hpp"

namespace weir::queue {
namespace {

Sighting sighting_in(const store::Snapshot& seen) {
  Sighting sighting{{seen.now, read_controls(seen.records[0])}, seen.records[0], seen.records[1]};
  Outlook& outlook = sighting.outlook;
  const auto first = [&](std::size_t index) {
    return seen.firsts[index] ? time_of_score(*seen.firsts[index]) : never;
  };
  std::size_t index = 0;
  for (; index < layout::priorities; ++index) outlook.first_due = std::min(outlook.first_due, first(index));
  for (Time* time : {&outlook.first_held, &outlook.first_lease_end, &outlook.first_review,
                     &outlook.first_window_end, &outlook.first_death, &outlook.first_rate_lapse}) {
    *time = first(index++);
  }
  if (!seen.counts.empty()) {
    outlook.in_flight = seen.counts[0].members;
    outlook.within_rate_period = seen.counts[1].members - seen.counts[1].due;
  }
  return sighting;
}

/// Acknowledges without reading, which one guard allows for any number of messages.
store::Commit plain_acknowledgements(const store::Scope& scope, const Outcomes& outcomes,
                                     const std::vector<std::size_t>& chosen, std::optional<std::string> epoch,
                                     bool rings) {
  store::Commit commit{.scope = scope, .guards = {store::RecordIs{layout::epoch, std::move(epoch)}}};
  commit.writes.reserve(2 * chosen.size() + 3);
  for (const std::size_t at : chosen) {
    const Delivery& delivery = *outcomes.orders[at].delivery;
    commit.writes.emplace_back(store::Erase{delivery.receipt.id});
    commit.writes.emplace_back(store::RemoveMember{layout::flight, delivery.receipt.id});
    if (delivery.message.body_apart())
      commit.writes.emplace_back(store::Erase{layout::body(delivery.receipt.id)});
  }
  commit.writes.emplace_back(
      store::Increment{layout::acknowledged, static_cast<std::int64_t>(chosen.size())});
  if (rings) store::announce(commit.writes, layout::bell);
  return commit;
}

Future<void> carry_out_by_rule(StorePtr store, store::Scope scope, Outcomes* outcomes,
                               std::vector<std::size_t> chosen) {
  std::vector<Standing> standings(chosen.size());
  const Future<Changed> committed =
      apply_rule(store, scope, chosen.size(), [&](QueueRules& rules, std::size_t item) {
        const Order& order = outcomes->orders[chosen[item]];
        standings[item] = rules.carry_out(order.delivery->receipt, order.request);
      });
  const Changed changed = co_await committed;
  for (std::size_t item = 0; item < changed.items; ++item)
    outcomes->standings[chosen[item]] = standings[item];
  changed.check();
}

Future<void> for_each_due(StorePtr store, store::Scope scope, std::string index, Time through,
                          std::function<void(QueueRules&, const std::string&)> rule) {
  const store::IndexRange range{.max = score_of(through), .limit = limits::messages_per_commit};
  const std::vector<store::Member> due = co_await store->range(scope, index, range);
  const Future<Changed> committed = apply_rule(
      store, scope, due.size(), [&](QueueRules& rules, std::size_t item) { rule(rules, due[item].name); });
  (co_await committed).check();
}

}  // namespace

Future<store::Transferred> take_messages(store::Store& store, const store::Scope& scope, const Sighting& last,
                                         std::size_t count, Duration visibility,
                                         const std::string& rate_tag) {
  const Controls& controls = last.outlook.controls;
  store::Transfer transfer{scope,           {store::RecordIs{layout::controls, last.controls}},
                           layout::lines(), layout::flight,
                           count,           visibility};
  if (controls.max_in_flight() > 0) transfer.capacity = controls.max_in_flight();
  if (controls.rate_count() > 0)
    transfer.quota =
        store::Quota{layout::recent, rate_tag, controls.rate_count(), Duration{controls.rate_period()}};
  return store.transfer(std::move(transfer));
}

Future<Sighting> look_at_queue(store::Store& store, const store::Scope& scope, const Controls& last) {
  store::Look look{.scope = scope, .records = {layout::controls, layout::epoch}, .firsts = layout::lines()};
  look.firsts.insert(look.firsts.end(), {layout::held, layout::flight, layout::keys, layout::windows,
                                         layout::dead, layout::recent});
  if (last.max_in_flight() > 0 || last.rate_count() > 0) look.counts = {layout::flight, layout::recent};
  return store.look(std::move(look)).then(sighting_in);
}

Future<Sifted> sift_by_key(StorePtr store, store::Scope scope, std::vector<DeliveryPtr> taken,
                           std::size_t wanted) {
  using enum QueueRules::Admitted;
  std::vector<QueueRules::Admitted> verdicts(taken.size());
  // How many of those before each have been admitted.
  std::vector<std::size_t> before(taken.size() + 1);
  const Future<Changed> committed =
      apply_rule(store, scope, taken.size(), [&](QueueRules& rules, std::size_t item) {
        verdicts[item] = rules.admit(taken[item]->receipt, before[item] < wanted);
        before[item + 1] = before[item] + (verdicts[item] == yes ? 1 : 0);
      });
  (co_await committed).check();
  Sifted sifted{.parked = static_cast<std::size_t>(std::ranges::count(verdicts, parked))};
  for (std::size_t item = 0; item < taken.size(); ++item) {
    if (verdicts[item] == yes) sifted.admitted.push_back(std::move(taken[item]));
  }
  co_return sifted;
}

Future<void> carry_out_orders(StorePtr store, store::Scope scope, std::shared_ptr<Outcomes> outcomes,
                              std::optional<std::string> epoch, bool rings) {
  std::vector<std::size_t> plain;
  std::vector<std::size_t> others;
  outcomes->standings.resize(outcomes->orders.size());
  for (std::size_t at = 0; const Order& order : outcomes->orders) {
    const bool is_plain = order.request.kind == Request::Kind::acknowledge &&
                          order.delivery->stands_alone() && order.delivery->handout->epoch == epoch &&
                          !order.delivery->in_doubt;
    (is_plain ? plain : others).push_back(at++);
  }
  try {
    if (!plain.empty()) {
      const auto committed =
          store->commit(plain_acknowledgements(scope, *outcomes, plain, std::move(epoch), rings));
      const store::CommitResult result = co_await committed;
      for (const std::size_t at : plain) {
        if (result.status == store::CommitStatus::applied) {
          outcomes->standings[at] = Standing::valid;
        } else {
          others.push_back(at);
        }
      }
    }
    const Future<void> done = carry_out_by_rule(store, scope, outcomes.get(), std::move(others));
    co_await done;
  } catch (...) {
    outcomes->error = std::current_exception();
  }
}

Future<void> do_chores(StorePtr store, store::Scope scope, Outlook outlook, bool reclaims,
                       int max_deliveries) {
  const Time now = outlook.now;
  std::vector<Future<void>> chores;
  if (reclaims && outlook.first_lease_end <= now) {
    chores.push_back(
        for_each_due(store, scope, layout::flight, now,
                     [max_deliveries, epoch = random_id()](QueueRules& rules, const std::string& id) {
                       rules.reclaim(id, max_deliveries, epoch + id);
                     }));
  }
  if (outlook.first_review <= now)
    chores.push_back(for_each_due(store, scope, layout::keys, now, &QueueRules::review));
  if (outlook.first_window_end <= now)
    chores.push_back(for_each_due(store, scope, layout::windows, now, &QueueRules::expire_window));
  if (outlook.first_burial_end() <= now) {
    const Time died_by = now - std::chrono::floor<Time::duration>(Duration{outlook.controls.keep_dead()});
    chores.push_back(for_each_due(store, scope, layout::dead, died_by, &QueueRules::expire_dead));
  }
  for (const Future<void>& chore : chores) co_await chore;
}

}  // namespace weir::queue
