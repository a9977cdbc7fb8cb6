#pragma once

// How each kind of work takes entries from an outbox. Each function commits the calls' effects through
// `commit_posted`, all or none. It refuses them with NotFound, WrongState, InvalidArgument or DecodeError.

#include <memory>
#include <string>
#include <vector>

#include "actors/services.hpp"
#include "persistence/postmark.hpp"

namespace weir {

/// The calls are all for one scope.
using Receiver = Future<void>(std::shared_ptr<Services> services, std::vector<std::string> calls,
                              store::Postmark postmark);

/// Takes any number of FlowCall.
Receiver receive_flow_calls;
/// Takes any number of PostedMessage.
Receiver receive_messages;
/// Takes AppendCalls, and refuses none.
Receiver receive_appends;

}  // namespace weir
