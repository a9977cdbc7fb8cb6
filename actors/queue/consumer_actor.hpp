#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "actors/actor.hpp"
#include "actors/duty.hpp"
#include "actors/queue/desk.hpp"

namespace weir::queue {

namespace consumer {

/// The desk has news, or a timer has fired.
struct Wake {};
/// The queue's bell has rung.
struct Rung {};
/// Some message in flight has been cancelled.
struct Cancelled {};
/// A trip to the store has ended, and this is what the actor does about it.
using Returned = std::function<void()>;

}  // namespace consumer

using ConsumerMessage =
    std::variant<consumer::Wake, consumer::Rung, consumer::Cancelled, consumer::Returned, StopHandler>;

/// Carries messages from the store to the desk, and orders back. It sleeps while there is nothing to do,
/// until the bell rings or something that it has seen comes due.
Address<ConsumerMessage> spawn_consumer(const std::shared_ptr<Desk>& desk, Promise<void> ended);

}  // namespace weir::queue
