#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/flow/flow_records.hpp"
#include "persistence/commit.hpp"

namespace weir::flow {

/// Where one shard of a flow type lies in the store. This is part of the stored format.
class ShardLayout {
 public:
  static constexpr std::size_t shard_count = 16;
  /// The scope that names the flow types and their parts.
  static constexpr const char* catalogue = "flows";
  /// How long a call's answer is kept for a repeat.
  static constexpr std::chrono::hours answer_lifetime{24};
  /// The entries of each log of news that are kept.
  static constexpr std::size_t news_length = 256;

  ShardLayout(std::string type, std::size_t shard);
  /// The shard of an id. Throws InvalidArgument for a name that is empty or too long.
  static ShardLayout of(const std::string& type, const std::string& id);

  const std::string& type() const { return type_; }
  const store::Scope& scope() const { return scope_; }

  static constexpr const char* lease = "shard";
  // Logs.
  static constexpr const char* inbox = "inbox";
  static constexpr const char* outbox = "outbox";
  /// Of every change and, for the many who wait for nothing else, of runs that are closed.
  static constexpr const char* news = "news";
  static constexpr const char* ends = "ends";
  static std::string stream(const std::string& run, const std::string& name) { return run + name; }
  // Indexes of runs.
  static constexpr const char* due = "due";
  static std::string listing(FlowState state) { return std::string{to_string(state)}; }
  // Indexes of records.
  static constexpr const char* expiring = "expiring";
  static std::string parts(const std::string& run) { return "parts:" + run; }
  // Records. A run's parts are named by its id and then their own name.
  static std::string head(const std::string& id) { return '@' + id; }

  /// Adds the writes that store an update of a run. No record is in both lists.
  static void add_writes(const std::string& run, FlowUpdate update, std::vector<store::Write>& writes,
                         std::vector<store::Write>& erasures);
  static store::Write expire_later(std::string record);

 private:
  std::string type_;
  store::Scope scope_;
};

/// A call as an entry of an outbox. Throws InvalidArgument if its receiver's names are not valid.
messages::Outgoing outgoing(const messages::FlowCall& call);

/// A due time as a score, rounded up so that nothing is found before it is due.
store::Score due_score(std::int64_t due);

}  // namespace weir::flow
