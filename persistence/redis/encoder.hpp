#pragma once

#include <optional>
#include <span>
#include <string>

#include "persistence/backend.hpp"
#include "persistence/redis/connection.hpp"

namespace weir::store::redis {

/// What the script must know about who sends a batch.
struct Sender {
  std::string prefix;
  /// Names this sender's marks.
  std::string id;
  /// The digest of batch.lua.
  std::string script = {};
};

/// The command that runs calls of one batch. If they may have run before, `remembered_until` is the time on
/// the store's clock up to which their marks are sure to have been kept.
Words encode(std::span<Call* const> calls, const Sender& sender, std::optional<Millis> remembered_until);

/// Whether one plain command does all that the request needs. None can bound its reply in bytes.
bool has_plain_command(const Request& request);
Words encode_plain(const Request& request, const Sender& sender);

}  // namespace weir::store::redis
