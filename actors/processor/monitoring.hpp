#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <weir/processor_handle.hpp>

#include "actors/doorbell.hpp"
#include "actors/services.hpp"
#include "persistence/processor/layout.hpp"

namespace weir::processor {

Future<ProcessorStatus> read_processor_status(std::shared_ptr<Services> services, Layout layout);

/// As `AnyProcessor::caught_up`. `on_begin` gets the position, and a bell that cuts the wait between looks.
Future<void> await_catching_up(std::shared_ptr<Services> services, std::string name,
                               std::function<void(std::uint64_t, const std::shared_ptr<Doorbell>&)> on_begin);

}  // namespace weir::processor
