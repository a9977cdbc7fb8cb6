#pragma once

#include <memory>
#include <variant>

#include <weir/future.hpp>

#include "actors/actor.hpp"

namespace weir {

namespace scheduler {

/// Where the schedules' records are, each under its schedule's name. This is part of the stored format.
inline constexpr const char* scope = "schedules";
/// There, the index of their names.
inline constexpr const char* names_index = "names";

struct Reading;

struct Look {};
struct Read {
  Future<std::shared_ptr<const Reading>> reading;
};
struct Written {
  Future<void> result;
};
/// Takes up no more due times.
struct Retire {};

}  // namespace scheduler

/// The protocol of the actor that starts one schedule's runs.
using SchedulerMessage =
    std::variant<scheduler::Retire, scheduler::Look, scheduler::Read, scheduler::Written>;

}  // namespace weir
