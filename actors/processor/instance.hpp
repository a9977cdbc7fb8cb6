#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "actors/processor/changes.hpp"
#include "actors/processor/mailroom.hpp"
#include "actors/processor/segment_actor.hpp"

namespace weir::processor {

/// Creates the processor if the store lacks it, and stores this process's sequencing and terms of reset in
/// the header. Fails with Conflict if that has another log or sequencing.
Future<void> enrol(SitePtr site);

/// This process's part in a processor, from a start to a stop. It holds its share of the segments, with an
/// actor for each, and does what operators have asked. Safe on any thread.
class Instance final : public Duty, public std::enable_shared_from_this<Instance> {
 public:
  Instance(SitePtr site, std::size_t max_segments);

  Future<void> begin() override;
  void stop(StopHandler how) override;
  std::optional<HostedWork> hosted() override;
  bool stopping();
  Future<void> ended() const { return ended_.future(); }

  // As in Processor.
  std::vector<HeldSegment> held();
  void set_max_segments(std::size_t most);
  Future<bool> claim(std::uint32_t segment);

  /// Has idle segments store this position when they reach it. The bell is rung as they do, while it lives.
  void await_position(std::uint64_t position, const std::shared_ptr<Doorbell>& bell);

 private:
  struct Holding {
    Segment segment;
    std::uint64_t until = 0;
    std::shared_ptr<Gauge> gauge;
    SegmentAddress actor;
    bool leaving = false;
    /// The ids of the wishes that its actor has been sent.
    std::set<std::uint64_t> retries = {};

    void dismiss();
  };
  using Ends = std::map<std::uint32_t, std::uint64_t>;
  using Lock = std::unique_lock<std::mutex>;

  static Future<void> run(std::shared_ptr<Instance> self);
  /// Answers with when to do so again.
  Future<Time> review();
  Future<void> take(std::vector<std::uint32_t> ids, std::size_t most);
  void serve(const spread::Won& won, Segment segment, std::uint64_t until, const View& view,
             const std::shared_ptr<const Header>& header);
  void ring_waiters();
  /// What is left of a segment's wait after a failure.
  Duration wait_of(const View& view, std::uint32_t id) const;

  // These need the lock.
  void obey(const View& view, const Ends& ends);
  /// Those that the holding has not been given yet.
  std::vector<RetryLetters> new_retries(const Header& header, Holding& held);
  std::size_t capacity();
  std::size_t active() const;
  AwaitPosition awaiting();

  const SitePtr site_;
  const std::shared_ptr<Doorbell> bell_ = std::make_shared<Doorbell>();
  const std::shared_ptr<Feed> feed_ = Feed::open(site_);
  spread::Spreader spreader_;
  std::shared_ptr<Mailroom> mailroom_;
  const Promise<void> ended_;
  /// The ids of the wishes for retries that have been passed to an actor. Only `run` uses it.
  std::set<std::uint64_t> retries_begun_;

  std::mutex mutex_;
  std::optional<StopHandler> stop_;
  std::size_t max_segments_;
  spread::Share share_;
  std::map<std::uint32_t, Holding> held_;
  /// Until when each segment is to be left alone, and the most to hold meanwhile, so that another takes it.
  std::map<std::uint32_t, Time> bans_;
  std::size_t banned_capacity_ = 0;
  std::vector<std::pair<std::uint32_t, Promise<bool>>> claims_;
  /// Wishes that have been carried out here, and are still in the header.
  std::vector<Wish> granted_;
  std::uint64_t awaited_ = 0;
  std::vector<std::weak_ptr<Doorbell>> waiters_;
};

}  // namespace weir::processor
