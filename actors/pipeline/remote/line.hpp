#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/doorbell.hpp"
#include "actors/lease.hpp"
#include "actors/run_clock.hpp"
#include "actors/services.hpp"
#include "persistence/pipeline/line_layout.hpp"

namespace weir::remote {

using messages::Signal;

struct LineTerms {
  LineLayout layout;
  /// Of the owner's lease on the run. Both ends commit under it, so the line ends with that lease.
  store::Fence fence;
  Duration period;
  /// Whether this is the owner's end.
  bool owner = false;
};

/// For a new line of the run's owner, and for the other end of one.
LineTerms owners_terms(const std::string& run, const LeaseTerms& lease);
LineTerms guests_terms(const messages::Invitation& invitation);

/// One end of the talk between a run's owner and a node that works for it. Signals arrive once and in order,
/// or else the line breaks. It also breaks when either end has been silent for a period, and the silent end
/// knows that first. The guest's end breaks before the owner's lease can pass to another. Safe on any thread.
class Line : public std::enable_shared_from_this<Line> {
 public:
  /// They are called on any thread, and must not block. After `broken`, calls of either are to be ignored.
  struct Ear {
    /// With none if the other end only said that it is alive.
    std::function<void(std::vector<Signal>)> heard;
    std::function<void(std::string why)> broken;
  };

  Line(std::shared_ptr<Services> services, LineTerms terms, Ear ear);

  const std::string& id() const { return terms_.layout.id; }

  /// Opens the owner's end, and asks a host of the pipeline to open the other.
  void invite(const std::string& pipeline, const std::string& host);
  /// Opens the guest's end.
  void accept();
  /// The store's time. It may be asked for once something has been heard.
  RunClock clock() const { return *store_clock_; }

  /// Queues a signal for the next `flush`. A checkpoint, a policy or figures replace those that still wait.
  void send(Signal signal);
  void flush();
  /// The guest says that it has left. Set when all that it had queued has been sent, or cannot be.
  Future<void> leave();
  /// Ends the line now. The owner's end also erases it, so that the other can commit nothing more.
  void drop();

 private:
  static Future<void> speak(std::shared_ptr<Line> self, std::optional<store::Commit> invitation);
  /// Nothing if the line has ended.
  std::optional<store::Commit> next_commit(std::uint64_t number);
  void confirm(Time asked_at);
  void listen(Time store_now);
  void watch_owner();
  void hear(const std::vector<store::LogEntry>& entries);
  Timer break_at(Time due, std::string why) const;

  const std::shared_ptr<Services> services_;
  const LineTerms terms_;
  const Ear ear_;
  const std::string outgoing_ = terms_.owner ? terms_.layout.orders() : terms_.layout.reports();
  const std::string incoming_ = terms_.owner ? terms_.layout.reports() : terms_.layout.orders();
  const Promise<void> ended_;
  Doorbell bell_;

  std::mutex mutex_;
  std::deque<Signal> queue_;
  /// The queued signals that a later one replaces, by kind and subject.
  std::map<std::pair<int, std::uint64_t>, Signal*> replaceable_;
  bool leaving_ = false;
  bool dropped_ = false;
  std::uint64_t last_heard_ = 0;
  std::optional<store::Position> heard_through_;
  store::Watch tail_;
  Timer own_silence_;
  Timer others_silence_;
  std::optional<RunClock> store_clock_;
  /// On this process's clock, no later than the end of the owner's lease.
  Time owned_until_ = never;
  Timer owners_lapse_;
  Timer next_look_;
};

}  // namespace weir::remote
