#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "controllers/flow/flow_data.hpp"

namespace weir::flow {

/// A channel without a record has never had a message.
messages::ChannelState channel_state(const std::optional<std::string>& bytes);

/// A run's channels, by encoded key, over its data. A question that needs a part which is not in memory adds
/// it to `missing` and has no answer. A change needs the questions before it to have been answered.
class Channels {
 public:
  Channels(FlowData& data, std::vector<std::string>& missing) : data_{data}, missing_{missing} {}

  std::optional<messages::ChannelState> state(const std::string& channel);
  std::optional<bool> is_pending(const std::string& channel, std::uint64_t id);
  /// The ids of the oldest `count` messages, of which the channel must have as many.
  std::optional<std::vector<std::uint64_t>> oldest(const std::string& channel, std::uint64_t count);

  void publish(const std::string& channel, std::string message);
  /// The messages' records stay, for the execution that took them.
  void take_oldest(const std::string& channel, const std::vector<std::uint64_t>& ids);
  void remove(const std::string& channel, std::uint64_t id);

 private:
  std::optional<FlowData::Entry> need(std::string part);
  void save(const std::string& channel, messages::ChannelState state);

  FlowData& data_;
  std::vector<std::string>& missing_;
};

}  // namespace weir::flow
