#pragma once

// The bodies of the tasks that take from a queue and put to one.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/consumer.hpp>
#include <weir/detail/definition.hpp>

namespace weir::detail {

/// Makes a message's item, and passes its address to the second argument.
using ItemOfMessage = std::function<void(const MessageContext&, const std::function<void(void*)>&)>;
/// Waits up to a limit for an item, and adds its messages.
using TakeMessages = std::function<TakeStatus(Worker&, Duration, std::vector<Envelope>&)>;

/// These throw InvalidArgument for a name or an option that is not valid.
TaskBody queue_source_body(std::string queue, const QueueSourceOptions& options, const ItemType* item,
                           ItemOfMessage make_item);
TaskBody queue_sink_body(std::string queue, const ItemType* item, TakeMessages take);

template <class T>
TaskBody queue_source_body(const Queue<T>& queue, const QueueSourceOptions& options) {
  return queue_source_body(queue.name(), options, &item_type<T>,
                           [](const MessageContext& message, const std::function<void(void*)>& put) {
                             T item = decode_payload<T>(message);
                             put(&item);
                           });
}

template <class T, class F>
TaskBody queue_sink_body(std::string queue, F make_message) {
  auto take = [make = std::move(make_message)](Worker& worker, Duration limit, std::vector<Envelope>& made) {
    std::optional<T> item;
    const TakeStatus status = worker.take_directly(item) ? TakeStatus::item : worker.take(&item, limit, {});
    if (item) made.push_back(make(*item));
    return status;
  };
  return queue_sink_body(std::move(queue), &item_type<T>, std::move(take));
}

}  // namespace weir::detail
