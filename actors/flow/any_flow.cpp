#include <fmt/core.h>

#include <weir/flow_handle.hpp>

#include "actors/flow/watching.hpp"
#include "core/flow/keys.hpp"
#include "core/names.hpp"
#include "core/random_id.hpp"
#include "core/trace_headers.hpp"
#include "persistence/flow/flow_queries.hpp"
#include "persistence/listing.hpp"

namespace weir {
namespace flow {
namespace {

using messages::FlowCall;

FlowCall call_to(const AnyFlow& flow, FlowCall::Kind kind, std::string_view request_id = {}) {
  limits::name_size.check(request_id.size(), "the request id");
  FlowCall call;
  call.set_kind(kind);
  call.mutable_to()->set_type(flow.type());
  call.mutable_to()->set_id(flow.id());
  call.set_request_id(std::string{request_id});
  return call;
}

void fill(messages::KeyValue& stored, const InitialState::Entry& entry) {
  limits::value_size.check(entry.value.size(), "the value for " + entry.key.name);
  stored.set_key(encode_key(entry.key));
  stored.set_value(entry.value);
  stored.set_indexed(entry.indexed);
}

FlowCall start_call(const AnyFlow& flow, std::string input, const StartOptions& options) {
  limits::value_size.check(input.size(), "the input");
  if (!(options.delay >= Duration::zero())) throw InvalidArgument{"a start's delay must not be negative"};
  FlowCall call = call_to(flow, FlowCall::START, options.request_id);
  call.set_value(std::move(input));
  set_current_trace(call);
  call.set_reuse(static_cast<int>(options.reuse));
  if (options.initial.attributes.empty() && options.initial.messages.empty()) return call;
  for (const auto& attribute : options.initial.attributes) fill(*call.add_attributes(), attribute);
  for (const auto& message : options.initial.messages) fill(*call.add_messages(), message);
  limits::staged_size.check(call.ByteSizeLong(), "the start");
  return call;
}

Future<void> request(const std::shared_ptr<Services>& services, FlowCall call) {
  return services->hand_over(send(services, std::move(call)).then([](const Started& /*run*/) {}));
}

/// No host can read a damaged run to expire it, so one that has already closed is deleted here.
Future<void> terminate_run(std::shared_ptr<Services> services, FlowCall call) {
  std::exception_ptr refusal;
  try {
    co_await send(services, call);
    co_return;
  } catch (const WrongState&) {
    refusal = std::current_exception();
  }
  const RunPlace place = co_await find_run(services->store, call.to().type(), call.to().id());
  const std::optional<StoredFlow> intact = co_await read_flow_if_intact(place);
  if (intact) std::rethrow_exception(refusal);
  const bool deleted = co_await delete_run(place, call.to().id());
  if (!deleted) std::rethrow_exception(refusal);
}

template <class Query>
auto about_run(const Services& services, const AnyFlow& flow, Query query) {
  return services.hand_over(latest_run(services, flow.type(), flow.id()).then(std::move(query)));
}

/// Waits for a part of an open run, or its header, to satisfy `holds`.
Future<void> await_progress(
    const std::shared_ptr<Services>& services, const AnyFlow& flow, std::string part, Duration limit,
    std::function<bool(const messages::FlowHeader&, const std::optional<std::string>&)> holds) {
  const auto check = [holds = std::move(holds)](const Values& values) -> std::optional<Nothing> {
    if (!values[0]) throw NotFound{"the run has been deleted"};
    const auto header = store::decode<messages::FlowHeader>(values[0]);
    if (holds(header, values[1])) return Nothing{};
    if (is_closed(state_of(header.state())))
      throw WrongState{fmt::format("the run ended as {} first", to_string(state_of(header.state())))};
    return std::nullopt;
  };
  Watched<Nothing> watched{
      [check, part = std::move(part)](const RunPlace& place) { return place.get({"", part}).then(check); },
      limit};
  return services->hand_over(
      await_run(services, flow.type(), flow.id(), std::move(watched)).then([](Nothing /*met*/) {}));
}

Future<std::string> call_rpc(std::shared_ptr<Services> services, FlowCall call) {
  const bool may_be_repeated = !call.request_id().empty();
  if (!may_be_repeated) call.set_request_id(random_id());
  Watched<messages::CallAnswer> watched;
  watched.limit = services->deadline;
  watched.look = [part = answer_part(call.request_id())](const RunPlace& place) {
    return place.get({part}).then([](const Values& values) {
      return values[0] ? std::optional{store::decode<messages::CallAnswer>(values[0])} : std::nullopt;
    });
  };
  const Started sent = co_await send(services, call);
  const std::string record = sent.run_id + answer_part(call.request_id());
  watched.run = sent.run_id;
  watched.answer = record;
  try {
    messages::CallAnswer answer = co_await await_run(services, call.to().type(), call.to().id(), watched);
    if (answer.read_only() && !may_be_repeated) {
      services->store->commit(
          {.scope = ShardLayout::of(call.to().type(), call.to().id()).scope(),
           .writes = {store::Erase{record}, store::RemoveMember{ShardLayout::expiring, record}}});
    }
    if (answer.has_error())
      throw RpcFailed{fmt::format(R"(RPC "{}" failed: {})", call.name(), answer.error())};
    co_return std::move(*answer.mutable_value());
  } catch (const TimedOut&) {
    throw OutcomeUnknown{
        fmt::format(R"(no host answered RPC "{}" by the deadline; it may still be applied)", call.name())};
  }
}

/// A run that a retry has reopened is still stored as failed until its host has seen that.
Future<std::optional<FlowOutcome>> look_for_end(const RunPlace& place, const std::string& id) {
  return place.store->get(place.layout.scope(), {place.run, ShardLayout::head(id)})
      .then([run = place.run](const Values& values) {
        if (!values[0]) throw NotFound{"the run has been deleted"};
        const auto header = store::decode<messages::FlowHeader>(values[0]);
        const auto head = store::decode<messages::FlowHead>(values[1]);
        const bool reopened = head.run() == run && head.state() == messages::FLOW_RUNNING;
        return is_closed(state_of(header.state())) && !reopened ? std::optional{outcome_of(header.outcome())}
                                                                : std::nullopt;
      });
}

Future<FlowOutcome> await_end(std::shared_ptr<Services> services, std::string type, std::string id,
                              Duration limit) {
  // A wait that may be given up is not left at the desk, where those of a caller who polls would pile up.
  const std::shared_ptr<FrontDesk> desk = limit == forever ? desk_for(*services, type, id) : nullptr;
  if (const auto told = desk ? desk->end(id) : std::nullopt) {
    FrontDesk::End end = co_await *told;
    if (end) co_return std::move(*end);
  }
  Watched<FlowOutcome> watched{[id](const RunPlace& place) { return look_for_end(place, id); }, limit, true};
  co_return co_await await_run(services, type, id, std::move(watched));
}

Future<std::optional<StreamPage<std::string>>> look_at_stream(RunPlace place, std::string stream,
                                                              StreamPosition after) {
  constexpr std::size_t page_size = 1000;
  const messages::FlowHeader header = co_await read_header(place);
  const store::Position from{after.major, after.minor};
  const std::vector<store::LogEntry> entries = co_await place.store->read(
      place.layout.scope(), ShardLayout::stream(place.run, stream), from, page_size);
  if (entries.empty() && !is_closed(state_of(header.state()))) co_return std::nullopt;
  StreamPage<std::string> page{.next = after};
  for (const store::LogEntry& entry : entries) {
    page.values.push_back(entry.value);
    page.next = {entry.position.major, entry.position.minor};
  }
  co_return page;
}

}  // namespace
}  // namespace flow

using messages::FlowCall;

AnyFlow::AnyFlow(std::shared_ptr<Services> services, std::string type, std::string id)
    : services_{std::move(services)}, type_{std::move(type)}, id_{std::move(id)} {
  check_name(type_, "the flow type's name");
  check_name(id_, "the flow's id");
}

Future<Started> AnyFlow::start(std::string input, const StartOptions& options) const {
  return services_->hand_over(
      flow::send_start(services_, flow::start_call(*this, std::move(input), options), options.delay));
}

Future<void> AnyFlow::publish(const Key& channel, std::string message, const CallOptions& options) const {
  FlowCall call = flow::call_to(*this, FlowCall::PUBLISH, options.request_id);
  flow::fill(*call.add_messages(), {channel, std::move(message)});
  return flow::request(services_, std::move(call));
}

Future<Started> AnyFlow::publish_or_start(const Key& channel, std::string message, std::string input,
                                          const StartOptions& options) const {
  FlowCall call = flow::start_call(*this, std::move(input), options);
  flow::fill(*call.add_messages(), {channel, std::move(message)});
  call.set_or_publish(true);
  return services_->hand_over(flow::send_start(services_, std::move(call), options.delay));
}

Future<std::string> AnyFlow::call(const std::string& rpc, std::string request,
                                  const CallOptions& options) const {
  check_name(rpc, "an RPC's name");
  limits::value_size.check(request.size(), "the request");
  FlowCall call = flow::call_to(*this, FlowCall::RPC, options.request_id);
  call.set_name(rpc);
  set_current_trace(call);
  call.set_value(std::move(request));
  return services_->hand_over(flow::call_rpc(services_, std::move(call)));
}

Future<void> AnyFlow::cancel() const {
  return flow::request(services_, flow::call_to(*this, FlowCall::CANCEL));
}
Future<void> AnyFlow::terminate() const {
  return services_->hand_over(flow::terminate_run(services_, flow::call_to(*this, FlowCall::TERMINATE)));
}
Future<void> AnyFlow::pause() const {
  return flow::request(services_, flow::call_to(*this, FlowCall::PAUSE));
}
Future<void> AnyFlow::resume() const {
  return flow::request(services_, flow::call_to(*this, FlowCall::RESUME));
}
Future<void> AnyFlow::retry() const {
  return flow::request(services_, flow::call_to(*this, FlowCall::RETRY));
}

Future<void> AnyFlow::fire_timer(std::string execution_id, std::optional<std::size_t> index) const {
  FlowCall call = flow::call_to(*this, FlowCall::FIRE_TIMER);
  call.set_name(std::move(execution_id));
  if (index) call.set_timer(*index);
  return flow::request(services_, std::move(call));
}

Future<FlowOutcome> AnyFlow::outcome(Duration limit) const {
  return services_->hand_over(flow::await_end(services_, type_, id_, limit));
}

Future<void> AnyFlow::wait_for_step(std::string step, std::size_t count, Duration limit) const {
  return flow::await_progress(
      services_, *this, std::string{flow::mail_part}, limit,
      [step = std::move(step), count](const messages::FlowHeader& header, const auto& /*part*/) {
        const auto found = std::ranges::find(header.steps(), step, &messages::FlowHeader::StepCount::step);
        return (found == header.steps().end() ? 0 : found->completed()) >= count;
      });
}

Future<void> AnyFlow::wait_for_attribute(const Key& attribute, std::string value, Duration limit) const {
  return flow::await_progress(
      services_, *this, flow::attribute_part(flow::encode_key(attribute)), limit,
      [value = std::move(value)](const auto& /*header*/, const auto& stored) { return stored == value; });
}

Future<FlowStatus> AnyFlow::status() const { return flow::about_run(*services_, *this, flow::read_status); }
Future<std::vector<HistoryEntry>> AnyFlow::history() const {
  return flow::about_run(*services_, *this, flow::read_history);
}

Future<std::optional<std::string>> AnyFlow::get(const Key& attribute) const {
  return flow::about_run(
      *services_, *this,
      [part = flow::attribute_part(flow::encode_key(attribute))](const flow::RunPlace& place) {
        return place.get({part}).then([](const flow::Values& values) { return values[0]; });
      });
}

Future<std::vector<Pending<std::string>>> AnyFlow::pending(const Key& channel, std::size_t limit) const {
  return flow::about_run(
      *services_, *this, [key = flow::encode_key(channel), limit](const flow::RunPlace& place) {
        return flow::read_pending(
            [place](std::vector<std::string> parts) { return place.get(std::move(parts)); }, key, limit);
      });
}

Future<StreamPage<std::string>> AnyFlow::read(const std::string& stream, StreamPosition after,
                                              Duration limit) const {
  check_name(stream, "a stream's name");
  flow::Watched<StreamPage<std::string>> watched{
      [stream, after](const flow::RunPlace& place) { return flow::look_at_stream(place, stream, after); },
      limit, true, stream};
  return services_->hand_over(flow::await_run(services_, type_, id_, std::move(watched)));
}

Future<FlowPage> Client::list_flows(FlowQuery query) const {
  return services_->hand_over(flow::list_flows(services_->store, std::move(query)));
}

Future<std::vector<std::string>> Client::flow_types() const {
  return services_->hand_over(flow::read_flow_types(services_->store));
}

Future<std::vector<FlowPart>> Client::flow_parts(std::string type) const {
  return services_->hand_over(flow::read_flow_parts(services_->store, std::move(type)));
}

}  // namespace weir
