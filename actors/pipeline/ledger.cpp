#include "actors/pipeline/ledger.hpp"

#include <algorithm>

namespace weir {

/// What claims share: a source's span of items, one item of a span, several claims joined, the watcher
/// of an item, or a backlog's bundle of those.
class Lineage {
 public:
  enum class Kind { span, item, joined, watched, bundle };

  explicit Lineage(Kind kind) : kind{kind} {}

  static const Lineage& of(const Claim& claim) { return *claim.lineage_; }

  void finish() {
    switch (kind) {
      case Kind::span:
        return ledger->span_finished(number);
      case Kind::item: {
        // The span goes first, so that a source that sees no item on its way also sees which spans are left.
        const std::shared_ptr<Ledger> source = of(span).ledger;
        if (watched) {
          const std::shared_ptr<ItemWatcher> told = of(watched).watcher;
          watched.finish();
          told->passed();
        }
        span.finish();
        --source->on_their_way_;
        return source->waiters_.wake_all();
      }
      case Kind::watched:
        return watcher->finished(skipped);
      case Kind::joined:
      case Kind::bundle:
        for (Claim& part : parts) part.finish();
    }
  }

  template <class Visit>
  void for_each_span(const Visit& visit) const {
    if (kind == Kind::item) visit(span);
    if (kind != Kind::joined) return;
    for (const Claim& part : parts) of(part).for_each_span(visit);
  }

  /// Visits the claims on watchers and on bundles, without looking into those.
  template <class Visit>
  static void for_each_watched(const Claim& claim, const Visit& visit) {
    if (!claim) return;
    const Lineage& own = of(claim);
    if (own.kind == Kind::watched || own.kind == Kind::bundle) return visit(claim);
    for_each_watched(own.watched, visit);
    for (const Claim& part : own.parts) for_each_watched(part, visit);
  }

  static void for_each_watcher(const Claim& claim, const std::function<void(Lineage&)>& visit) {
    for_each_watched(claim, [&](const Claim& found) {
      Lineage& own = *found.lineage_;
      if (own.kind == Kind::watched) return visit(own);
      const std::lock_guard lock{own.growing};
      for (const Claim& part : own.parts) for_each_watcher(part, visit);
    });
  }

  void add_to_bundle(const Claim& claim) {
    const std::lock_guard lock{growing};
    if (parts.empty() || parts.back().lineage_ != claim.lineage_) parts.push_back(claim.fork());
  }

  const Kind kind;
  std::atomic<int> claims = 1;
  std::atomic<bool> dropped = false;
  // Of a span.
  std::shared_ptr<Ledger> ledger;
  std::uint64_t number = 0;
  // Of an item.
  Claim span;
  Claim watched;
  // Of joined claims, and of a bundle.
  std::vector<Claim> parts;
  SpinLock growing;
  // Of a watcher.
  std::shared_ptr<ItemWatcher> watcher;
  std::atomic<bool> skipped = false;
};

Claim& Claim::operator=(Claim&& other) noexcept {
  Claim replaced{std::move(other)};
  std::swap(lineage_, replaced.lineage_);
  return *this;
}

Claim Claim::join(std::vector<Claim> claims) {
  if (claims.size() <= 1) return claims.empty() ? Claim{} : std::move(claims.front());
  Claim joined{new Lineage{Lineage::Kind::joined}};
  joined.lineage_->parts = std::move(claims);
  return joined;
}

Claim Claim::fork() const {
  if (lineage_ != nullptr) lineage_->claims.fetch_add(1, std::memory_order_relaxed);
  return Claim{lineage_};
}

void Claim::skip() {
  Lineage::for_each_watcher(*this, [](Lineage& watched) { watched.skipped = true; });
  finish();
}

void Claim::blame(const Failure& failure) const {
  Lineage::for_each_watcher(*this, [&](const Lineage& watched) { watched.watcher->failed(failure); });
}

void Claim::release(bool finished) {
  Lineage* const lineage = std::exchange(lineage_, nullptr);
  if (!finished) lineage->dropped = true;
  if (lineage->claims.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  const std::unique_ptr<Lineage> last{lineage};
  if (!last->dropped) last->finish();
}

void Backlog::absorb(Claim claim) {
  if (!claim) return;
  Lineage::of(claim).for_each_span([this](const Claim& span) {
    const auto held = std::ranges::find_if(
        spans_, [&](const Claim& other) { return Lineage::of(other).ledger == Lineage::of(span).ledger; });
    if (held == spans_.end()) {
      spans_.push_back(span.fork());
    } else if (Lineage::of(span).number < Lineage::of(*held).number) {
      std::exchange(*held, span.fork()).finish();
    }
  });
  Lineage::for_each_watched(claim, [this](const Claim& watched) {
    if (!watched_) watched_ = Claim{new Lineage{Lineage::Kind::bundle}};
    watched_.lineage_->add_to_bundle(watched);
  });
  claim.finish();
}

void Backlog::derive(std::vector<Claim>& claims) const {
  for (const Claim& span : spans_) claims.push_back(Ledger::item_in(span));
  if (watched_) claims.push_back(watched_.fork());
}

void Backlog::finish() {
  watched_.finish();
  for (Claim& span : spans_) span.finish();
  spans_.clear();
}

Claim Ledger::item_in(const Claim& span) {
  Claim item{new Lineage{Lineage::Kind::item}};
  item.lineage_->span = span.fork();
  ++Lineage::of(span).ledger->on_their_way_;
  return item;
}

void Ledger::open_span() {
  if (open_span_) return;
  open_span_ = Claim{new Lineage{Lineage::Kind::span}};
  open_span_.lineage_->ledger = shared_from_this();
  open_span_.lineage_->number = spans_opened_++;
}

Claim Ledger::admit(std::shared_ptr<ItemWatcher> watcher) {
  std::unique_lock lock{span_lock_};
  open_span();
  Claim item = item_in(open_span_);
  lock.unlock();
  if (!watcher) return item;
  item.lineage_->watched = Claim{new Lineage{Lineage::Kind::watched}};
  item.lineage_->watched.lineage_->watcher = std::move(watcher);
  return item;
}

void Ledger::seal(std::optional<messages::Checkpoint> checkpoint) {
  std::unique_lock span_lock{span_lock_};
  open_span();
  Claim span = std::move(open_span_);
  span_lock.unlock();
  {
    const std::lock_guard lock{mutex_};
    sealed_.push_back({std::move(checkpoint)});
    spans_waiting_ = sealed_.size();
  }
  span.finish();
}

void Ledger::span_finished(std::uint64_t number) {
  const std::lock_guard lock{mutex_};
  sealed_[number - first_sealed_].finished = true;
  std::optional<messages::Checkpoint> safe;
  for (; !sealed_.empty() && sealed_.front().finished; sealed_.pop_front(), ++first_sealed_) {
    if (sealed_.front().checkpoint) safe = std::move(sealed_.front().checkpoint);
  }
  // Under the lock, so that checkpoints are passed on in order.
  if (safe) on_safe_(std::move(*safe));
  spans_waiting_ = sealed_.size();
  waiters_.wake_all();
}

}  // namespace weir
