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
    return result;
  }

  Answer operator()(const Get& get) const {
    Values values;
    values.reserve(get.keys.size());
    for (const redisReply* chunk : elements(reply)) {
      for (const redisReply* value : elements(*chunk)) {
        auto& slot = values.emplace_back();
        if (value->type != REDIS_REPLY_NIL) slot = text(*value);
      }
    }
    return values;
  }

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
