#include "controllers/flow/channels.hpp"

#include <algorithm>

#include "core/flow/keys.hpp"

namespace weir::flow {

messages::ChannelState channel_state(const std::optional<std::string>& bytes) {
  if (bytes) return Codec<messages::ChannelState>::decode(*bytes);
  messages::ChannelState state;
  state.set_first(1);
  state.set_next(1);
  return state;
}

std::optional<FlowData::Entry> Channels::need(std::string part) {
  auto entry = data_.find(part);
  if (!entry) missing_.push_back(std::move(part));
  return entry;
}

std::optional<messages::ChannelState> Channels::state(const std::string& channel) {
  const auto entry = need(channel_part(channel));
  return entry ? std::optional{channel_state(entry->value)} : std::nullopt;
}

std::optional<bool> Channels::is_pending(const std::string& channel, std::uint64_t id) {
  const auto known = state(channel);
  const auto message = need(message_part(channel, id));
  if (!known || !message) return std::nullopt;
  return id >= known->first() && message->value;
}

std::optional<std::vector<std::uint64_t>> Channels::oldest(const std::string& channel, std::uint64_t count) {
  constexpr std::uint64_t read_ahead = 256;
  const messages::ChannelState known = *state(channel);
  const bool has_gaps = known.next() - known.first() != known.size();
  std::vector<std::uint64_t> ids;
  for (std::uint64_t id = known.first(); ids.size() < count && id < known.next(); ++id) {
    const auto message = has_gaps ? data_.find(message_part(channel, id)) : FlowData::Entry{""};
    if (!message) {
      const std::uint64_t end = std::min(known.next(), id + std::max(read_ahead, count - ids.size()));
      for (; id < end; ++id) need(message_part(channel, id));
      return std::nullopt;
    }
    if (message->value) ids.push_back(id);
  }
  return ids;
}

void Channels::publish(const std::string& channel, std::string message) {
  messages::ChannelState known = *state(channel);
  data_.write(message_part(channel, known.next()), std::move(message));
  known.set_next(known.next() + 1);
  known.set_size(known.size() + 1);
  save(channel, std::move(known));
}

void Channels::take_oldest(const std::string& channel, const std::vector<std::uint64_t>& ids) {
  if (ids.empty()) return;
  messages::ChannelState known = *state(channel);
  known.set_first(ids.back() + 1);
  known.set_size(known.size() - ids.size());
  save(channel, std::move(known));
}

void Channels::remove(const std::string& channel, std::uint64_t id) {
  messages::ChannelState known = *state(channel);
  data_.write(message_part(channel, id), std::nullopt);
  if (id == known.first()) known.set_first(id + 1);
  known.set_size(known.size() - 1);
  save(channel, std::move(known));
}

void Channels::save(const std::string& channel, messages::ChannelState state) {
  if (state.size() == 0) state.set_first(state.next());
  data_.write(channel_part(channel), state.SerializeAsString(), true);
}

}  // namespace weir::flow
