#include "controllers/processor/progress.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace weir {
namespace processor {

Progress::Progress(Segment segment, std::uint64_t stored, std::shared_ptr<Clock> clock,
                   std::shared_ptr<detail::Executor> executor)
    : segment_{segment},
      clock_{std::move(clock)},
      executor_{std::move(executor)},
      consumed_{stored},
      stored_{stored} {}

void Progress::open(std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  wake_ = std::move(wake);
}

void Progress::set_consumed(std::uint64_t position) {
  const std::lock_guard lock{mutex_};
  consumed_ = position;
}

void Progress::set_stored(std::uint64_t position) {
  const std::lock_guard lock{mutex_};
  stored_ = position;
}

void Progress::begin_cycle() {
  const std::lock_guard lock{mutex_};
  woken_ = false;
}

void Progress::close() {
  const std::lock_guard lock{mutex_};
  wake_ = nullptr;
  timer_ = {};
}

}  // namespace processor

namespace {

std::optional<Token> token_unless_first(std::uint64_t position) {
  return position == 0 ? std::nullopt : std::optional{Token{position}};
}

}  // namespace

Segment SegmentProgressContext::segment() const { return progress_->segment_; }
Time SegmentProgressContext::now() const { return progress_->clock_->now(); }

std::optional<Token> SegmentProgressContext::last_consumed_token() const {
  const std::lock_guard lock{progress_->mutex_};
  return token_unless_first(progress_->consumed_);
}

std::optional<Token> SegmentProgressContext::stored_token() const {
  const std::lock_guard lock{progress_->mutex_};
  return token_unless_first(progress_->stored_);
}

Future<void> SegmentProgressContext::persist(std::optional<Token> candidate,
                                             SegmentTransaction& transaction) const {
  const std::uint64_t position = candidate.value_or(Token{}).position;
  const Promise<void> persisted{progress_->executor_};
  const std::lock_guard lock{progress_->mutex_};
  if (position > progress_->consumed_) {
    throw InvalidArgument{
        fmt::format("position {} cannot be stored, as segment {} has consumed only up to {}", position,
                    segment().id, progress_->consumed_)};
  }
  if (position <= progress_->stored_) {
    persisted.set_value();
  } else {
    transaction.position = std::max(transaction.position, position);
    transaction.persisted.push_back(persisted);
  }
  return persisted.future();
}

void SegmentProgressContext::schedule_worker() const {
  const std::lock_guard lock{progress_->mutex_};
  if (progress_->wake_ && !std::exchange(progress_->woken_, true)) progress_->wake_();
}

void SegmentProgressContext::schedule_worker(Duration delay) const {
  const std::lock_guard lock{progress_->mutex_};
  if (!progress_->wake_) return;
  progress_->timer_ = progress_->clock_->after(delay, [weak = progress_->weak_from_this()] {
    if (auto progress = weak.lock()) SegmentProgressContext{std::move(progress)}.schedule_worker();
  });
}

}  // namespace weir
