#include "actors/processor/changes.hpp"

#include <fmt/format.h>

#include "actors/processor/vigil.hpp"
#include "controllers/processor/topology.hpp"
#include "persistence/processor/contents.hpp"
#include "persistence/processor/log_queries.hpp"

namespace weir::processor {
namespace {

/// Runs `body` under the segments' claims, and gives them up. If one is held, the answer is by whom.
Future<std::optional<std::string>> under_claims(Changer changer, std::vector<Segment> segments,
                                                std::function<Future<void>()> body) {
  store::Store& store = *changer.services->store;
  const Layout& layout = changer.layout;
  std::vector<Future<store::LeaseState>> looks;
  looks.reserve(segments.size());
  for (const Segment segment : segments)
    looks.push_back(store.inspect(layout.scope(), layout.segment(segment.id)));
  for (const Future<store::LeaseState>& look : looks) {
    const store::LeaseState state = co_await look;
    if (!state.holder.empty() && state.expires > state.now) co_return state.holder;
  }

  std::vector<std::shared_ptr<Lease>> leases;
  std::optional<std::string> holder;
  std::exception_ptr error;
  try {
    // One after another, so that of two who try at once, one gets them all.
    for (const auto& segment : segments) {
      LeaseTerms terms{
          layout.scope(), layout.segment(segment.id), {}, changer.period, changer.services->clock->now()};
      const store::LeaseGrant grant =
          co_await store.acquire(terms.scope, terms.name, change_holder, terms.period, std::nullopt);
      if (!grant.fence) {
        holder = grant.state.holder;
        break;
      }
      terms.fence = *grant.fence;
      // What the body writes is guarded, so it need not hear of a loss.
      leases.emplace_back(std::make_shared<Lease>(changer.services, std::move(terms)))->keep({}, [] {});
    }
    if (!holder) co_await body();
  } catch (...) {
    error = std::current_exception();
  }
  for (const auto& lease : leases) lease->commit({}, true);
  // This follows the releases, and unlike them has a deadline.
  store::Commit news{.scope = layout.scope()};
  layout.announce(news);
  if (!leases.empty()) co_await store.commit(std::move(news));
  if (error) std::rethrow_exception(error);
  co_return holder;
}

Header next_revision(const View& view) {
  Header header = view.header;
  header.set_revision(header.revision() + 1);
  return header;
}

template <class Doomed>
void erase_letters(const Layout& layout, const std::string& key, Positions positions, store::Commit& commit,
                   Doomed doomed) {
  for (const std::uint64_t position : positions) {
    if (doomed(position)) commit.writes.emplace_back(store::Erase{layout.letter(position)});
  }
  if (std::erase_if(positions, doomed) > 0) store_sequence(layout, key, positions, commit.writes);
}

Future<void> call_hook(const Changer& changer, std::optional<std::string> context) {
  return call_user(*changer.services, [hook = changer.hook, context = std::move(context)] { hook(context); });
}

Future<void> grant(Changer changer, Wish wish, std::vector<Segment> claimed) {
  const StorePtr store = changer.services->store;
  for (bool hook_called = false;;) {
    const View view = co_await read_view(store, changer.layout);
    if (!has_wish(view.header, wish) || claims_for(view.header, wish) != claimed ||
        lagging_half(view.header, view.records, wish)) {
      co_return;
    }
    Header header = next_revision(view);
    Records records = view.records;
    store::Commit commit;
    if (reshapes(wish)) {
      if (std::ranges::none_of(claimed, [&](Segment one) { return is_damaged(records.at(one.id)); }))
        reshape(header, records, wish);
    } else if (wish.kind() == Wish::DELETE_LETTERS) {
      Positions positions = co_await read_sequence(store, changer.layout, wish.key());
      erase_letters(changer.layout, wish.key(), std::move(positions), commit, [&](std::uint64_t position) {
        return wish.position() == 0 || wish.position() == position;
      });
      // It may have stalled for lack of room.
      if (SegmentRecord& owner = records.at(claimed.front().id); !is_damaged(owner)) {
        owner.set_revision(header.revision());
        owner.clear_retry_at();
      }
    } else if (!std::exchange(hook_called, true)) {
      const std::optional<std::string> context = reset_context_of(header);
      co_await call_hook(changer, context);
    }
    drop_wish(header, wish);
    if (co_await commit_change(store, changer.layout, view, header, records, commit)) co_return;
  }
}

/// Runs `body` if no process runs the processor.
Future<void> while_stopped(Changer changer, std::string doing, std::function<Future<void>()> body) {
  const View view = co_await read_view(changer.services->store, changer.layout);
  const spread::Group group = group_of(changer.layout);
  std::vector<std::string> running = co_await spread::members_of(changer.services->store, group);
  if (running.empty()) {
    const std::optional<std::string> holder = co_await under_claims(changer, segments_of(view.header), body);
    if (!holder) co_return;
    running.push_back(*holder);
  }
  throw WrongState{fmt::format(R"(processor "{}" must be stopped to be {}, and is running in {})",
                               changer.layout.name(), doing, fmt::join(running, ", "))};
}

/// It has the claims. Of the letters, it keeps those that will not come again, if it `keeps_letters`.
Future<void> move_tokens(Changer changer, ResetOptions options, bool keeps_letters) {
  const StorePtr store = changer.services->store;
  const Layout& layout = changer.layout;
  for (bool hook_called = false;;) {
    const View view = co_await read_view(store, layout);
    const std::uint64_t target = (co_await find_start(store, layout.log(), options.to)).position;
    const bool replays = !view.header.skips_replays();
    const bool clears = options.clear_state || (!options.keep_state && target == 0 && replays);
    const bool goes_back = std::ranges::any_of(view.records, [&](const auto& record) {
      return record.second.position() > target || is_damaged(record.second);
    });
    const bool with_state = co_await has_state(store, layout, view.header.epoch());
    if (goes_back && with_state && !clears && !options.keep_state) {
      const char* const why = !replays                 ? "its handler misses replays"
                              : target == view.trimmed ? "the log has been trimmed"
                                                       : "it does not go back to the beginning";
      throw WrongState{
          fmt::format(R"(this reset cannot rebuild the keyed state of processor "{}", as {}: say )"
                      "whether the state is to be kept or cleared",
                      layout.name(), why)};
    }

    Header header = next_revision(view);
    Records records = view.records;
    rewind(header, records, target);
    header.clear_sequencing();
    header.set_epoch(header.epoch() + (clears ? 1 : 0));
    header.clear_reset_context();
    if (options.context) header.set_reset_context(*options.context);
    if (!changer.hook && header.has_reset_hook()) add_wish(header, Wish::CALL_RESET_HOOK);
    store::Commit commit{.guards = {view.untrimmed}, .writes = {store::Increment{LogLayout::rewinds}}};
    const Sequences sequences = co_await read_sequences(store, layout, Segment{});
    for (const auto& sequence : sequences) {
      erase_letters(layout, sequence.first, sequence.second, commit,
                    [&](std::uint64_t position) { return !keeps_letters || (replays && position > target); });
    }

    if (changer.hook && !std::exchange(hook_called, true)) co_await call_hook(changer, options.context);
    if (co_await commit_change(store, layout, view, header, records, commit))
      co_return co_await sweep_state(store, layout, header.epoch());
  }
}

Future<void> erase_processor(Changer changer) {
  const StorePtr store = changer.services->store;
  const Layout& layout = changer.layout;
  const std::vector<store::LogEntry> undelivered =
      co_await store->read(layout.scope(), layout.outbox(), store::Position{}, 1);
  if (!undelivered.empty())
    throw WrongState{
        fmt::format(R"(processor "{}" has effects to deliver: run it once more)", layout.name())};
  // If it gets no further than this, it has been reset.
  const ResetOptions to_beginning{.clear_state = true};
  co_await move_tokens(changer, to_beginning, false);
  const View view = co_await read_view(store, layout);
  store::Commit commit{.scope = layout.scope(),
                       .writes = {store::Erase{layout.header()}, store::Erase{layout.refusals()},
                                  store::Erase{layout.last_refusal()},
                                  store::RemoveMember{LogLayout::processors, layout.name()}}};
  for (const auto& record : view.records)
    commit.writes.emplace_back(store::Erase{layout.segment(record.first)});
  co_await store->commit(std::move(commit));
}

}  // namespace

Future<void> grant_wishes(Changer changer, View view) {
  for (const Wish& wish : view.header.wishes()) {
    const std::vector<Segment> claims = claims_for(view.header, wish);
    if (claims.empty() || (wish.kind() == Wish::CALL_RESET_HOOK && !changer.hook)) continue;
    const std::optional<Segment> lagging = lagging_half(view.header, view.records, wish);
    if (!lagging) {
      const auto body = [&] { return grant(changer, wish, claims); };
      co_await under_claims(changer, claims, body);
    } else if (view.records.at(lagging->id).failures() > 0) {
      // The other half must not wait for one that is stuck.
      const auto drop = [&](Header& header) { return drop_wish(header, wish); };
      co_await change_header(changer.services->store, changer.layout, drop);
    }
  }
}

Future<void> reset_processor(Changer changer, ResetOptions options) {
  if (options.keep_state && options.clear_state)
    throw InvalidArgument{"the state cannot be both kept and cleared"};
  const View view = co_await read_view(changer.services->store, changer.layout);
  if (!view.header.resettable())
    throw WrongState{fmt::format(R"(processor "{}" does not permit a reset)", changer.layout.name())};
  const auto body = [&] { return move_tokens(changer, options, true); };
  co_await while_stopped(changer, "reset", body);
}

Future<void> remove_processor(Changer changer) {
  const StorePtr store = changer.services->store;
  const std::optional<View> view = co_await try_read_view(store, changer.layout);
  const auto body = [&] { return erase_processor(changer); };
  if (view) co_await while_stopped(changer, "removed", body);
  const std::string& name = changer.layout.name();
  store::Commit commit{.scope = catalogue,
                       .writes = {store::Erase{name}, store::RemoveMember{catalogue_index, name}}};
  co_await store->commit(std::move(commit));
}

}  // namespace weir::processor
