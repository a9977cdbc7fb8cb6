#pragma once

#include <atomic>
#include <memory>

#include "actors/courier.hpp"
#include "actors/doorbell.hpp"
#include "actors/processor/site.hpp"

namespace weir::processor {

/// Delivers a processor's one outbox, which keeps each key's effects in order across splits and merges. It
/// takes no lease, as couriers that overlap repeat nothing. Safe on any thread.
class Mailroom : public std::enable_shared_from_this<Mailroom> {
 public:
  /// `on_emptied` is called whenever it has delivered all that there was.
  Mailroom(SitePtr site, std::function<void()> on_emptied);

  /// Called once. The future is set some time after `close`.
  Future<void> open() { return run(shared_from_this()); }
  /// Says whether this is the instance that is to deliver.
  void set_on_duty(bool on_duty);
  /// Delivers what this instance's last commits may have left, on duty or not.
  void close();

 private:
  static Future<void> run(std::shared_ptr<Mailroom> self);
  Future<void> deliver();

  const SitePtr site_;
  const std::function<void()> on_emptied_;
  const std::shared_ptr<Courier> courier_;
  const std::shared_ptr<Doorbell> bell_ = std::make_shared<Doorbell>();
  std::atomic<bool> on_duty_ = false;
  std::atomic<bool> closed_ = false;
};

}  // namespace weir::processor
