#pragma once

// The names of a run's records. Each begins with the run's id, so that they lie together. This is part of
// the stored format.

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/flow_wait.hpp>
#include <weir/time.hpp>

namespace weir::flow {

/// With one allocation, where `+` makes one for each part.
template <class... Parts>
std::string joined(const Parts&... parts) {
  std::string whole;
  whole.reserve((std::string_view{parts}.size() + ...));
  (whole.append(parts), ...);
  return whole;
}

/// Twenty characters that sort by time of making.
std::string new_run_id(Time now);

/// A map's instances follow one another in the order of these bytes. Throws InvalidArgument for a bad name.
std::string encode_key(const Key& key);
Key decode_key(std::string_view bytes);
/// What the encodings of a map's instances begin with.
std::string instance_prefix(const std::string& map);

// Within a run. Attributes and channels are also the members of the run's index of parts.
inline std::string attribute_part(std::string_view key) { return "a" + std::string{key}; }
inline std::string channel_part(std::string_view key) { return "c" + std::string{key}; }
inline std::string message_part(std::string_view key, std::uint64_t id) {
  return "m" + std::to_string(id) + ':' + std::string{key};
}
/// Only a member of that index, which says that the stream's log exists.
inline std::string stream_part(std::string_view name) { return "s" + std::string{name}; }
inline std::string execution_part(std::uint64_t number) { return "e" + std::to_string(number); }
inline std::string child_part(std::uint64_t number) { return "k" + std::to_string(number); }
inline std::string history_part(std::uint64_t number) { return "h" + std::to_string(number); }
inline std::string begun_part(std::uint64_t number) { return "b" + std::to_string(number); }
inline std::string answer_part(std::string_view request_id) { return "q" + std::string{request_id}; }
inline std::string published_part(std::string_view request_id) { return "r" + std::string{request_id}; }
inline constexpr std::string_view mail_part = "p";

}  // namespace weir::flow
