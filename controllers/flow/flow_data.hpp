#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/flow/flow_records.hpp"

namespace weir::flow {

/// The parts of a run that load on demand, as far as they are in memory: a cache in front of the store that
/// also holds what has yet to be written. The machine writes it, and handlers read it from their threads.
class FlowData {
 public:
  struct Entry {
    std::optional<std::string> value = {};
    /// Differs after each write.
    std::uint64_t version = 0;
  };

  /// For a new run, whatever is not in memory is known to be absent.
  explicit FlowData(bool is_new) : complete_{is_new} {}

  /// Nothing if the part must be read from the store first.
  std::optional<Entry> find(const std::string& part) const;
  /// Takes what was read from the store, unless the part is known by now.
  Entry learn(const std::string& part, std::optional<std::string> value);
  std::uint64_t version(const std::string& part) const;
  /// The parts in memory that begin with `prefix`, and whether each exists.
  std::map<std::string, bool> known(const std::string& prefix) const;
  bool complete() const;

  /// A `listed` part is kept in the run's index of parts.
  void write(const std::string& part, std::optional<std::string> value, bool listed = false);
  std::size_t changed_size() const { return changed_size_; }
  void take_changes(FlowUpdate& update);

  /// Frees memory if much is held. Call it only when all changes are committed and no handler is live or has
  /// a result waiting.
  void trim();

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  /// Whether each is listed.
  std::map<std::string, bool> changed_;
  std::uint64_t writes_ = 0;
  std::size_t bytes_ = 0;
  /// Only the machine's thread uses it.
  std::size_t changed_size_ = 0;
  bool complete_;
};

}  // namespace weir::flow
