#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/queue_handle.hpp>

#include "persistence/reading.hpp"

namespace weir::queue {

using StorePtr = std::shared_ptr<store::Store>;

Future<QueueStats> read_stats(const StorePtr& store, const store::Scope& scope);
/// Fails with NotFound.
Future<MessageInfo> read_message_info(StorePtr store, std::string queue, std::string id);
Future<MessagePage> read_messages(StorePtr store, store::Scope scope, MessageState state, std::size_t limit,
                                  std::string page);

/// The indexes that hold the messages in a state, and the scores that those have at `now`.
std::vector<std::string> indexes_of(MessageState state);
store::IndexRange scores_of(MessageState state, Time now);

/// Which states a queue has messages in. Unlike the statistics, this takes no time however many there are.
struct Remainder {
  /// Some are ready or delayed, and wait for nothing else.
  bool in_line = false;
  bool held_back = false;
  bool in_flight = false;

  bool any() const { return in_line || held_back || in_flight; }
};
Future<Remainder> read_remainder(const StorePtr& store, const store::Scope& scope);

/// Adds the queue to those that `read_catalogue` gives. It is not waited for.
void add_to_catalogue(store::Store& store, const std::string& queue);
Future<std::vector<std::string>> read_catalogue(StorePtr store);

}  // namespace weir::queue
