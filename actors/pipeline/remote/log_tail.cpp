#include "actors/pipeline/remote/log_tail.hpp"

#include <atomic>

#include "actors/doorbell.hpp"

namespace weir::remote {
namespace {

struct Tail {
  Tail(std::shared_ptr<store::Store> given, store::Scope where, std::string name)
      : store{std::move(given)}, scope{std::move(where)}, log{std::move(name)} {}

  std::shared_ptr<store::Store> store;
  store::Scope scope;
  std::string log;
  std::function<void(const std::vector<store::LogEntry>&)> on_entries;
  std::function<void(const Error&)> on_error;
  Doorbell bell;
  std::atomic<bool> dropped = false;
};

Future<void> follow(std::shared_ptr<Tail> tail) {
  constexpr std::size_t page_size = 64;
  co_await tail->bell.next_ring();
  for (store::Position position; !tail->dropped;) {
    try {
      const std::vector<store::LogEntry> entries =
          co_await tail->store->read(tail->scope, tail->log, position, page_size);
      if (!entries.empty()) {
        position = entries.back().position;
        tail->on_entries(entries);
      }
      if (store::is_full(entries, page_size)) continue;
    } catch (const OutcomeUnknown&) {
      continue;
    } catch (const Error& error) {
      tail->on_error(error);
    }
    co_await tail->bell.next_ring();
  }
}

}  // namespace

store::Watch tail(const std::shared_ptr<store::Store>& store, store::Scope scope, std::string log,
                  std::function<void(const std::vector<store::LogEntry>&)> on_entries,
                  std::function<void(const Error&)> on_error) {
  const auto state = std::make_shared<Tail>(store, std::move(scope), std::move(log));
  state->on_entries = std::move(on_entries);
  state->on_error = std::move(on_error);
  follow(state);
  store::Watch watch = store->watch(state->scope, state->log, [state] { state->bell.ring(); });
  return {state.get(), [state, watch = std::move(watch)](void* /*state*/) {
            state->dropped = true;
            state->bell.ring();
          }};
}

}  // namespace weir::remote
