#include "actors/processor/wishes.hpp"

#include <fmt/core.h>

#include "actors/processor/changes.hpp"
#include "actors/processor/vigil.hpp"
#include "controllers/processor/topology.hpp"
#include "persistence/processor/contents.hpp"

namespace weir::processor {
namespace {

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
  const auto change = [&](Header& header) {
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
  const auto add = [&](Header& header) {
    wish.set_id(header.revision());
    *header.add_wishes() = wish;
    return std::vector{wish};
  };
  const std::optional<View> done = co_await make_wishes(services, layout, add);
  if (done) co_return true;
  bool withdrawn = false;
  const auto withdraw = [&](Header& header) { return withdrawn = drop_wish(header, wish); };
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

}  // namespace

Future<bool> split_segment(const ServicesPtr& services, const Layout& layout, std::uint32_t id) {
  return exchange_segments(services, layout, id, wish_split);
}

Future<bool> merge_segment(const ServicesPtr& services, const Layout& layout, std::uint32_t id) {
  return exchange_segments(services, layout, id, wish_merge);
}

Future<bool> scale_segments(const ServicesPtr& services, const Layout& layout, std::size_t segments) {
  const auto add = [segments](Header& header) {
    wish_scale(header, segments);
    std::vector<Wish> wishes;
    std::ranges::copy_if(header.wishes(), std::back_inserter(wishes), reshapes);
    return wishes;
  };
  const auto came_about = [segments](const Header& header) { return segments_of(header).size() == segments; };
  return rearrange(services, layout, add, came_about);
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
    const std::vector<EventLetter> first = co_await read_first_letters(services->store, layout, key, 1);
    if (first.empty()) continue;
    const Future<bool> passes = call_user(*services, [&] { return !filter || filter(first.front()); });
    if (co_await passes) co_return co_await retry_key(services, layout, key);
  }
  co_return false;
}

Future<bool> discard_key_letters(ServicesPtr services, Layout layout, std::string key,
                                 std::optional<Token> event) {
  const Positions before = co_await read_sequence(services->store, layout, key);
  if (before.empty() || (event && std::ranges::count(before, event->position) == 0)) co_return false;
  Wish wish;
  wish.set_kind(Wish::DELETE_LETTERS);
  wish.set_key(key);
  wish.set_position(event.value_or(Token{}).position);
  if (co_await make_brief_wish(services, layout, wish)) co_return true;
  throw TimedOut{fmt::format(R"(the segment of "{}" has not been released to discard its letters)", key)};
}

}  // namespace weir::processor
