// AnyProcessor.

#include "actors/processor/operating.hpp"

#include <fmt/core.h>

#include "actors/processor/changes.hpp"
#include "actors/processor/vigil.hpp"
#include "controllers/processor/topology.hpp"
#include "core/names.hpp"
#include "persistence/processor/contents.hpp"
#include "persistence/processor/log_queries.hpp"

namespace weir {
namespace processor {
namespace {

using ServicesPtr = std::shared_ptr<Services>;

/// Tokens move, and claims expire, without news.
constexpr Duration look_interval = std::chrono::milliseconds{100};

Future<ProcessorStatus> read_processor_status(ServicesPtr services, Layout layout) {
  const StorePtr store = services->store;
  const View view = co_await read_view(store, layout);
  const std::vector<std::string> refusal_records{layout.refusals(), layout.last_refusal()};
  const auto refusals = store->get(layout.scope(), refusal_records);
  const auto instances = spread::members_of(store, group_of(layout));
  std::vector<Future<store::LeaseState>> leases;
  std::map<std::uint64_t, Future<std::optional<store::Position>>> next_blocks;
  for (const auto& [id, record] : view.records) {
    leases.push_back(store->inspect(layout.scope(), layout.segment(id)));
    if (!next_blocks.contains(record.position()))
      next_blocks.emplace(record.position(), block_after(store, layout.log(), record.position()));
  }
  const Sequences parked = co_await read_sequences(store, layout, Segment{});

  ProcessorStatus status{layout.name(), layout.log().name(), Token{view.end}};
  status.instances = co_await instances;
  status.pending_changes = std::ranges::count_if(view.header.wishes(), reshapes);
  const store::Values refused = co_await refusals;
  status.refusals = store::to_count(refused[0]);
  status.last_refusal = refused[1].value_or("");
  for (const Segment segment : segments_of(view.header)) {
    const SegmentRecord& record = view.records.at(segment.id);
    const store::LeaseState lease = co_await leases[status.segments.size()];
    const std::optional<store::Position> next = co_await next_blocks.at(record.position());
    SegmentStatus& shown = status.segments.emplace_back();
    shown.segment = segment;
    if (lease.expires > lease.now) shown.owner = lease.holder;
    shown.stored = Token{record.position()};
    shown.lag = view.end - std::min(view.end, record.position());
    if (shown.lag > 0 && next) shown.lag_age = std::max<Duration>(view.now - time_of(*next), {});
    shown.replay_until = ReplayMarks{view.header, segment}.until(record.position());
    shown.failures = record.failures();
    shown.error = record.error();
    if (record.retry_at() != 0) shown.retry_at = from_micros(record.retry_at());
    for (const auto& [key, positions] : parked) shown.parked += segment.owns(key) ? positions.size() : 0;
  }
  co_return status;
}

Future<bool> is_running(const ServicesPtr& services, const Layout& layout) {
  return spread::members_of(services->store, group_of(layout)).then([](const auto& names) {
    return !names.empty();
  });
}

/// Whether the wish is for an instance to carry out, or must wait for one.
bool needs_instance(const View& view, const Wish& wish) {
  return claims_for(view.header, wish).empty() || lagging_half(view.header, view.records, wish);
}

/// Makes the wishes that `add` returns, and helps them along. It answers with the view once they are gone,
/// and with nothing at the deadline or if they need an instance and there is none.
Future<std::optional<View>> make_wishes(ServicesPtr services, Layout layout,
                                        std::function<std::vector<Wish>(Header&)> add) {
  const Time deadline = later(services->real_clock->now(), services->deadline);
  Vigil vigil{services, layout.scope(), layout.group()};
  std::vector<Wish> wishes;
  const std::function<bool(Header&)> change = [&](Header& header) {
    wishes = add(header);
    return true;
  };
  co_await change_header(services->store, layout, change);
  const Changer changer{services, layout};
  for (;;) {
    const View view = co_await read_view(services->store, layout);
    std::erase_if(wishes, [&](const Wish& wish) { return !has_wish(view.header, wish); });
    if (wishes.empty()) co_return view;
    co_await grant_wishes(changer, view);
    if (services->real_clock->now() >= deadline) co_return std::nullopt;
    if (std::ranges::all_of(wishes, [&](const Wish& wish) { return needs_instance(view, wish); })) {
      if (!co_await is_running(services, layout)) co_return std::nullopt;
    }
    co_await vigil.sleep(look_interval);
  }
}

/// For a wish that is not to outlast its caller. The answer is whether it was carried out.
Future<bool> make_brief_wish(ServicesPtr services, Layout layout, Wish wish) {
  const std::function<std::vector<Wish>(Header&)> add = [&](Header& header) {
    wish.set_id(header.revision());
    *header.add_wishes() = wish;
    return std::vector{wish};
  };
  const std::optional<View> done = co_await make_wishes(services, layout, add);
  if (done) co_return true;
  bool withdrawn = false;
  const std::function<bool(Header&)> withdraw = [&](Header& header) {
    return withdrawn = drop_wish(header, wish);
  };
  co_await change_header(services->store, layout, withdraw);
  co_return !withdrawn;
}

/// `add` wishes for splits or merges. `came_about` tells them from ones that were dropped.
Future<bool> rearrange(const ServicesPtr& services, const Layout& layout,
                       std::function<std::vector<Wish>(Header&)> add,
                       std::function<bool(const Header&)> came_about) {
  return make_wishes(services, layout, std::move(add))
      .then([came_about = std::move(came_about)](const std::optional<View>& view) {
        if (!view || came_about(view->header)) return view.has_value();
        for (const auto& [id, record] : view->records) {
          if (record.failures() > 0)
            throw WrongState{fmt::format("segment {} is stuck: {}", id, record.error())};
        }
        throw WrongState{"the change was overtaken by another"};
      });
}

/// `make` is `wish_split` or `wish_merge`.
Future<bool> exchange_segments(const ServicesPtr& services, const Layout& layout, std::uint32_t id,
                               Wish (*make)(Header&, std::uint32_t)) {
  const auto made = std::make_shared<Wish>();
  return rearrange(
      services, layout, [=](Header& header) { return std::vector{*made = make(header, id)}; },
      [made](const Header& header) { return claims_for(header, *made).empty(); });
}

Future<bool> release_segment(ServicesPtr services, Layout layout, std::uint32_t id, Duration ban) {
  const View view = co_await read_view(services->store, layout);
  Wish wish;
  wish.set_kind(Wish::RELEASE);
  store_segment(find_segment(view.header, id), *wish.mutable_segment());
  const store::LeaseState lease = co_await services->store->inspect(layout.scope(), layout.segment(id));
  if (lease.holder.empty() || lease.holder == change_holder || lease.expires <= lease.now) co_return false;
  wish.set_holder(lease.holder);
  wish.set_ban_seconds(ban.count());
  if (co_await make_brief_wish(services, layout, wish)) co_return true;
  throw TimedOut{fmt::format("{} has not released segment {}", lease.holder, id)};
}

Future<std::vector<EventLetter>> list_letters(ServicesPtr services, Layout layout, std::string key,
                                              std::size_t limit) {
  Positions positions = co_await read_sequence(services->store, layout, key);
  positions.resize(std::min(positions.size(), limit));
  co_return co_await read_letters(services->store, layout, key, positions);
}

Future<bool> retry_key(ServicesPtr services, Layout layout, std::string key) {
  const Positions before = co_await read_sequence(services->store, layout, key);
  if (before.empty()) co_return false;
  if (!co_await is_running(services, layout))
    throw WrongState{fmt::format(R"(processor "{}" must be running to retry its letters)", layout.name())};
  Wish wish;
  wish.set_kind(Wish::RETRY_LETTERS);
  wish.set_key(key);
  if (!co_await make_brief_wish(services, layout, wish))
    throw TimedOut{fmt::format(R"(the retry of the letters of "{}" has not ended)", key)};
  const Positions after = co_await read_sequence(services->store, layout, key);
  co_return after.empty() || after.front() > before.back();
}

Future<bool> retry_next_key(ServicesPtr services, Layout layout,
                            std::function<bool(const EventLetter&)> filter) {
  const std::vector<std::string> keys =
      co_await store::read_names(services->store, layout.scope(), layout.parked());
  for (const std::string& key : keys) {
    const std::vector<EventLetter> first = co_await list_letters(services, layout, key, 1);
    if (first.empty()) continue;
    const Future<bool> passes = call_user(*services, [&] { return !filter || filter(first.front()); });
    if (co_await passes) co_return co_await retry_key(services, layout, key);
  }
  co_return false;
}

Future<bool> delete_key_letters(ServicesPtr services, Layout layout, std::string key,
                                std::optional<Token> event) {
  const Positions before = co_await read_sequence(services->store, layout, key);
  if (before.empty() || (event && std::ranges::count(before, event->position) == 0)) co_return false;
  Wish wish;
  wish.set_kind(Wish::DELETE_LETTERS);
  wish.set_key(key);
  wish.set_position(event.value_or(Token{}).position);
  if (co_await make_brief_wish(services, layout, wish)) co_return true;
  throw TimedOut{fmt::format(R"(the segment of "{}" has not been released to delete its letters)", key)};
}

/// Gives the user what `call(services, layout)` answers.
template <class Call>
auto about_processor(const ServicesPtr& services, const std::string& name, Call call) {
  return services->hand_over(
      find_processor(services->store, name).then([services, call = std::move(call)](const Layout& layout) {
        return call(services, layout);
      }));
}

}  // namespace

Future<void> await_catching_up(
    ServicesPtr services, std::string name,
    std::function<void(std::uint64_t, const std::shared_ptr<Doorbell>&)> on_begin) {
  const Layout layout = co_await find_processor(services->store, name);
  const std::uint64_t end = (co_await read_view(services->store, layout)).end;
  Vigil vigil{services, layout.scope(), layout.group()};
  if (on_begin) on_begin(end, vigil.bell());
  for (;;) {
    try {
      const View view = co_await read_view(services->store, layout);
      if (view.lowest() >= end) {
        const std::vector<store::LogEntry> effects =
            co_await services->store->read(layout.scope(), layout.outbox(), store::Position{}, 1);
        if (effects.empty()) co_return;
      }
    } catch (const OutcomeUnknown&) {
      continue;
    }
    co_await vigil.sleep(look_interval);
  }
}

}  // namespace processor

using processor::about_processor;
using processor::Layout;

AnyProcessor Client::processor(std::string name) const { return {services_, std::move(name)}; }

Future<std::vector<std::string>> Client::processors() const {
  return services_->hand_over(
      store::read_names(services_->store, processor::catalogue, processor::catalogue_index));
}

AnyProcessor::AnyProcessor(std::shared_ptr<Services> services, std::string name)
    : services_{std::move(services)}, name_{std::move(name)} {
  check_name(name_, "a processor's name");
}

Future<ProcessorStatus> AnyProcessor::status() const {
  return about_processor(services_, name_, processor::read_processor_status);
}

Future<void> AnyProcessor::caught_up() const {
  return services_->hand_over(processor::await_catching_up(services_, name_, nullptr));
}

Future<std::optional<std::string>> AnyProcessor::read(std::string map, std::string key) const {
  return about_processor(
      services_, name_,
      [map = std::move(map), key = std::move(key)](const auto& services, const Layout& layout) {
        return processor::read_state(services->store, layout, map, key);
      });
}

Future<AnyProcessor::Entries> AnyProcessor::read_page(std::string map, std::string after,
                                                      std::size_t limit) const {
  return about_processor(
      services_, name_,
      [map = std::move(map), after = std::move(after), limit](const auto& services, const Layout& layout) {
        return processor::read_state_page(services->store, layout, map, after, limit);
      });
}

Future<bool> AnyProcessor::split(std::uint32_t segment) const {
  return about_processor(services_, name_, [segment](const auto& services, const Layout& layout) {
    return processor::exchange_segments(services, layout, segment, processor::wish_split);
  });
}

Future<bool> AnyProcessor::merge(std::uint32_t segment) const {
  return about_processor(services_, name_, [segment](const auto& services, const Layout& layout) {
    return processor::exchange_segments(services, layout, segment, processor::wish_merge);
  });
}

Future<bool> AnyProcessor::scale(std::size_t segments) const {
  using namespace processor;
  const auto add = [segments](Header& header) {
    wish_scale(header, segments);
    std::vector<Wish> wishes;
    std::ranges::copy_if(header.wishes(), std::back_inserter(wishes), reshapes);
    return wishes;
  };
  const auto came_about = [segments](const Header& header) { return segments_of(header).size() == segments; };
  return about_processor(services_, name_, [=](const auto& services, const Layout& layout) {
    return rearrange(services, layout, add, came_about);
  });
}

Future<bool> AnyProcessor::release(std::uint32_t segment, Duration ban) const {
  return about_processor(services_, name_, [segment, ban](const auto& services, const Layout& layout) {
    return processor::release_segment(services, layout, segment, ban);
  });
}

Future<void> AnyProcessor::reset(const ResetOptions& options) const {
  return about_processor(services_, name_, [options](const auto& services, const Layout& layout) {
    return processor::reset_processor({services, layout}, options);
  });
}

Future<void> AnyProcessor::remove() const {
  return about_processor(services_, name_, [](const auto& services, const Layout& layout) {
    return processor::remove_processor({services, layout});
  });
}

Future<std::vector<std::string>> AnyProcessor::parked_keys() const {
  return about_processor(services_, name_, [](const auto& services, const Layout& layout) {
    return store::read_names(services->store, layout.scope(), layout.parked());
  });
}

Future<std::vector<EventLetter>> AnyProcessor::letters(std::string key, std::size_t limit) const {
  return about_processor(services_, name_,
                         [key = std::move(key), limit](const auto& services, const Layout& layout) {
                           return processor::list_letters(services, layout, key, limit);
                         });
}

Future<bool> AnyProcessor::retry_letters(std::string key) const {
  return about_processor(services_, name_,
                         [key = std::move(key)](const auto& services, const Layout& layout) {
                           return processor::retry_key(services, layout, key);
                         });
}

Future<bool> AnyProcessor::retry_next_letters(std::function<bool(const EventLetter&)> filter) const {
  return about_processor(services_, name_,
                         [filter = std::move(filter)](const auto& services, const Layout& layout) {
                           return processor::retry_next_key(services, layout, filter);
                         });
}

Future<bool> AnyProcessor::discard_letters(std::string key, std::optional<Token> event) const {
  return about_processor(services_, name_,
                         [key = std::move(key), event](const auto& services, const Layout& layout) {
                           return processor::delete_key_letters(services, layout, key, event);
                         });
}

}  // namespace weir
