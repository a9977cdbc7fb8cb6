#include "persistence/request.hpp"

#include <algorithm>

#include <weir/limits.hpp>

namespace weir::store {
namespace {

/// Visits every part of a request.
class Admission {
 public:
  std::size_t finish() const {
    constexpr std::size_t framing = 16;
    limits::store_call_size.check(bytes_, "a call to the store");
    return bytes_ + framing * strings_;
  }

  void operator()(Commit& commit) {
    names(commit.scope);
    if (commit.owner) names(commit.owner->lease, commit.owner->fence);
    for (Guard& guard : commit.guards) std::visit(*this, guard);
    for (Write& write : commit.writes) std::visit(*this, write);
  }
  void operator()(const Get& get) {
    names(get.scope);
    for (const std::string& key : get.keys) names(key);
  }
  void operator()(Read& read) {
    names(read.scope, read.log);
    clamp(read.limit);
  }
  void operator()(Range& range) {
    names(range.scope, range.index);
    clamp(range.page.min);
    clamp(range.page.max);
    clamp(range.page.limit);
    if (!range.page.after) return;
    names(range.page.after->name);
    clamp(range.page.after->score);
  }
  void operator()(Take& take) {
    names(take.scope, take.index);
    clamp(take.limit);
  }
  void operator()(const Look& look) {
    names(look.scope);
    all_names(look.records, look.firsts, look.counts);
    for (const auto& [index, member] : look.scores) names(index, member);
  }
  void operator()(Transfer& transfer) {
    names(transfer.scope, transfer.to);
    all_names(transfer.from);
    for (Guard& guard : transfer.guards) std::visit(*this, guard);
    clamp(transfer.limit);
    clamp(transfer.capacity);
    if (!transfer.quota) return;
    names(transfer.quota->index, transfer.quota->tag);
    clamp(transfer.quota->count);
  }
  void operator()(const Acquire& acquire) { names(acquire.scope, acquire.lease, acquire.holder); }
  void operator()(const Inspect& inspect) { names(inspect.scope, inspect.lease); }
  void operator()(Now) {}

  void operator()(const RecordIs& guard) {
    names(guard.key);
    if (guard.value) value(*guard.value);
  }
  void operator()(const RecordExists& guard) { names(guard.key); }
  void operator()(ScoreIs& guard) {
    names(guard.index, guard.member);
    if (guard.score) clamp(*guard.score);
  }
  void operator()(const SizeAtMost& guard) { all_names(guard.indexes); }
  void operator()(const HasEntry& guard) { names(guard.log); }

  void operator()(const Put& put) {
    names(put.key);
    value(put.value);
  }
  void operator()(const Erase& erase) { names(erase.key); }
  void operator()(const Increment& increment) { names(increment.key); }
  void operator()(const Append& append) {
    names(append.log);
    value(append.value);
  }
  void operator()(const AppendCounted& append) {
    names(append.log, append.tally);
    value(append.value);
  }
  void operator()(const TrimThrough& trim) { names(trim.log); }
  void operator()(TrimToLength& trim) {
    names(trim.log);
    clamp(trim.length);
  }
  void operator()(const EraseLog& erase) { names(erase.log); }
  void operator()(SetScore& set) {
    names(set.index, set.member);
    clamp(set.score);
  }
  void operator()(const RemoveMember& remove) { names(remove.index, remove.member); }

 private:
  static void clamp(Score& score) { score = std::clamp(score, -max_score, max_score); }
  static void clamp(std::size_t& count) { count = std::min<std::size_t>(count, max_score); }

  void names(const auto&... name) { (add(limits::key_size, name, "a key in the store"), ...); }
  void all_names(const auto&... lists) {
    for (const auto* list : {&lists...}) {
      for (const std::string& name : *list) names(name);
    }
  }
  void value(const std::string& value) { add(limits::record_size, value, "a value to store"); }
  void add(const limits::Limit& limit, const std::string& text, std::string_view what) {
    limit.check(text.size(), what);
    bytes_ += text.size();
    ++strings_;
  }

  std::size_t bytes_ = 0;
  std::size_t strings_ = 0;
};

}  // namespace

Millis to_millis(Duration duration) {
  const Time end = std::min(later(Time{}, duration), to_time(max_score / 2));
  return std::chrono::ceil<std::chrono::milliseconds>(end).time_since_epoch().count();
}

std::size_t admit(Request& request) {
  Admission admission;
  std::visit(admission, request);
  return admission.finish();
}

bool may_write(const Request& request) {
  return std::holds_alternative<Commit>(request) || std::holds_alternative<Take>(request) ||
         std::holds_alternative<Transfer>(request) || std::holds_alternative<Acquire>(request);
}

}  // namespace weir::store
