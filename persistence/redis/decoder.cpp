#include "persistence/redis/decoder.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include <weir/error.hpp>

namespace weir::store::redis {
namespace {

// The script's statuses beyond those of CommitStatus.
constexpr int full = 4;
constexpr int forgotten = 5;

std::int64_t integer(const redisReply& reply, std::size_t index) { return element(reply, index).integer; }
std::string string(const redisReply& reply, std::size_t index) {
  return std::string{text(element(reply, index))};
}

/// Redis may write a score with an exponent.
Score to_score(std::string_view text) {
  double score = 0;
  std::from_chars(text.begin(), text.end(), score);
  return static_cast<Score>(score);
}

Position to_position(std::string_view id) {
  Position position;
  const char* dash = std::from_chars(id.begin(), id.end(), position.major).ptr;
  if (dash != id.end()) std::from_chars(dash + 1, id.end(), position.minor);
  return position;
}

/// The script answers in chunks, and a plain command does not.
void add_values(const redisReply& reply, Values& values) {
  for (const redisReply* value : elements(reply)) {
    if (value->type == REDIS_REPLY_ARRAY) {
      add_values(*value, values);
    } else if (auto& slot = values.emplace_back(); value->type != REDIS_REPLY_NIL) {
      slot = text(*value);
    }
  }
}

Values to_values(const redisReply& reply, std::size_t count) {
  Values values;
  values.reserve(count);
  add_values(reply, values);
  return values;
}

std::vector<std::optional<Score>> to_scores(const redisReply& reply) {
  std::vector<std::optional<Score>> scores;
  for (const redisReply* score : elements(reply)) {
    scores.push_back(score->type == REDIS_REPLY_NIL ? std::nullopt : std::optional{to_score(text(*score))});
  }
  return scores;
}

struct Decoder {
  const redisReply& reply;
  std::string_view store;

  Answer operator()(const Commit&) const {
    if (integer(reply, 0) == full) {
      return std::make_exception_ptr(
          StoreFull{fmt::format("the store {} is full: let work drain, or raise maxmemory", store)});
    }
    if (integer(reply, 0) == forgotten) {
      return std::make_exception_ptr(OutcomeUnknown{
          fmt::format("the store {} was away for too long to remember whether it applied a commit", store)});
    }
    CommitResult result{static_cast<CommitStatus>(integer(reply, 0)), 0, to_time(integer(reply, 1))};
    if (result.status == CommitStatus::guard_failed) result.failed_guard = integer(reply, 2);
    if (result.status == CommitStatus::applied && reply.elements > 2) result.tally = integer(reply, 2);
    return result;
  }

  Answer operator()(const Get& get) const { return to_values(reply, get.keys.size()); }

  Answer operator()(const Read&) const {
    std::vector<LogEntry> entries;
    for (const redisReply* entry : elements(reply)) {
      entries.push_back({to_position(text(element(*entry, 0))), string(element(*entry, 1), 1)});
    }
    return entries;
  }

  Answer operator()(const Range& range) const {
    std::vector<Member> members;
    for (std::size_t i = 0; i < reply.elements; i += 2) {
      members.push_back({string(reply, i), to_score(text(element(reply, i + 1)))});
    }
    if (range.page.descending) std::ranges::reverse(members);
    return members;
  }

  Answer operator()(const Take&) const {
    const Score score = to_score(text(element(reply, 0)));
    std::vector<Member> members;
    for (const redisReply* name : elements(element(reply, 1)))
      members.push_back({std::string{text(*name)}, score});
    return members;
  }

  Answer operator()(const Look& look) const {
    Snapshot seen{to_time(integer(reply, 0)), to_values(element(reply, 1), look.records.size()),
                  to_scores(element(reply, 2)), to_scores(element(reply, 3))};
    for (const redisReply* count : elements(element(reply, 4))) {
      seen.counts.push_back(
          {static_cast<std::size_t>(integer(*count, 0)), static_cast<std::size_t>(integer(*count, 1))});
    }
    return seen;
  }

  Answer operator()(const Transfer&) const {
    const redisReply& names = element(reply, 0);
    Transferred moved{.records = to_values(element(reply, 1), names.elements)};
    moved.members.reserve(names.elements);
    for (const redisReply* name : elements(names)) moved.members.emplace_back(text(*name));
    return moved;
  }

  Answer operator()(const Acquire& acquire) const {
    return LeaseGrant{integer(reply, 3) != 0 ? std::optional{acquire.fence} : std::nullopt,
                      integer(reply, 4) != 0, lease_state()};
  }

  Answer operator()(const Inspect&) const { return lease_state(); }
  Answer operator()(Now) const { return to_time(reply.integer); }

  LeaseState lease_state() const {
    return {string(reply, 0), to_time(integer(reply, 1)), to_time(integer(reply, 2))};
  }
};

}  // namespace

Answer decode(const Request& request, const redisReply& reply, std::string_view store) {
  if (is_error(reply)) {
    return std::make_exception_ptr(
        StoreError{fmt::format("the store {} failed a call: {}", store, text(reply))});
  }
  return std::visit(Decoder{reply, store}, request);
}

}  // namespace weir::store::redis
