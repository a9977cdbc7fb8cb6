#pragma once

// The way of this process's calls to a run: through its shard's desk if that is here, or else through the
// store.

#include <memory>
#include <string>

#include "actors/flow/front_desk.hpp"
#include "persistence/flow/flow_queries.hpp"

namespace weir::flow {

/// Null unless this process holds the id's shard.
std::shared_ptr<FrontDesk> desk_for(const Services& services, const std::string& type, const std::string& id);

// These are like `find_run` and `send_call`, and follow any start of the id that is still at the desk.

Future<RunPlace> latest_run(const Services& services, const std::string& type, const std::string& id);
Future<Started> send(const std::shared_ptr<Services>& services, messages::FlowCall call);
Future<Started> send_start(const std::shared_ptr<Services>& services, messages::FlowCall start,
                           Duration delay);

}  // namespace weir::flow
