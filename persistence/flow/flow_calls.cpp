#include "persistence/flow/flow_calls.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/flow/keys.hpp"
#include "persistence/listing.hpp"

namespace weir::flow {
namespace {

using messages::FlowCall;

/// The answer to a call, and the commit that makes it true if one is needed.
struct Draft {
  Started answer;
  std::optional<store::Commit> commit = {};
};

bool may_reuse(Reuse reuse, FlowState state) {
  return is_closed(state) && (reuse == Reuse::after_any_end ||
                              (reuse == Reuse::unless_completed && state != FlowState::completed));
}

void add_start(FlowCall& call, Time now, store::Commit& commit) {
  name_run(call, now);
  commit.grows = true;
  add_opening(call, commit.writes);
  commit.writes.emplace_back(store::Put{call.to().run(), first_header(call).SerializeAsString()});
}

void add_publish(FlowCall& call, Time now, store::Commit& commit) {
  const std::string& run = call.to().run();
  call.set_mail(new_run_id(now));
  commit.grows = true;
  commit.writes.emplace_back(store::Put{run + std::string{mail_part}, call.mail()});
  if (call.request_id().empty()) return;
  const std::string answer = run + published_part(call.request_id());
  commit.guards.emplace_back(store::RecordIs{answer, std::nullopt});
  commit.writes.insert(commit.writes.end(), {store::Put{answer, ""}, ShardLayout::expire_later(answer)});
}

/// `stored_head` is as it was read or, for a plain start, as it is hoped to be.
Draft draft(const ShardLayout& layout, FlowCall call, const std::optional<std::string>& stored_head,
            Time now) {
  const std::string id = call.to().id();
  auto head = store::decode<messages::FlowHead>(stored_head);
  const FlowState state = state_of(head.state());
  const auto refuse = [&](std::string_view why) {
    return WrongState{
        fmt::format(R"(flow "{}" of type "{}" is {}, {})", id, layout.type(), to_string(state), why)};
  };
  store::Commit commit{.scope = layout.scope()};
  const bool is_start = call.kind() == FlowCall::START;
  if (is_start && stored_head && !call.request_id().empty() && head.request_id() == call.request_id())
    return {{head.run()}};
  const bool starts = is_start && (!stored_head || may_reuse(static_cast<Reuse>(call.reuse()), state));
  if (is_start && !starts && !call.or_publish()) return {{head.run(), false}};

  // A report to a run that its sender knows needs no head. The shard drops it if that run is gone.
  if (call.to().run().empty()) {
    commit.guards.emplace_back(store::RecordIs{ShardLayout::head(id), stored_head});
    if (!stored_head && !starts) throw_unknown_flow(layout.type(), id);
    call.mutable_to()->set_run(head.run());
    if (starts) {
      add_start(call, now, commit);
    } else if (call.kind() == FlowCall::RETRY) {
      if (!head.retryable()) throw refuse("and only a failed run that was not compensated can be retried");
      head.clear_state();
      head.clear_retryable();
      commit.writes.emplace_back(store::Put{ShardLayout::head(id), head.SerializeAsString()});
    } else if (is_closed(state) && call.kind() != FlowCall::RPC) {
      throw refuse("so it takes no more calls");
    } else if (is_start || call.kind() == FlowCall::PUBLISH) {
      call.set_kind(FlowCall::PUBLISH);
      call.clear_value();
      call.clear_attributes();
      // The others are a start's initial messages.
      call.mutable_messages()->DeleteSubrange(0, call.messages_size() - 1);
      add_publish(call, now, commit);
    }
  }
  call.mutable_to()->clear_type();
  commit.writes.emplace_back(store::Append{ShardLayout::inbox, call.SerializeAsString()});
  return {{call.to().run(), starts}, std::move(commit)};
}

/// By the names of their records. One that is left out is hoped to be absent.
using Heads = std::map<std::string, std::optional<std::string>>;

/// Each call sees the heads as those before it leave them.
store::Commit draft_all(const ShardLayout& layout, const std::vector<FlowCall>& calls, Heads heads,
                        Time now) {
  store::Commit all{.scope = layout.scope()};
  std::set<std::string> guarded;
  for (const FlowCall& call : calls) {
    const std::string head = ShardLayout::head(call.to().id());
    std::optional<store::Commit> own = draft(layout, call, heads[head], now).commit;
    if (!own) {
      throw WrongState{
          fmt::format(R"(flow "{}" of type "{}" has been started before)", call.to().id(), layout.type())};
    }
    if (!own->guards.empty() && guarded.insert(head).second)
      std::ranges::move(own->guards, std::back_inserter(all.guards));
    for (store::Write& write : own->writes) {
      if (const auto* const put = std::get_if<store::Put>(&write); put != nullptr && put->key == head)
        heads[head] = put->value;
      all.writes.push_back(std::move(write));
    }
  }
  return all;
}

/// Whether a publish with this request id reached the run, which may have closed since.
Future<bool> was_published(StorePtr store, store::Scope scope, std::string run, std::string request_id) {
  const std::vector<std::string> keys{run + published_part(request_id)};
  const auto values = co_await store->get(scope, keys);
  if (!values.front()) co_return false;
  // Only a commit waits until the replicas hold what was read.
  store::Commit witness{.scope = std::move(scope), .guards = {store::RecordExists{keys.front()}}};
  const store::CommitResult result = co_await store->commit(std::move(witness));
  co_return result.status == store::CommitStatus::applied;
}

}  // namespace

void throw_unknown_flow(const std::string& type, const std::string& id) {
  throw NotFound{fmt::format(R"(there is no flow "{}" of type "{}")", id, type)};
}

void name_run(FlowCall& start, Time now) {
  start.mutable_to()->set_run(new_run_id(now));
  start.set_created(to_stored(now));
}

void add_opening(const FlowCall& start, std::vector<store::Write>& writes) {
  messages::FlowHead head;
  head.set_run(start.to().run());
  head.set_request_id(start.request_id());
  writes.emplace_back(store::Put{ShardLayout::head(start.to().id()), head.SerializeAsString()});
  writes.emplace_back(
      store::SetScore{ShardLayout::listing(FlowState::running), start.to().run(), start.created()});
}

messages::FlowHeader first_header(const FlowCall& start) {
  messages::FlowHeader header;
  header.set_id(start.to().id());
  header.set_created(start.created());
  header.set_request_id(start.request_id());
  return header;
}

Future<Started> send_call(StorePtr store, FlowCall call, Time now) {
  const ShardLayout layout = ShardLayout::of(call.to().type(), call.to().id());
  const std::vector<std::string> keys{ShardLayout::head(call.to().id())};

  // Most starts are of a new id, so they are tried without a look. A guard fails only if something has moved
  // on.
  for (bool look = call.kind() != FlowCall::START;; look = true) {
    std::optional<std::string> stored_head;
    if (look) {
      auto values = co_await store->get(layout.scope(), keys);
      stored_head = std::move(values.front());
    }
    const std::string run = store::decode<messages::FlowHead>(stored_head).run();
    if (stored_head && !call.request_id().empty() &&
        (call.kind() == FlowCall::PUBLISH || call.or_publish())) {
      const bool repeat = co_await was_published(store, layout.scope(), run, call.request_id());
      if (repeat) co_return Started{run, false};
    }

    Draft drafted = draft(layout, call, stored_head, now);
    if (!drafted.commit) co_return drafted.answer;
    const store::CommitResult result = co_await store->commit(std::move(*drafted.commit));
    if (result.status == store::CommitStatus::applied) co_return drafted.answer;
  }
}

Future<void> send_posted(StorePtr store, std::vector<FlowCall> calls, Time now, store::Postmark postmark) {
  const ShardLayout layout = ShardLayout::of(calls.front().to().type(), calls.front().to().id());
  const std::optional<store::Postmark> posted{std::move(postmark)};
  std::vector<std::string> keys;
  bool look = false;
  for (const FlowCall& call : calls) {
    if (!call.to().run().empty()) continue;
    keys.push_back(ShardLayout::head(call.to().id()));
    look = look || call.kind() != FlowCall::START;
  }
  for (;; look = true) {
    Heads heads;
    if (look) {
      auto values = co_await store->get(layout.scope(), keys);
      for (std::size_t at = 0; at < keys.size(); ++at) heads[keys[at]] = std::move(values[at]);
    }
    const auto committed = commit_posted(*store, draft_all(layout, calls, std::move(heads), now), posted);
    const store::CommitResult result = co_await committed;
    if (result.status == store::CommitStatus::applied) co_return;
  }
}

Future<void> describe_flow(const StorePtr& store, const std::string& type,
                           const std::vector<messages::FlowPart>& parts) {
  store::Commit commit{.scope = ShardLayout::catalogue, .writes = {store::SetScore{"types", type}}};
  for (const messages::FlowPart& part : parts) {
    const std::string key = fmt::format("{}:{}:{}:{}", type.size(), type, part.kind(), part.name());
    commit.writes.insert(commit.writes.end(),
                         {store::Put{key, part.SerializeAsString()}, store::SetScore{"parts:" + type, key}});
  }
  return store->commit(std::move(commit)).then([](const store::CommitResult& /*result*/) {});
}

}  // namespace weir::flow
