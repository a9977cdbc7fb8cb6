#include "actors/processor/monitoring.hpp"

#include "actors/processor/changes.hpp"
#include "actors/processor/vigil.hpp"
#include "controllers/processor/topology.hpp"
#include "persistence/processor/contents.hpp"
#include "persistence/processor/log_queries.hpp"

namespace weir::processor {

Future<ProcessorStatus> read_processor_status(std::shared_ptr<Services> services, Layout layout) {
  const StorePtr store = services->store;
  const View view = co_await read_view(store, layout);
  const std::vector<std::string> refusal_records{layout.refusals(), layout.last_refusal()};
  const auto refusals = store->get(layout.scope(), refusal_records);
  const auto instances = spread::members_of(store, group_of(layout));
  std::vector<Future<store::LeaseState>> leases;
  std::map<std::uint64_t, Future<std::optional<store::Position>>> next_blocks;
  for (const auto& [id, record] : view.records) {
    leases.push_back(store->inspect(layout.scope(), layout.segment(id)));
    if (!next_blocks.contains(record.position()))
      next_blocks.emplace(record.position(), block_after(store, layout.log(), record.position()));
  }
  const Sequences parked = co_await read_sequences(store, layout, Segment{});

  ProcessorStatus status{layout.name(), layout.log().name(), Token{view.end}};
  status.instances = co_await instances;
  status.pending_changes = std::ranges::count_if(view.header.wishes(), reshapes);
  const store::Values refused = co_await refusals;
  status.refusals = store::to_count(refused[0]);
  status.last_refusal = refused[1].value_or("");
  for (const Segment segment : segments_of(view.header)) {
    const SegmentRecord& record = view.records.at(segment.id);
    const store::LeaseState lease = co_await leases[status.segments.size()];
    const std::optional<store::Position> next = co_await next_blocks.at(record.position());
    SegmentStatus& shown = status.segments.emplace_back();
    shown.segment = segment;
    if (lease.expires > lease.now) shown.owner = lease.holder;
    shown.stored = Token{record.position()};
    shown.lag = view.end - std::min(view.end, record.position());
    if (shown.lag > 0 && next) shown.lag_age = std::max<Duration>(view.now - block_time(*next), {});
    shown.replay_until = ReplayMarks{view.header, segment}.until(record.position());
    shown.failures = record.failures();
    shown.error = record.error();
    if (record.retry_at() != 0) shown.retry_at = time_of(record.retry_at());
    for (const auto& [key, positions] : parked) shown.parked += segment.owns(key) ? positions.size() : 0;
  }
  co_return status;
}

Future<void> await_catching_up(
    std::shared_ptr<Services> services, std::string name,
    std::function<void(std::uint64_t, const std::shared_ptr<Doorbell>&)> on_begin) {
  const Layout layout = co_await find_processor(services->store, name);
  const std::uint64_t end = (co_await read_view(services->store, layout)).end;
  Vigil vigil{services, layout.scope(), layout.group()};
  if (on_begin) on_begin(end, vigil.bell());
  for (;;) {
    try {
      const View view = co_await read_view(services->store, layout);
      if (view.lowest() >= end) {
        const std::vector<store::LogEntry> effects =
            co_await services->store->read(layout.scope(), layout.outbox(), store::Position{}, 1);
        if (effects.empty()) co_return;
      }
    } catch (const OutcomeUnknown&) {
      continue;
    }
    co_await vigil.sleep(look_interval);
  }
}

}  // namespace weir::processor
