#pragma once

// The names within a queue's scope. A message's record is named by its id alone, which has no punctuation.

#include <string>
#include <vector>

namespace weir::queue::layout {

/// Throws InvalidArgument for an empty or overlong name.
std::string scope_of(const std::string& queue);

/// An index, in a scope of its own, of the queues that have been used.
inline const std::string catalogue = "queues";

// Records.

inline const std::string controls = "#controls";
/// Replaced whenever a message is taken from its consumer. While it stays, all receipts since are valid.
inline const std::string epoch = "#epoch";
inline const std::string acknowledged = "#acknowledged";
inline const std::string failures = "#failures";
inline const std::string expiries = "#expiries";
inline const std::string duplicates = "#duplicates";
inline const std::string deaths = "#deaths";
inline std::string body(const std::string& id) { return "body:" + id; }
inline std::string last_of(const std::string& group) { return "group:" + group; }
inline std::string after(const std::string& id) { return "after:" + id; }
inline std::string place(const std::string& id) { return "place:" + id; }
inline std::string deduplication(const std::string& key) { return "unique:" + key; }
inline std::string key_state(const std::string& key) { return "key:" + key; }

// Indexes. Each message is in just one of the first four.

inline constexpr unsigned priorities = 10;
/// One for each priority, by due time, so that a delayed message becomes ready without a write.
const std::vector<std::string>& lines();
const std::string& line(unsigned priority);
/// Those that wait for their group or their key, by due time.
inline const std::string held = "held";
/// By the end of the lease.
inline const std::string flight = "flight";
/// By time of death.
inline const std::string dead = "dead";
/// The lines, `held` and `flight`.
const std::vector<std::string>& unfinished();

/// Those of `held` that wait for this key.
inline std::string parked(const std::string& key) { return "parked:" + key; }
/// The keys that have parked messages, by when to look at them again.
inline const std::string keys = "keys";
/// Deduplication keys, by the end of their window.
inline const std::string windows = "windows";
/// The deliveries that count against the rate limit.
inline const std::string recent = "recent";

// Logs, whose entries say nothing. An append wakes the consumers.

/// There may be something to take, or to wait for.
inline const std::string bell = "bell";
/// A message in flight was cancelled.
inline const std::string cancels = "cancels";

}  // namespace weir::queue::layout
