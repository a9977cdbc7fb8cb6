#pragma once

// Where a log and its processors lie in the store. docs/architecture.md has the table.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/processor/blocks.hpp"
#include "persistence/reading.hpp"

namespace weir::processor {

using StorePtr = std::shared_ptr<store::Store>;

/// The scope that says which log each processor reads, and its index of their names.
inline const store::Scope catalogue = "processors";
inline const std::string catalogue_index = "names";
/// In that scope, the names of the logs that have been appended to.
inline const std::string logs_index = "logs";

class LogLayout {
 public:
  /// Throws InvalidArgument for an empty or overlong name.
  explicit LogLayout(std::string name);

  const std::string& name() const { return name_; }
  const store::Scope& scope() const { return scope_; }

  /// The log of blocks, each at the position of its last event.
  static constexpr const char* events = "events";
  /// Counters: the last position, and the last that has been trimmed.
  static constexpr const char* end = "end";
  static constexpr const char* trimmed = "trimmed";
  /// A counter that rises whenever a token is made or moved back, which a trim must not miss.
  static constexpr const char* rewinds = "rewinds";
  /// An index of names.
  static constexpr const char* processors = "processors";

  /// Follows every block whose events are all at or before `position`.
  static store::Position past(std::uint64_t position);
  /// A commit that appends the packer's events, which it takes.
  store::Commit append(Packer& packer) const;

 private:
  std::string name_;
  store::Scope scope_;
};

/// When a block was appended.
inline Time block_time(store::Position block) { return Time{std::chrono::milliseconds{block.minor}}; }

class Layout {
 public:
  Layout(LogLayout log, std::string name);

  const LogLayout& log() const { return log_; }
  const store::Scope& scope() const { return log_.scope(); }
  const std::string& name() const { return name_; }

  std::string header() const { return prefix_ + 'h'; }
  /// Names both the record and the lease.
  std::string segment(std::uint32_t id) const { return prefix_ + 's' + std::to_string(id); }
  /// The index of instances, and the log of news.
  std::string group() const { return prefix_ + 'g'; }
  /// Makes a commit wake the instances, and whoever waits for them.
  void announce(store::Commit& commit) const;

  /// What precedes a map's prefix and a key in the name of a record of keyed state.
  std::string state(std::uint64_t epoch) const { return prefix_ + 'v' + std::to_string(epoch) + ':'; }
  /// Has the name of each such record, scored by its epoch.
  std::string state_index() const { return prefix_ + 'v'; }

  /// Has each key with dead letters, scored by when it was last tried.
  std::string parked() const { return prefix_ + 'k'; }
  std::string sequence(std::string_view key) const { return (prefix_ + 'k').append(key); }
  std::string letter(std::uint64_t position) const { return prefix_ + 'l' + std::to_string(position); }

  std::string outbox() const { return prefix_ + 'o'; }
  std::string refusals() const { return prefix_ + 'n'; }
  std::string last_refusal() const { return prefix_ + 'r'; }

 private:
  LogLayout log_;
  std::string name_;
  std::string prefix_;
};

}  // namespace weir::processor
