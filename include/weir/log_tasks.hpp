#pragma once

// The tasks of a pipeline that read a log and append to one. A sink's function may return an optional.

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <weir/log_handle.hpp>
#include <weir/pipeline.hpp>

namespace weir {
namespace detail {

/// Makes an event's item, and passes its address to the second argument.
using ItemOfEvent = std::function<void(Event<std::string>, const std::function<void(void*)>&)>;
/// Waits up to a limit for an item, and adds its events.
using TakeEvents = std::function<TakeStatus(Worker&, Duration, AnyLog::Events&)>;

/// These throw InvalidArgument for a name or an option that is not valid.
TaskBody log_source_body(std::string log, const LogSourceOptions& options, const ItemType* item,
                         ItemOfEvent make_item);
TaskBody log_sink_body(std::string log, const ItemType* item, TakeEvents take);

/// `add(item, events)` adds an item's events.
template <class T, class F>
TaskBody log_sink_body(std::string log, F add) {
  auto take = [add = std::move(add)](Worker& worker, Duration limit, AnyLog::Events& events) {
    std::optional<T> item;
    const TakeStatus status = worker.take_directly(item) ? TakeStatus::item : worker.take(&item, limit, {});
    if (item) add(*item, events);
    return status;
  };
  return log_sink_body(std::move(log), &item_type<T>, std::move(take));
}

}  // namespace detail

template <class T>
Stage<void, Event<T>> Pipeline::from_log(TaskId name, const Log<T>& log, const LogSourceOptions& reading,
                                         TaskOptions options) {
  const auto make_item = [](Event<std::string> event, const std::function<void(void*)>& put) {
    Event<T> item = detail::decode_event<T>(std::move(event));
    put(&item);
  };
  auto body = detail::log_source_body(log.name(), reading, &detail::item_type<Event<T>>, make_item);
  return add<Event<T>>(name, std::move(body), options);
}

template <class T>
template <class Value, class F>
Stage<T, void> Stream<T>::to_log(TaskId name, const Log<Value>& log, F event, TaskOptions options) const {
  options.stateless = true;
  auto add_event = [event = std::move(event)](const T& item, AnyLog::Events& events) {
    if (const std::optional<Event<Value>> made = event(item)) events.push_back(detail::encode_event(*made));
  };
  return add<void>(name, detail::log_sink_body<T>(log.name(), std::move(add_event)), options);
}

}  // namespace weir
