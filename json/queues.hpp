#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <weir/queue_handle.hpp>

#include "json/parts.hpp"
#include "messages/queue_output.pb.h"

namespace weir::json {

output::QueueFigures of(const std::string& name, const QueueStats& stats);
output::QueueList of(const std::vector<std::pair<std::string, QueueStats>>& queues);
output::QueuedMessage of(const MessageInfo& message);
output::QueuedMessages of(const MessagePage& page);
output::QueueChange queue_change(const std::string& queue, std::size_t messages);

}  // namespace weir::json
