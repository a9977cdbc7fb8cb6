#include "actors/processor/switch.hpp"

#include "actors/processor/monitoring.hpp"
#include "controllers/processor/strategies.hpp"
#include "controllers/processor/topology.hpp"
#include "core/names.hpp"

namespace weir {
namespace processor {
namespace {

void check_definition(const detail::ProcessorDefinition& definition) {
  const ProcessorOptions& options = definition.options;
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) throw InvalidArgument{fmt::format(R"(processor "{}": {})", definition.name, what)};
  };
  check_name(definition.name, "a processor's name");
  check_name(options.sequencing.name, "the name of a processor's sequencing");
  check_segment_count(options.segments);
  limits::events_per_batch.check(options.batch_size, "the processor's batch");
  require(options.batch_size > 0, "batch_size must be at least 1");
  require(options.timeout > Duration::zero(), "timeout must be positive");
  require(options.claim_interval > Duration::zero(), "claim_interval must be positive");
  require(options.error_delay > Duration::zero(), "error_delay must be positive");
  require(options.max_error_delay >= options.error_delay, "max_error_delay must not be below error_delay");
  require(options.on_error != OnError::dead_letter || stores_every_batch(options.progress),
          "dead letters commit with the token, so they need the default progress strategy");
}

}  // namespace

SitePtr make_site(const std::shared_ptr<Node>& node, detail::ProcessorDefinition definition) {
  check_definition(definition);
  Layout layout{LogLayout{definition.log}, definition.name};
  auto site = std::make_shared<const Site>(Site{node, std::move(definition), std::move(layout)});
  enrol(site).get();
  return site;
}

std::shared_ptr<Instance> Switch::instance() {
  const std::lock_guard lock{mutex_};
  return instance_;
}

void Switch::start() {
  const std::lock_guard lock{mutex_};
  if (instance_ && !instance_->stopping()) return;
  if (instance_ && !gone_.future().ready())
    throw WrongState{fmt::format(R"(processor "{}" is still stopping)", site_->definition.name)};
  auto next = std::make_shared<Instance>(site_, max_segments_);
  // With two handlers under one name, each would miss the other's segments.
  const std::string what = fmt::format(R"(a processor named "{}")", site_->definition.name);
  site_->node->reserve(what);
  const Promise<void> gone;
  next->ended().on_ready([node = site_->node, what, gone](const Future<void>& ended) {
    node->free(what);
    gone.follow(ended);
  });
  site_->node->take_on(next);
  instance_ = std::move(next);
  gone_ = gone;
}

Future<void> Switch::stop(StopHandler how) {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<Instance> instance = instance_;
  Future<void> gone = gone_.future();
  lock.unlock();
  instance->stop(how);
  return gone;
}

void Switch::set_max_segments(std::size_t most) {
  const std::lock_guard lock{mutex_};
  max_segments_ = most;
  instance_->set_max_segments(most);
}

}  // namespace processor

Processor Runtime::start_processor(detail::ProcessorDefinition definition) {
  const auto instance =
      std::make_shared<processor::Switch>(processor::make_site(node_, std::move(definition)));
  instance->start();
  return Processor{instance};
}

Processor::Processor(std::shared_ptr<processor::Switch> instance)
    : AnyProcessor{instance->site()->services(), instance->site()->definition.name},
      instance_{std::move(instance)} {}

Future<void> Processor::pause() const { return services()->hand_over(instance_->stop({StopReason::none})); }

Future<void> Processor::stop(Duration limit) const {
  // The last part of the limit is for giving up the claims.
  const Future<void> gone =
      instance_->stop({StopReason::shutdown, limit - std::min<Duration>(limit / 4, std::chrono::seconds{1})});
  const Promise<void> over{services()->callbacks.executor()};
  auto deadline = std::make_shared<Timer>(services()->clock->after(limit, [over] { over.set_value(); }));
  gone.on_ready([over, deadline](const Future<void>& /*ended*/) { over.set_value(); });
  return over.future();
}

void Processor::resume() const { instance_->start(); }
std::vector<HeldSegment> Processor::held() const { return instance_->instance()->held(); }
void Processor::set_max_segments(std::size_t most) const { instance_->set_max_segments(most); }
Future<bool> Processor::claim(std::uint32_t segment) const { return instance_->instance()->claim(segment); }

Future<void> Processor::caught_up() const {
  const auto hurry = [instance = instance_->instance()](std::uint64_t position, const auto& bell) {
    instance->await_position(position, bell);
  };
  return services()->hand_over(processor::await_catching_up(services(), name(), hurry));
}

Future<void> Processor::reset(const ResetOptions& options) const {
  const processor::Site& site = *instance_->site();
  const processor::Changer changer{services(), site.layout, site.node->lease_period(),
                                   site.options().on_reset};
  return services()->hand_over(processor::reset_processor(changer, options));
}

}  // namespace weir
