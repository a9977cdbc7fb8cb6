#include "controllers/processor/strategies.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include <weir/limits.hpp>

namespace weir {
namespace processor {

/// One segment's events whose work goes on, and how far each participant has come. Safe on any thread.
class Unfinished {
 public:
  Unfinished(SegmentProgressContext context, const std::vector<std::string>& participants)
      : context_{std::move(context)} {
    for (const std::string& name : participants) declared_[name] = context_.stored_token().value_or(Token{});
  }

  void begin(Token event) {
    const std::lock_guard lock{mutex_};
    ++events_[event].open;
  }

  void end(Token event, std::optional<std::string> failure) {
    const std::lock_guard lock{mutex_};
    const auto found = events_.find(event);
    if (found == events_.end()) return;
    const bool matters = failure || found == events_.begin();
    if (failure) {
      found->second.failure = std::move(failure);
      failed_ = true;
    } else if (--found->second.open == 0) {
      events_.erase(found);
    }
    if (matters || awaits_room_) context_.schedule_worker();
  }

  void forget(Token event) {
    const std::lock_guard lock{mutex_};
    events_.erase(event);
  }

  void declare(const std::string& participant, Token token) {
    const std::lock_guard lock{mutex_};
    const auto found = declared_.find(participant);
    if (found == declared_.end())
      throw NotFound{fmt::format(R"(the progress strategy has no participant named "{}")", participant)};
    found->second = std::max(found->second, token);
    context_.schedule_worker();
  }

  void throw_any_failure() {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(failed_, false)) return;
    for (const auto& [event, work] : events_) {
      if (work.failure)
        throw Error{fmt::format("event {} was not finished: {}", event.position, *work.failure)};
    }
  }

  void persist(SegmentTransaction& transaction) {
    Token safe = context_.last_consumed_token().value_or(Token{});
    const std::lock_guard lock{mutex_};
    if (!events_.empty()) safe = std::min(safe, Token{events_.begin()->first.position - 1});
    for (const auto& [name, token] : declared_) safe = std::min(safe, token);
    context_.persist(safe, transaction);
  }

  std::size_t count() {
    const std::lock_guard lock{mutex_};
    awaits_room_ = events_.size() >= limits::unfinished_items;
    return events_.size();
  }

 private:
  struct Work {
    int open = 0;
    std::optional<std::string> failure;
  };

  const SegmentProgressContext context_;
  std::mutex mutex_;
  std::map<Token, Work> events_;
  std::map<std::string, Token> declared_;
  bool failed_ = false;
  bool awaits_room_ = false;
};

namespace {

class EveryBatch final : public SegmentProgressStrategy {
 public:
  explicit EveryBatch(SegmentProgressContext context) : context_{std::move(context)} {}
  void on_commit(SegmentTransaction& transaction) override {
    context_.persist(context_.last_consumed_token(), transaction);
  }

 private:
  SegmentProgressContext context_;
};

/// A type of its own, so that it can be told from other factories.
struct MakeEveryBatch {
  std::unique_ptr<SegmentProgressStrategy> operator()(SegmentProgressContext context) const {
    return std::make_unique<EveryBatch>(std::move(context));
  }
};

class AtIntervals final : public SegmentProgressStrategy {
 public:
  AtIntervals(SegmentProgressContext context, Duration interval)
      : context_{std::move(context)}, interval_{interval}, due_{later(context_.now(), interval)} {}

  void on_commit(SegmentTransaction& transaction) override {
    if (context_.last_consumed_token() == context_.stored_token()) return;
    const Time now = context_.now();
    if (now < due_) return context_.schedule_worker(due_ - now);
    due_ = later(now, interval_);
    on_release(transaction);
  }
  void on_release(SegmentTransaction& transaction) override {
    context_.persist(context_.last_consumed_token(), transaction);
  }

 private:
  SegmentProgressContext context_;
  Duration interval_;
  Time due_;
};

class Deferred final : public SegmentProgressStrategy {
 public:
  Deferred(SegmentProgressContext context, const std::vector<std::string>& participants)
      : events_{std::make_shared<Unfinished>(std::move(context), participants)} {}

  std::any before_batch() override { return DeferredProgress{events_}; }
  void on_skipped(Token event) override { events_->forget(event); }
  void on_commit(SegmentTransaction& transaction) override {
    events_->throw_any_failure();
    events_->persist(transaction);
  }
  std::size_t unfinished() const override { return events_->count(); }
  void on_release(SegmentTransaction& transaction) override { events_->persist(transaction); }

 private:
  std::shared_ptr<Unfinished> events_;
};

}  // namespace

bool stores_every_batch(const ProgressFactory& factory) {
  return !factory || factory.target<MakeEveryBatch>() != nullptr;
}

}  // namespace processor

class Deferral::Work {
 public:
  Work(std::shared_ptr<processor::Unfinished> events, Token event)
      : events_{std::move(events)}, event_{event} {
    events_->begin(event_);
  }
  ~Work() {
    if (!ended_) end("its deferral was dropped");
  }

  void end(std::optional<std::string> failure) {
    if (!ended_.exchange(true)) events_->end(event_, std::move(failure));
  }

 private:
  const std::shared_ptr<processor::Unfinished> events_;
  const Token event_;
  std::atomic<bool> ended_ = false;
};

Deferral::Deferral(std::shared_ptr<processor::Unfinished> events, Token event) {
  if (event == Token{}) throw InvalidArgument{"only an event can be deferred, and they are numbered from 1"};
  work_ = std::make_shared<Work>(std::move(events), event);
}

void Deferral::finish() const { work_->end(std::nullopt); }
void Deferral::fail(const std::string& cause) const { work_->end(cause); }

void DeferredProgress::declare_safe(const std::string& participant, Token token) const {
  events_->declare(participant, token);
}

ProgressFactory progress::every_batch() { return processor::MakeEveryBatch{}; }

ProgressFactory progress::at_intervals(Duration interval) {
  if (!(interval > Duration::zero()))
    throw InvalidArgument{"a progress strategy's interval must be positive"};
  return [interval](SegmentProgressContext context) {
    return std::make_unique<processor::AtIntervals>(std::move(context), interval);
  };
}

ProgressFactory progress::deferred(std::vector<std::string> participants) {
  return [participants = std::move(participants)](SegmentProgressContext context) {
    return std::make_unique<processor::Deferred>(std::move(context), participants);
  };
}

}  // namespace weir
