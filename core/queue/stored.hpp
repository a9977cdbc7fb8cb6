#pragma once

// Between what users see of a queue and what is stored.

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include <weir/queue_handle.hpp>

#include "core/stored_time.hpp"
#include "messages/queue.pb.h"

namespace weir::queue {

using Controls = messages::QueueControls;
using Message = messages::QueueMessage;

/// The inside of an Envelope.
struct Draft {
  messages::NewMessage message;
  /// Why it cannot be enqueued, if it cannot.
  std::exception_ptr refusal;
};

/// Makes ids that sort in the order of their making, so that messages due in the same millisecond keep
/// theirs.
class IdSource {
 public:
  IdSource();
  std::string next() const;

 private:
  std::string tag_;
};

/// Whether the text has the form of an id, and so names no other kind of record.
bool is_message_id(std::string_view text);

/// False for a damaged record, whose bytes are then the message's payload.
bool read_message(const std::string& record, Message& message);
MessageAttributes attributes_of(const Message& body);

/// The state of a message that has this time in this index.
MessageState state_in(const std::string& index, Time time, Time now);

/// Throws DecodeError.
Controls read_controls(const std::optional<std::string>& record);
QueueSettings settings_of(const Controls& controls);
/// Throws InvalidArgument, naming the setting.
void set_settings(Controls& controls, const QueueSettings& settings);
void check_rate(const Rate& rate);

inline bool gates_keys(const Controls& controls) {
  return controls.max_in_flight_per_key() > 0 || controls.key_failures() > 0;
}

}  // namespace weir::queue
