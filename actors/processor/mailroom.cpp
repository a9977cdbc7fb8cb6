#include "actors/processor/mailroom.hpp"

namespace weir::processor {
namespace {

Future<void> record_refusal(const SitePtr& site, const messages::Outgoing& /*refused*/,
                            const std::string& why, const store::Postmark& postmark) {
  const Layout& layout = site->layout;
  site->warn("an effect of its handler was refused: " + why);
  store::Commit commit{
      .scope = layout.scope(),
      .writes = {store::Increment{layout.refusals()}, store::Put{layout.last_refusal(), why}}};
  return store::commit_posted(site->store(), std::move(commit), postmark).then([](const auto& /*result*/) {});
}

}  // namespace

Mailroom::Mailroom(SitePtr site, std::function<void()> on_emptied)
    : site_{std::move(site)},
      on_emptied_{std::move(on_emptied)},
      courier_{std::make_shared<Courier>(site_->services(), site_->layout.scope(), site_->layout.outbox(),
                                         std::bind_front(record_refusal, site_))} {}

void Mailroom::set_on_duty(bool on_duty) {
  if (!on_duty_.exchange(on_duty) && on_duty) bell_->ring();
}

void Mailroom::close() {
  closed_ = true;
  bell_->ring();
}

Future<void> Mailroom::run(std::shared_ptr<Mailroom> self) {
  const Site& site = *self->site_;
  const auto ring = ringer(self->bell_);
  const store::Watch watch = site.store().watch(site.layout.scope(), site.layout.outbox(), ring);
  for (std::uint32_t failures = 0;;) {
    const bool last = self->closed_;
    Timer retry;
    try {
      if (self->on_duty_ || last) co_await self->deliver();
      failures = 0;
    } catch (const ShutDown&) {
      co_return;
    } catch (const std::exception& error) {
      site.warn(fmt::format("its handler's effects wait to be delivered: {}", error.what()));
      retry = site.services()->clock->after(site.error_delay(++failures), ring);
    }
    if (last) co_return;
    co_await self->bell_->next_ring();
  }
}

Future<void> Mailroom::deliver() {
  // Other instances may go on adding to it, and one of them will take over.
  constexpr int most_last_pages = 256;
  const Layout& layout = site_->layout;
  int last_pages = 0;
  for (store::Position reached; closed_ ? ++last_pages <= most_last_pages : on_duty_.load();) {
    const store::Position before = reached;
    reached = co_await courier_->deliver(before, std::stop_token{});
    if (reached == before) {
      if (before != store::Position{}) on_emptied_();
      co_return;
    }
    site_->store().commit(
        {.scope = layout.scope(), .writes = {store::TrimThrough{layout.outbox(), reached}}});
  }
}

}  // namespace weir::processor
