#pragma once

// What an operator asks of a processor that may be running. Each becomes a wish in its header, and answers as
// the call of AnyProcessor does.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <weir/processor_handle.hpp>

#include "actors/services.hpp"
#include "persistence/processor/layout.hpp"

namespace weir::processor {

using ServicesPtr = std::shared_ptr<Services>;

Future<bool> split_segment(const ServicesPtr& services, const Layout& layout, std::uint32_t id);
Future<bool> merge_segment(const ServicesPtr& services, const Layout& layout, std::uint32_t id);
Future<bool> scale_segments(const ServicesPtr& services, const Layout& layout, std::size_t segments);
Future<bool> release_segment(ServicesPtr services, Layout layout, std::uint32_t id, Duration ban);

Future<bool> retry_key(ServicesPtr services, Layout layout, std::string key);
Future<bool> retry_next_key(ServicesPtr services, Layout layout,
                            std::function<bool(const EventLetter&)> filter);
Future<bool> discard_key_letters(ServicesPtr services, Layout layout, std::string key,
                                 std::optional<Token> event);

}  // namespace weir::processor
