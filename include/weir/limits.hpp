#pragma once

#include <cstddef>
#include <string_view>

namespace weir::limits {

/// An upper bound, which is itself allowed.
struct Limit {
  std::string_view name;
  std::size_t most;
  std::string_view unit;

  /// Throws LimitExceeded, naming `what` and this limit, if `amount` is past it.
  void check(std::size_t amount, std::string_view what) const;
};

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// A stored value: a checkpoint, a controller's state, a run's params.
inline constexpr Limit value_size{"value size", 16 * mebibyte, "bytes"};
/// What the policy of a per-item task saves.
inline constexpr Limit policy_state_size{"policy state size", mebibyte, "bytes"};
/// A name or an id.
inline constexpr Limit name_size{"name size", 1024, "bytes"};
/// A longer `tracestate` loses its last entries. It comes with a request, which it should not fail.
inline constexpr std::size_t tracestate_size = 512;
/// A key or other name in the store, which may join two names and a prefix.
inline constexpr Limit key_size{"key size", 4 * name_size.most, "bytes"};
/// The keys and values of one commit, or the keys of one read.
inline constexpr Limit store_call_size{"store call size", 256 * mebibyte, "bytes"};
inline constexpr Limit file_size{"definition file size", 16 * mebibyte, "bytes"};
/// Nesting within a definition file, and of files that include one another.
inline constexpr Limit file_depth{"definition file depth", 64, "levels"};
/// One line of a command's output, where lines must stay whole.
inline constexpr Limit line_size{"line size", 16 * mebibyte, "bytes"};
/// A command, the line that an `each` command gets, or a variable as NAME=value. Linux passes none longer.
inline constexpr Limit argument_size{"argument size", 128 * 1024 - 1, "bytes"};
inline constexpr Limit tasks{"tasks", 100'000, "tasks"};
/// The capacity of one task's input queue.
inline constexpr Limit queue_capacity{"queue capacity", std::size_t{1} << 24, "items"};
/// The workers of one task, and those alive at once in a Runtime. Each has a thread.
inline constexpr Limit workers{"workers", 4096, "workers"};
inline constexpr Limit page_size{"page size", 10'000, "runs"};
/// The timers that one controller has pending. They are stored as one record.
inline constexpr Limit timers{"pending timers", 10'000, "timers"};
/// Enough for a task's name and a prefix.
inline constexpr Limit timer_tag_size{"timer tag size", 2 * name_size.most, "bytes"};
/// The calls that a breaker's window may be asked to hold.
inline constexpr Limit breaker_window{"breaker window", 100'000, "calls"};
/// Workers that stop unasked and are replaced within `replacement_seconds`. One more fails the task.
inline constexpr std::size_t worker_replacements = 3;
inline constexpr int replacement_seconds = 5;

/// One record in the store, which may hold several values.
inline constexpr Limit record_size{"record size", 64 * mebibyte, "bytes"};
/// All that one call of a flow's handler writes and returns, or that one start carries.
inline constexpr Limit staged_size{"staged size", 32 * mebibyte, "bytes"};
inline constexpr Limit open_executions{"open executions", 100'000, "executions"};
/// Threads for flows' handlers. More calls wait their turn, and the last thread may not wait on a Future.
inline constexpr Limit handler_threads{"handler threads", 1024, "threads"};

/// A job's steps, flows, splits and decisions together.
inline constexpr Limit job_elements{"job elements", 100'000, "elements"};
/// All the text that substitution puts into a job's attributes.
inline constexpr Limit substituted_size{"substituted size", 64 * mebibyte, "bytes"};
inline constexpr Limit exit_status_size{"exit status size", 4096, "bytes"};
inline constexpr Limit partitions{"partitions", 100'000, "partitions"};

/// A message's payload with its attributes. A queue can be given a lower limit.
inline constexpr Limit message_size{"message size", 16 * mebibyte, "bytes"};
/// The handlers of one consumer, and the messages that a pipeline's source may be told to hold.
inline constexpr Limit concurrency{"concurrency", 100'000, "messages"};
/// The deliveries in one period of a queue's rate limit. The store remembers each for that long.
inline constexpr Limit rate_count{"rate count", 1'000'000, "deliveries"};

/// An event's value with its metadata. Its key is bounded as a name is.
inline constexpr Limit event_size{"event size", 16 * mebibyte, "bytes"};
/// The events of one append, which commit together.
inline constexpr Limit append_size{"append size", 128 * mebibyte, "bytes"};
inline constexpr Limit segments{"segments", 1024, "segments"};
inline constexpr Limit events_per_batch{"batch size", 100'000, "events"};
/// The keys of one processor that have dead letters, and the letters of one key.
inline constexpr Limit parked_keys{"parked keys", 1024, "keys"};
inline constexpr Limit letters_per_key{"letters per key", 1024, "letters"};

/// The first line and headers of an HTTP request, and its body, which has room for a value as JSON.
inline constexpr Limit request_head_size{"request head size", mebibyte / 16, "bytes"};
inline constexpr Limit request_body_size{"request body size", 2 * value_size.most, "bytes"};
/// Those that a Server has open. More wait to be accepted.
inline constexpr std::size_t server_connections = 512;

// Reaching one of these is no error.

/// The tasks of a run whose live figures are stored.
inline constexpr std::size_t measured_tasks = 1000;
/// The bytes at the end of a failed command's standard error that are stored.
inline constexpr std::size_t error_output_size = 4096;
/// The logs that one process tells the store's catalogue of.
inline constexpr std::size_t catalogued_logs = 10'000;
/// The flow types, the queues and so on that a server's overview and metrics cover, of each kind.
inline constexpr std::size_t surveyed_names = 500;

/// The events, and their bytes, that are packed into one entry of a log. A larger event has its own.
inline constexpr std::size_t block_events = 256;
inline constexpr std::size_t block_size = mebibyte / 16;
/// The events, and their bytes, that a process aims to read from a log at once.
inline constexpr std::size_t log_page_events = std::size_t{32} * 1024;
inline constexpr std::size_t log_page_size = 4 * mebibyte;
/// The events that wait for one segment, and the bytes of the pages that they lie in. The read pauses here.
inline constexpr std::size_t buffered_events = 1024;
inline constexpr std::size_t buffered_size = 8 * mebibyte;
/// Batches of one segment that wrote through their context and wait for a commit. The next waits too.
inline constexpr std::size_t uncommitted_batches = 16;
/// The keyed state that a process keeps in memory if it holds all of a processor's segments.
inline constexpr std::size_t cached_state_size = 64 * mebibyte;
/// The bytes of a dead letter's cause that are stored. The rest is cut.
inline constexpr std::size_t letter_cause_size = 1023;

/// The messages that one commit enqueues, hands out or settles. The rest go in the next.
inline constexpr std::size_t messages_per_commit = 2000;
/// A payload with its attributes that is stored within its message. A larger one is read when it is handled.
inline constexpr std::size_t inline_payload_size = 4096;

/// The partitions of one step that run at once. More wait their turn.
inline constexpr std::size_t partition_threads = 1024;

/// What a run that is in memory keeps of its attributes and messages, between its handlers' calls.
inline constexpr std::size_t cached_flow_size = 4 * mebibyte;
/// The parts of a flow type that one process tells the store's catalogue of, as handlers use them.
inline constexpr std::size_t catalogued_parts = 1000;
/// The runs of one shard of a flow type that are in memory. Others wait in the store.
inline constexpr std::size_t active_flows = 4096;

/// Items of a checkpointing source that are still on their way. The source pauses here.
inline constexpr std::size_t unfinished_items = 10'000;
/// The messages that a queue source takes ahead for a sink that writes to the store, so that a round trip is
/// shared however long it takes.
inline constexpr std::size_t items_per_sink_commit = 256;
/// Entries in a run's history. Older ones are dropped.
inline constexpr std::size_t history_entries = 10'000;
/// The bytes of a failure's message that are stored. The rest is cut.
inline constexpr std::size_t failure_message_size = 4096;
/// The failures that are stored with a run's end. Each task keeps its own as well.
inline constexpr std::size_t stored_failures = 100;
/// Tasks that have ended with no restart pending and whose policies are still stored, the latest first.
inline constexpr std::size_t ended_task_policies = 64;
/// The bytes that are read from a command at once.
inline constexpr std::size_t chunk_size = mebibyte / 4;
/// Chunks that wait for one command. Its sources pause here.
inline constexpr int queued_chunks = 8;
/// The bytes of output that are held back in memory. The rest goes to a temporary file.
inline constexpr std::size_t spool_memory = mebibyte / 16;
/// The bytes in a line of a command's standard error. A longer one is reported as several.
inline constexpr std::size_t error_line_size = mebibyte / 16;
/// Threads for controllers, listeners and continuations. More calls wait their turn.
inline constexpr std::size_t callback_threads = 1024;
/// Runs of one hosted pipeline that a process carries out at once. More stay ready, for any host.
inline constexpr std::size_t hosted_runs = 64;
/// Crashes without progress after which hosts leave a run alone.
inline constexpr std::size_t crashes_without_progress = 20;
/// The calls, and their bytes, that share one round trip to the store. The rest go in the next.
inline constexpr std::size_t batch_calls = 4096;
inline constexpr std::size_t batch_size = 4 * mebibyte;

}  // namespace weir::limits
