#include "persistence/redis/replication.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

namespace weir::store::redis {
namespace {

/// In milliseconds. Between rounds, the operator and the Sentinels or the Cluster are heard.
constexpr std::string_view wait_round = "500";

/// WAIT covers a connection's own writes and all that precede them, so a reader must write to use it. This
/// write leaves nothing behind, and skips the primary's disk.
constexpr std::string_view witness_script =
    "#!lua flags=allow-oom\n"
    "redis.set_repl(redis.REPL_REPLICA) redis.call('SET', KEYS[1], '') redis.call('UNLINK', KEYS[1])";

bool holds_entries(const Answer& answer) {
  const auto* entries = std::get_if<std::vector<LogEntry>>(&answer);
  return entries != nullptr && !entries->empty();
}

/// The script ends a commit's batch by writing its mark, which serves as a witness.
bool needs_witness(const Parcel& parcel) {
  const auto is_commit = [](const Call* call) { return std::holds_alternative<Commit>(call->request); };
  return std::ranges::any_of(parcel.answers, holds_entries) && std::ranges::none_of(parcel.calls, is_commit);
}

void send_waits(const std::set<Link*>& links, unsigned replicas) {
  for (Link* link : links) {
    link->send({"WAIT", std::to_string(replicas), wait_round});
    link->flush();
  }
}

/// Whether there is no more to wait for on this link.
bool receive_wait(Link& link, unsigned replicas, const Batch& batch) {
  const Reply count = link.receive();
  if (count && is_error(*count)) link.fail(std::string{text(*count)});
  if (link.failed() || count->integer >= replicas) return true;
  batch.held_up(
      fmt::format("{} of the {} required replicas of {} hold its latest writes; bring a replica back, "
                  "or lower the number with `weir store --replicas N`",
                  count->integer, replicas, link.address().text()));
  return false;
}

}  // namespace

void await_replicas(std::span<Parcel> parcels, Primaries& primaries, Charter& charter, const Batch& batch) {
  unsigned replicas = charter.replicas();
  if (replicas == 0) return;
  Directory& directory = primaries.directory();
  std::set<Link*> links;
  std::vector<Parcel*> witnessed;
  for (Parcel& parcel : parcels) {
    if (!parcel.done()) continue;
    if (needs_witness(parcel)) {
      const Scope& scope = scope_of(parcel.calls.front()->request);
      parcel.link->send(
          {"EVAL", witness_script, "1", make_key(directory.url().prefix, scope, Kind::probe, "")});
      witnessed.push_back(&parcel);
    } else if (std::ranges::none_of(parcel.calls,
                                    [](const Call* call) { return may_write(call->request); })) {
      continue;
    }
    links.insert(parcel.link.get());
  }
  send_waits(links, replicas);
  for (Parcel* parcel : witnessed) {
    if (const Reply reply = parcel->link->receive(); reply && is_error(*reply))
      parcel->setback = text(*reply);
  }
  // The wait goes on over the same connection, because sending the calls again would repeat a take.
  for (;;) {
    std::erase_if(links, [&](Link* link) { return receive_wait(*link, replicas, batch); });
    if (links.empty()) return;
    primaries.recover(true);
    charter.refresh(primaries);
    replicas = charter.replicas();
    const std::vector<Address> current = directory.primaries();
    for (Link* link : links) {
      // Reads are waiting behind it.
      if (!batch.wanted()) link->fail("too few replicas hold its latest writes");
      if (std::ranges::find(current, link->address()) == current.end())
        link->fail("it is no longer a primary");
    }
    send_waits(links, replicas);
  }
}

}  // namespace weir::store::redis
