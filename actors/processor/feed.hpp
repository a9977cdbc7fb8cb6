#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "actors/processor/site.hpp"
#include "controllers/processor/dealer.hpp"

namespace weir::processor {

/// One instance's read of the log: it makes the reads that its Dealer asks for. Safe on any thread.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  static std::shared_ptr<Feed> open(SitePtr site);
  explicit Feed(SitePtr site) : site_{std::move(site)} {}

  // As in Dealer. `poke` is called when the segment has something new, and must not block.

  void join(Segment segment, std::uint64_t after, std::uint64_t until, std::function<void()> poke);
  void leave(std::uint32_t id);
  Hand take(std::uint32_t id, std::size_t most);
  bool exhausted(std::uint32_t id);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void read_on(Lock lock);
  void receive(Dealer::Read read, const Future<std::vector<store::LogEntry>>& answer);

  const SitePtr site_;
  store::Watch watch_;
  std::mutex mutex_;
  Dealer dealer_;
  std::map<std::uint32_t, std::function<void()>> pokes_;
};

}  // namespace weir::processor
