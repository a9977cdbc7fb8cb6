#include <weir/client.hpp>
#include <weir/processor_handle.hpp>

#include "actors/processor/changes.hpp"
#include "actors/processor/monitoring.hpp"
#include "actors/processor/wishes.hpp"
#include "core/names.hpp"
#include "persistence/processor/contents.hpp"

namespace weir {
namespace processor {
namespace {

/// Gives the user what `call(services, layout)` answers.
template <class Call>
auto about_processor(const std::shared_ptr<Services>& services, const std::string& name, Call call) {
  return services->hand_over(
      find_processor(services->store, name).then([services, call = std::move(call)](const Layout& layout) {
        return call(services, layout);
      }));
}

}  // namespace
}  // namespace processor

using processor::about_processor;
using processor::Layout;

AnyProcessor Client::processor(std::string name) const { return {services_, std::move(name)}; }

Future<std::vector<std::string>> Client::processors() const {
  return services_->hand_over(
      store::read_names(services_->store, processor::catalogue, processor::catalogue_index));
}

AnyProcessor::AnyProcessor(std::shared_ptr<Services> services, std::string name)
    : services_{std::move(services)}, name_{std::move(name)} {
  check_name(name_, "a processor's name");
}

Future<ProcessorStatus> AnyProcessor::status() const {
  return about_processor(services_, name_, processor::read_processor_status);
}

Future<void> AnyProcessor::caught_up() const {
  return services_->hand_over(processor::await_catching_up(services_, name_, nullptr));
}

Future<std::optional<std::string>> AnyProcessor::read(std::string map, std::string key) const {
  return about_processor(
      services_, name_,
      [map = std::move(map), key = std::move(key)](const auto& services, const Layout& layout) {
        return processor::read_state(services->store, layout, map, key);
      });
}

Future<AnyProcessor::Entries> AnyProcessor::read_page(std::string map, std::string after,
                                                      std::size_t limit) const {
  return about_processor(
      services_, name_,
      [map = std::move(map), after = std::move(after), limit](const auto& services, const Layout& layout) {
        return processor::read_state_page(services->store, layout, map, after, limit);
      });
}

Future<bool> AnyProcessor::split(std::uint32_t segment) const {
  return about_processor(services_, name_, [segment](const auto& services, const Layout& layout) {
    return processor::split_segment(services, layout, segment);
  });
}

Future<bool> AnyProcessor::merge(std::uint32_t segment) const {
  return about_processor(services_, name_, [segment](const auto& services, const Layout& layout) {
    return processor::merge_segment(services, layout, segment);
  });
}

Future<bool> AnyProcessor::scale(std::size_t segments) const {
  return about_processor(services_, name_, [segments](const auto& services, const Layout& layout) {
    return processor::scale_segments(services, layout, segments);
  });
}

Future<bool> AnyProcessor::release(std::uint32_t segment, Duration ban) const {
  return about_processor(services_, name_, [segment, ban](const auto& services, const Layout& layout) {
    return processor::release_segment(services, layout, segment, ban);
  });
}

Future<void> AnyProcessor::reset(const ResetOptions& options) const {
  if (options.context) limits::policy_state_size.check(options.context->size(), "a reset's context");
  return about_processor(services_, name_, [options](const auto& services, const Layout& layout) {
    return processor::reset_processor({services, layout}, options);
  });
}

Future<void> AnyProcessor::remove() const {
  return about_processor(services_, name_, [](const auto& services, const Layout& layout) {
    return processor::remove_processor({services, layout});
  });
}

Future<std::vector<std::string>> AnyProcessor::parked_keys() const {
  return about_processor(services_, name_, [](const auto& services, const Layout& layout) {
    return store::read_names(services->store, layout.scope(), layout.parked());
  });
}

Future<std::vector<EventLetter>> AnyProcessor::letters(std::string key, std::size_t limit) const {
  return about_processor(services_, name_,
                         [key = std::move(key), limit](const auto& services, const Layout& layout) {
                           return processor::read_first_letters(services->store, layout, key, limit);
                         });
}

Future<bool> AnyProcessor::retry_letters(std::string key) const {
  return about_processor(services_, name_,
                         [key = std::move(key)](const auto& services, const Layout& layout) {
                           return processor::retry_key(services, layout, key);
                         });
}

Future<bool> AnyProcessor::retry_next_letters(std::function<bool(const EventLetter&)> filter) const {
  return about_processor(services_, name_,
                         [filter = std::move(filter)](const auto& services, const Layout& layout) {
                           return processor::retry_next_key(services, layout, filter);
                         });
}

Future<bool> AnyProcessor::discard_letters(std::string key, std::optional<Token> event) const {
  return about_processor(services_, name_,
                         [key = std::move(key), event](const auto& services, const Layout& layout) {
                           return processor::discard_key_letters(services, layout, key, event);
                         });
}

}  // namespace weir
