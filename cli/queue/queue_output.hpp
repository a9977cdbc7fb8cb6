#pragma once

#include <string>
#include <utility>
#include <vector>

#include <weir/queue_handle.hpp>

namespace weir::cli {

using NamedStats = std::pair<std::string, QueueStats>;

std::string queue_text(const NamedStats& queue, bool json);
std::string queues_text(const std::vector<NamedStats>& queues, bool json);
std::string message_text(const MessageInfo& message, bool json);
std::string messages_text(const MessagePage& page, bool json);
/// `done` is what was done to them, such as "deleted".
std::string change_text(const std::string& queue, std::string_view done, std::size_t messages, bool json);

}  // namespace weir::cli
