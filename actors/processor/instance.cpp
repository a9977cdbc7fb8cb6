#include "actors/processor/instance.hpp"

#include <ranges>

#include "controllers/processor/strategies.hpp"
#include "controllers/processor/topology.hpp"
#include "core/random_id.hpp"

namespace weir::processor {

Future<void> enrol(SitePtr site) {
  const auto adopt = [site](Header& header) {
    const ProcessorOptions& options = site->options();
    if (!header.sequencing().empty() && header.sequencing() != options.sequencing.name) {
      throw Conflict{fmt::format(R"(processor "{}" has the sequencing "{}", and must be reset to have "{}")",
                                 site->definition.name, header.sequencing(), options.sequencing.name)};
    }
    const std::string before = header.SerializeAsString();
    header.set_sequencing(options.sequencing.name);
    header.set_resettable(options.resettable);
    header.set_has_reset_hook(options.on_reset != nullptr);
    header.set_skips_replays(!options.replays);
    return header.SerializeAsString() != before;
  };
  Header fresh;
  fresh.set_revision(1);
  fresh.set_id(random_id());
  lay_out(fresh, site->options().segments);
  // A failover can take away a processor that has just been seen.
  for (;;) {
    co_await create_processor(site->services()->store, site->layout, fresh, site->options().start);
    try {
      co_await change_header(site->services()->store, site->layout, adopt);
      co_return;
    } catch (const NotFound&) {
      continue;
    }
  }
}

void Instance::Holding::dismiss() {
  if (!std::exchange(leaving, true)) actor.send(StopHandler{StopReason::none});
}

Instance::Instance(SitePtr site, std::size_t max_segments)
    : site_{std::move(site)},
      spreader_{site_->services(), group_of(site_->layout), site_->node->name(), site_->node->lease_period(),
                ringer(bell_)},
      max_segments_{max_segments} {}

Future<void> Instance::begin() {
  mailroom_ = std::make_shared<Mailroom>(site_, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->ring_waiters();
  });
  ended_.follow(run(shared_from_this()));
  return ended();
}

Future<void> Instance::run(std::shared_ptr<Instance> self) {
  const Site& site = *self->site_;
  Clock& clock = *site.services()->clock;
  const Future<void> delivered = self->mailroom_->open();
  for (std::uint32_t failures = 0; !self->stopping();) {
    Time next = {};
    Time not_before = {};
    try {
      next = co_await self->review();
      failures = 0;
    } catch (const OutcomeUnknown&) {
      continue;
    } catch (const ShutDown&) {
      self->stop({StopReason::shutdown, Duration::zero()});
    } catch (const std::exception& error) {
      site.warn(fmt::format("it will look for segments again: {}", error.what()));
      next = not_before = later(clock.now(), site.error_delay(++failures));
    }
    const Timer timer = clock.at(next, ringer(self->bell_));
    // What failed may itself have made news.
    for (bool waits = !self->stopping(); waits; waits = !self->stopping() && clock.now() < not_before)
      co_await self->bell_->next_ring();
  }

  // The others take each segment as it is released.
  const Future<void> left = self->spreader_.leave();
  while (!self->held().empty()) co_await self->bell_->next_ring();
  self->mailroom_->close();
  co_await delivered;
  try {
    co_await left;
  } catch (const Error& error) {
    site.services()->log(LogLevel::debug,
                         fmt::format("it stays listed until its time runs out: {}", error.what()));
  }
  const Lock lock{self->mutex_};
  for (const auto& claim : std::exchange(self->claims_, {})) claim.second.set_value(false);
}

Future<Time> Instance::review() {
  const StorePtr store = site_->services()->store;
  const std::optional<View> found = co_await try_read_view(store, site_->layout);
  if (!found || found->header.sequencing() != site_->options().sequencing.name) {
    co_await enrol(site_);
    bell_->ring();
    co_return never;
  }
  const View& view = *found;
  const Ends ends = runnable(view.header, view.records);

  Lock lock{mutex_};
  obey(view, ends);
  const std::vector<Wish> granted = std::exchange(granted_, {});
  const auto claims = std::exchange(claims_, {});
  const std::size_t most = capacity();
  lock.unlock();

  const auto drop_granted = [&](Header& header) {
    return std::ranges::count_if(granted, [&](const Wish& wish) { return drop_wish(header, wish); }) > 0;
  };
  if (!granted.empty()) co_await change_header(store, site_->layout, drop_granted);
  const spread::Share share = co_await spreader_.share(view.records.size(), most);
  mailroom_->set_on_duty(share.leads);

  const Time now = site_->services()->clock->now();
  Time next = spreader_.next_review();
  std::vector<std::uint32_t> free;
  std::vector<std::uint32_t> asked_for;
  lock.lock();
  share_ = share;
  for (const auto& [id, until] : bans_) next = std::min(next, until);
  for (const auto& [id, until] : ends) {
    const Duration wait = wait_of(view, id);
    if (wait > Duration::zero()) next = std::min(next, later(now, wait));
    if (wait > Duration::zero() || held_.contains(id) || bans_.contains(id)) continue;
    const bool is_asked_for =
        std::ranges::any_of(claims, [id = id](const auto& claim) { return claim.first == id; });
    (is_asked_for ? asked_for : free).push_back(id);
  }
  lock.unlock();

  if (!asked_for.empty() && share.leases > 0) co_await take(asked_for, share.leases);
  lock.lock();
  const std::size_t holding = active();
  std::size_t surplus = holding - std::min(holding, share.leases);
  for (auto& [id, held] : held_ | std::views::reverse) {
    if (surplus == 0 || held.leaving || std::ranges::count(asked_for, id) > 0) continue;
    held.dismiss();
    --surplus;
  }
  lock.unlock();
  if (holding < share.leases && !free.empty()) co_await take(free, share.leases - holding);

  lock.lock();
  for (const auto& [id, claimed] : claims) claimed.set_value(held_.contains(id) && !held_.at(id).leaving);
  if (active() < share.leases || !view.header.wishes().empty())
    next = std::min(next, later(now, site_->options().claim_interval));
  lock.unlock();

  if (share.leads) {
    const ResetHook& hook = site_->options().on_reset;
    const Changer changer{site_->services(), site_->layout, site_->node->lease_period(),
                          hook ? hook : [](const auto& /*context*/) {}};
    co_await grant_wishes(changer, view);
  }
  co_return next;
}

void Instance::obey(const View& view, const Ends& ends) {
  for (auto& [id, held] : held_) {
    const auto end = ends.find(id);
    if (end == ends.end() || end->second != held.until || view.records.at(id).position() < view.trimmed)
      held.dismiss();
    for (RetryLetters& retry : new_retries(view.header, held)) held.actor.send(std::move(retry));
  }
  if (view.header.wishes().empty()) retries_begun_.clear();
  for (const Wish& wish : view.header.wishes()) {
    if (wish.kind() != Wish::RELEASE || wish.holder() != spreader_.member()) continue;
    const std::uint32_t id = wish.segment().id();
    const auto held = held_.find(id);
    held == held_.end() ? granted_.push_back(wish) : held->second.dismiss();
    banned_capacity_ = active();
    bans_[id] = later(site_->services()->clock->now(), Duration{wish.ban_seconds()});
  }
}

Duration Instance::wait_of(const View& view, std::uint32_t id) const {
  // A retry may be what lets the segment go on.
  const bool is_wanted = std::ranges::any_of(view.header.wishes(), [&](const Wish& wish) {
    return wish.kind() == Wish::RETRY_LETTERS && !retries_begun_.contains(wish.id()) &&
           owner_of(view.header, wish.key()).id == id;
  });
  return is_wanted ? Duration::zero() : time_of(view.records.at(id).retry_at()) - view.now;
}

std::vector<RetryLetters> Instance::new_retries(const Header& header, Holding& held) {
  std::vector<RetryLetters> retries;
  for (const Wish& wish : header.wishes()) {
    if (wish.kind() != Wish::RETRY_LETTERS || !held.segment.owns(wish.key()) ||
        !held.retries.insert(wish.id()).second)
      continue;
    retries_begun_.insert(wish.id());
    retries.push_back({wish.key(), [self = shared_from_this(), wish] {
                         Lock lock{self->mutex_};
                         self->granted_.push_back(wish);
                         lock.unlock();
                         self->bell_->ring();
                       }});
  }
  return retries;
}

std::size_t Instance::capacity() {
  std::erase_if(bans_,
                [now = site_->services()->clock->now()](const auto& ban) { return ban.second <= now; });
  return bans_.empty() || share_.bidders == 1 ? max_segments_ : std::min(max_segments_, banned_capacity_);
}

std::size_t Instance::active() const {
  return std::ranges::count_if(held_, [](const auto& held) { return !held.second.leaving; });
}

Future<void> Instance::take(std::vector<std::uint32_t> ids, std::size_t most) {
  std::vector<spread::Slot> slots;
  slots.reserve(ids.size());
  for (const std::uint32_t id : ids) slots.push_back({site_->layout.scope(), site_->layout.segment(id)});
  const std::vector<spread::Won> taken = co_await spreader_.take(std::move(slots), most);
  if (taken.empty()) co_return;
  // Nobody else writes a token while its claim is held, so this is as good as reading it with the claim.
  const View view = co_await read_view(site_->services()->store, site_->layout);
  const Ends ends = runnable(view.header, view.records);
  const auto header = std::make_shared<const Header>(view.header);
  for (const spread::Won& won : taken) {
    const std::uint32_t id = ids[won.slot];
    if (ends.contains(id) && wait_of(view, id) <= Duration::zero() &&
        header->sequencing() == site_->options().sequencing.name) {
      serve(won, find_segment(*header, id), ends.at(id), view, header);
    } else {
      store::Commit release;
      site_->layout.announce(release);
      std::make_shared<Lease>(site_->services(), won.terms)->commit(std::move(release), true);
    }
  }
  // Wishes may wait for these segments.
  if (!header->wishes().empty()) bell_->ring();
}

void Instance::serve(const spread::Won& won, Segment segment, std::uint64_t until, const View& view,
                     const std::shared_ptr<const Header>& header) {
  const auto gauge = std::make_shared<Gauge>();
  gauge->status = {segment, Token{view.records.at(segment.id).position()}};
  const Promise<void> ended;
  {
    const Lock lock{mutex_};
    Holding held{segment, until, gauge, {}};
    const bool follows_crash = won.grant.took_over && gauge->status.position.position < view.end &&
                               stores_every_batch(site_->options().progress);
    held.actor = spawn_segment(
        {site_, feed_, gauge, won.terms, RunClock{site_->services()->clock, view.now}, header, segment,
         *view.stored_records.at(segment.id), view.trimmed, until, follows_crash, new_retries(*header, held)},
        ended);
    if (stop_) held.actor.send(*stop_);
    held.actor.send(awaiting());
    held_[segment.id] = std::move(held);
  }
  ended.future().on_ready([self = shared_from_this(), id = segment.id](const Future<void>& end) {
    try {
      end.get();
    } catch (const std::exception& error) {
      self->site_->warn(fmt::format("segment {} will be taken up again: {}", id, error.what()));
    }
    Lock lock{self->mutex_};
    self->held_.erase(id);
    lock.unlock();
    self->bell_->ring();
    self->ring_waiters();
  });
}

void Instance::stop(StopHandler how) {
  Lock lock{mutex_};
  if (!stop_ || how.reason != StopReason::none) stop_ = how;
  for (const auto& [id, held] : held_) held.actor.send(how);
  lock.unlock();
  bell_->ring();
}

std::optional<HostedWork> Instance::hosted() {
  const Lock lock{mutex_};
  return HostedWork{"processor", site_->definition.name, held_.size()};
}

bool Instance::stopping() {
  const Lock lock{mutex_};
  return stop_.has_value();
}

std::vector<HeldSegment> Instance::held() {
  const Lock lock{mutex_};
  std::vector<HeldSegment> segments;
  for (const auto& [id, held] : held_) {
    // First, as a batch is marked before it is taken.
    const bool exhausted = feed_->exhausted(id);
    const std::lock_guard gauge_lock{held.gauge->mutex};
    segments.push_back(held.gauge->status);
    segments.back().caught_up &= exhausted;
  }
  return segments;
}

void Instance::set_max_segments(std::size_t most) {
  Lock lock{mutex_};
  max_segments_ = most;
  lock.unlock();
  bell_->ring();
}

Future<bool> Instance::claim(std::uint32_t segment) {
  const Promise<bool> claimed{site_->services()->callbacks.executor()};
  Lock lock{mutex_};
  bans_.erase(segment);
  if (stop_) claimed.set_value(false);
  claims_.emplace_back(segment, claimed);
  lock.unlock();
  bell_->ring();
  return claimed.future();
}

void Instance::await_position(std::uint64_t position, const std::shared_ptr<Doorbell>& bell) {
  const Lock lock{mutex_};
  std::erase_if(waiters_, [](const auto& waiter) { return waiter.expired(); });
  waiters_.push_back(bell);
  awaited_ = std::max(awaited_, position);
  for (const auto& [id, held] : held_) held.actor.send(awaiting());
}

AwaitPosition Instance::awaiting() {
  return {awaited_, [weak = weak_from_this()] {
            if (const auto self = weak.lock()) self->ring_waiters();
          }};
}

void Instance::ring_waiters() {
  Lock lock{mutex_};
  const std::vector<std::weak_ptr<Doorbell>> waiters = waiters_;
  lock.unlock();
  for (const auto& waiter : waiters) {
    if (const auto bell = waiter.lock()) bell->ring();
  }
}

}  // namespace weir::processor
