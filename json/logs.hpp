#pragma once

#include <string>

#include <weir/log_handle.hpp>
#include <weir/processor_handle.hpp>

#include "json/parts.hpp"
#include "messages/processor_output.pb.h"

namespace weir::json {

const SegmentStatus& furthest_behind(const ProcessorStatus& status);

output::LoggedEvent of(const Event<std::string>& event);
output::LogExtent of(const std::string& log, const LogStatus& status);
output::ProcessorReport of(const ProcessorStatus& status);
output::ParkedLetters::Letter of(const EventLetter& letter);
output::ProcessorAnswer answer(bool done, const std::string& message);

}  // namespace weir::json
