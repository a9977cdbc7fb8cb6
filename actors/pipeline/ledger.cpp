#include "actors/pipeline/ledger.hpp"

#include <algorithm>

namespace weir {

/// What claims share: a source's span of items, one item of a span, or several claims joined.
class Lineage {
 public:
  enum class Kind { span, item, joined };

  explicit Lineage(Kind kind) : kind{kind} {}

  static const Lineage& of(const Claim& claim) { return *claim.lineage_; }

  void finish() {
    switch (kind) {
      case Kind::span:
        return ledger->span_finished(number);
      case Kind::item: {
        // The span goes first, so that a source that sees no item on its way also sees which spans are left.
        const std::shared_ptr<Ledger> source = of(span).ledger;
        span.finish();
        --source->on_their_way_;
        return source->waiters_.wake_all();
      }
      case Kind::joined:
        for (Claim& part : parts) part.finish();
    }
  }

  template <class Visit>
  void for_each_span(const Visit& visit) const {
    if (kind == Kind::item) visit(span);
    for (const Claim& part : parts) of(part).for_each_span(visit);
  }

  const Kind kind;
  std::atomic<int> claims = 1;
  std::atomic<bool> dropped = false;
  // Of a span.
  std::shared_ptr<Ledger> ledger;
  std::uint64_t number = 0;
  // Of an item.
  Claim span;
  // Of joined claims.
  std::vector<Claim> parts;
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
  claim.finish();
}

void Backlog::derive(std::vector<Claim>& claims) const {
  for (const Claim& span : spans_) claims.push_back(Ledger::item_in(span));
}

void Backlog::finish() {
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

Claim Ledger::admit() {
  const std::lock_guard lock{span_lock_};
  open_span();
  return item_in(open_span_);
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
