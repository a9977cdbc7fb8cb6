#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "actors/flow/dispatch.hpp"
#include "actors/flow/newsroom.hpp"

namespace weir::flow {

/// What a wait is for.
template <class T>
struct Watched {
  /// Gives the answer, if there is one yet.
  std::function<Future<std::optional<T>>(const RunPlace&)> look;
  Duration limit = forever;
  bool only_closed = false;
  /// A stream of the run whose growth also matters.
  std::optional<std::string> stream = {};
  /// The id's latest, if this is empty.
  std::string run = {};
  /// The record of an RPC's answer, if no other change matters.
  std::string answer = {};
};

inline TimedOut wait_timed_out() { return TimedOut{"the wait on a flow reached its limit"}; }

/// Looks again after each change to the run, and for as long as the store is away.
template <class T>
Future<T> watch_run(std::shared_ptr<Services> services, std::string type, std::string id,
                    Watched<T> watched) {
  const Time deadline = later(services->clock->now(), watched.limit);
  const auto bell = std::make_shared<Doorbell>();
  const ShardLayout layout = ShardLayout::of(type, id);
  const auto subscription = services->news->subscribe(
      layout.scope(), watched.answer.empty() ? id : watched.answer, watched.only_closed, bell);
  const Timer timer = deadline == never ? Timer{} : services->clock->at(deadline, ringer(bell));
  std::optional<RunPlace> place;
  if (!watched.run.empty()) place = RunPlace{services->store, layout, watched.run};
  store::Watch stream;
  for (;;) {
    try {
      if (!place) {
        place = co_await latest_run(*services, type, id);
        if (watched.stream) {
          stream = services->store->watch(place->layout.scope(),
                                          ShardLayout::stream(place->run, *watched.stream), ringer(bell));
        } else if (watched.only_closed && place->was_open && services->clock->now() < deadline) {
          co_await bell->next_ring();
        }
      }
      std::optional<T> answer = co_await watched.look(*place);
      if (answer) co_return std::move(*answer);
    } catch (const OutcomeUnknown&) {
      bell->ring();
    }
    if (services->clock->now() >= deadline) throw wait_timed_out();
    co_await bell->next_ring();
  }
}

/// Gives what `watched.look` finds. A look that is under way at the limit has a second more.
template <class T>
Future<T> await_run(const std::shared_ptr<Services>& services, std::string type, std::string id,
                    Watched<T> watched) {
  const Duration limit = watched.limit;
  Future<T> found = watch_run(services, std::move(type), std::move(id), std::move(watched));
  if (limit == forever) return found;
  const Promise<T> first;
  const auto grace = std::make_shared<Timer>();
  Timer timer = services->clock->after(limit, [first, grace, clock = services->real_clock] {
    *grace = clock->after(std::chrono::seconds{1},
                          [first] { first.set_error(std::make_exception_ptr(wait_timed_out())); });
  });
  found.on_ready([first, grace, timer = std::move(timer)](const Future<T>& done) { first.follow(done); });
  return first.future();
}

}  // namespace weir::flow
