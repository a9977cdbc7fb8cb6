#include "sim/world/server.hpp"

#include "persistence/sqlite/operations.hpp"

namespace weir::sim {
namespace {

/// As in batch.lua. A take that comes again is simply carried out again.
bool is_marked(const store::Request& request) {
  return may_write(request) && !std::holds_alternative<store::Take>(request);
}

bool moved_nothing(const store::Answer& answer) {
  const auto* moved = std::get_if<store::Transferred>(&answer);
  return moved != nullptr && moved->members.empty();
}

}  // namespace

// All of a simulation is one transaction, and the replica is a savepoint in it.
Server::Server(const Journal& journal) : journal_{journal} {
  database_.run_script(std::string{store::sqlite::schema} + "BEGIN");
}

std::vector<store::Answer> Server::execute(const std::string& sender, std::span<const store::Call> calls) {
  std::vector<store::Answer> answers;
  std::map<store::Scope, Mark> new_marks;
  for (const store::Call& call : calls) {
    const store::Scope& scope = scope_of(call.request);
    const auto mark = is_marked(call.request) ? marks_.find({sender, scope}) : marks_.end();
    const bool repeats = mark != marks_.end() && mark->second.batch >= call.batch;
    answers.push_back(repeats ? answer_again(call, mark->second) : perform(call.request));
    journal_.call(call.request, answers.back());
    if (!repeats && is_marked(call.request) && !moved_nothing(answers.back()))
      new_marks.try_emplace(scope, Mark{call.batch}).first->second.answers[call.id] = answers.back();
  }
  for (auto& [scope, mark] : new_marks) marks_[{sender, scope}] = std::move(mark);
  return answers;
}

store::Answer Server::answer_again(const store::Call& call, const Mark& mark) {
  const auto first = mark.answers.find(call.id);
  // A transfer's members may have moved on since. It is allowed to give none, and they come due again.
  if (first == mark.answers.end() || std::holds_alternative<store::Transfer>(call.request)) {
    if (std::holds_alternative<store::Transfer>(call.request)) return store::Transferred{};
    return std::make_exception_ptr(OutcomeUnknown{"a later batch has overtaken this one"});
  }
  // Redis would do this too, once the mark had expired. It leaves the repeat to the sequence number.
  const auto* commit = std::get_if<store::Commit>(&call.request);
  const auto* result = std::get_if<store::CommitResult>(&first->second);
  const bool numbered = commit != nullptr && commit->owner && commit->owner->sequence != 0;
  if (numbered && result != nullptr && result->status == store::CommitStatus::applied && chance(0.5))
    return perform(call.request);
  return first->second;
}

store::Answer Server::perform(const store::Request& request) {
  const auto* commit = std::get_if<store::Commit>(&request);
  if (commit != nullptr && has_no_room_for(*commit))
    return std::make_exception_ptr(StoreFull{"the store is full"});
  if (!may_write(request)) return store::sqlite::perform(database_, request, time());
  const std::int64_t before = changes();
  store::Answer answer = store::sqlite::perform(database_, request, time());
  if (changes() == before) return answer;
  auditor_.see(request);
  if (commit != nullptr) publish(*commit);
  return answer;
}

/// A commit that its fence or a guard stops gets that answer instead.
bool Server::has_no_room_for(const store::Commit& commit) {
  if (!full || !commit.grows) return false;
  store::Commit trial{commit.scope, commit.owner, commit.guards};
  trial.guards.emplace_back(store::RecordExists{"no such record"});
  const auto result = std::get<store::CommitResult>(store::sqlite::perform(database_, trial, time()));
  return result.status == store::CommitStatus::guard_failed && result.failed_guard == commit.guards.size();
}

void Server::publish(const store::Commit& commit) const {
  const auto announce = [&](const std::string& log) {
    for (const Listener* listener : listeners) (*listener)({commit.scope, log});
  };
  for (const store::Write& write : commit.writes) {
    if (const auto* append = std::get_if<store::Append>(&write)) announce(append->log);
    if (const auto* append = std::get_if<store::AppendCounted>(&write)) announce(append->log);
  }
}

void Server::detach_replica() {
  database_.run("SAVEPOINT replica");
  replica_ = {marks_, auditor_};
}

void Server::attach_replica() {
  database_.run("RELEASE replica");
  replica_.reset();
}

void Server::fail_over() {
  // Redis numbers entries by the time, so it does not give a lost one's position to another. A counted log
  // does.
  std::map<store::LogName, std::int64_t> ends;
  for (auto logs =
           database_.query("SELECT scope, log, last FROM logs WHERE scope || log NOT LIKE 'log:%events'");
       logs.next();)
    ends[{logs.bytes(0), logs.bytes(1)}] = logs.integer(2);
  database_.run("ROLLBACK TO replica");
  for (const auto& [log, last] : ends)
    database_.run("REPLACE INTO logs (scope, log, last) VALUES (?, ?, ?)", log.scope, log.log, last);
  marks_ = std::move(replica_->marks);
  auditor_ = std::move(replica_->auditor);
  attach_replica();
  break_connections();
}

void Server::break_connections() {
  ++era_;
  for (const Listener* listener : listeners) (*listener)({});
}

std::int64_t Server::changes() {
  store::sqlite::Rows rows = database_.query("SELECT total_changes()");
  rows.next();
  return rows.integer(0);
}

store::Millis Server::time() const {
  return std::chrono::floor<std::chrono::milliseconds>(Process{.name = {}, .skew = skew}.time_of_day())
      .count();
}

}  // namespace weir::sim
