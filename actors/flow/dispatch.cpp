#include "actors/flow/dispatch.hpp"

#include "actors/flow/newsroom.hpp"

namespace weir::flow {
namespace {

using messages::FlowCall;

/// Makes a call to the store once any start of the id that this process made before it has been answered.
template <class Call>
auto in_turn(const std::shared_ptr<FrontDesk>& desk, const std::string& id, Call call) {
  const std::optional<Future<void>> turn = desk ? desk->turn(id) : std::nullopt;
  return turn ? turn->then(std::move(call)) : call();
}

/// `start` names the run that the desk was asked for.
Future<Started> start_through_store(const Services& services, FlowCall start) {
  std::string own_run = std::move(*start.mutable_to()->mutable_run());
  start.mutable_to()->clear_run();
  return send_call(services.store, std::move(start), services.clock->wall())
      .then([own_run = std::move(own_run)](Started started) {
        // A shard that ends with a commit in flight cannot tell whether that was applied.
        started.is_new = started.is_new || started.run_id == own_run;
        return started;
      });
}

}  // namespace

std::shared_ptr<FrontDesk> desk_for(const Services& services, const std::string& type,
                                    const std::string& id) {
  return services.desks->find(ShardLayout::of(type, id).scope());
}

Future<RunPlace> latest_run(const Services& services, const std::string& type, const std::string& id) {
  return in_turn(desk_for(services, type, id), id,
                 [store = services.store, type, id] { return find_run(store, type, id); });
}

Future<Started> send(const std::shared_ptr<Services>& services, FlowCall call) {
  const std::shared_ptr<FrontDesk> desk = desk_for(*services, call.to().type(), call.to().id());
  // The other starts expect to find the id taken.
  if (desk && call.kind() == FlowCall::START && !call.or_publish() &&
      static_cast<Reuse>(call.reuse()) == Reuse::never) {
    name_run(call, services->clock->wall());
    if (const std::optional<Future<bool>> folded = desk->start(call)) {
      return folded->then([services, call = std::move(call)](bool stored) mutable {
        if (!stored) return start_through_store(*services, std::move(call));
        const Promise<Started> started;
        started.set_value(Started{std::move(*call.mutable_to()->mutable_run())});
        return started.future();
      });
    }
    call.mutable_to()->clear_run();
  }
  const std::string id = call.to().id();
  return in_turn(desk, id, [services, call = std::move(call)]() mutable {
    return send_call(services->store, std::move(call), services->clock->wall());
  });
}

Future<Started> send_start(const std::shared_ptr<Services>& services, FlowCall start, Duration delay) {
  services->news->introduce(start.to().type());
  if (delay == Duration::zero()) return send(services, std::move(start));
  return services->store->now().then([services, start = std::move(start), delay](Time now) mutable {
    start.set_not_before(to_stored(later(now, delay)));
    return send(services, std::move(start));
  });
}

}  // namespace weir::flow
