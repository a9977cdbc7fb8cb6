#pragma once

#include <memory>
#include <mutex>

#include "actors/processor/instance.hpp"

namespace weir::processor {

/// Checks the definition, and enters the processor in the store. It blocks.
SitePtr make_site(const std::shared_ptr<Node>& node, detail::ProcessorDefinition definition);

/// What a Processor's copies share: the instance that is running, or that ran last. Safe on any thread.
class Switch {
 public:
  explicit Switch(SitePtr site) : site_{std::move(site)}, max_segments_{site_->options().max_segments} {}

  const SitePtr& site() const { return site_; }
  std::shared_ptr<Instance> instance();
  void start();
  /// Answers once the instance has ended and its name is free.
  Future<void> stop(StopHandler how);
  void set_max_segments(std::size_t most);

 private:
  const SitePtr site_;
  std::mutex mutex_;
  std::size_t max_segments_;
  std::shared_ptr<Instance> instance_;
  Promise<void> gone_;
};

}  // namespace weir::processor
