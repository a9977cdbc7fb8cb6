#pragma once

// A pipeline's controller that is somewhere else. Questions and replies are the Protobuf messages of
// messages/controller.proto, and may travel by any means.

#include <functional>
#include <memory>
#include <string>

#include <weir/clock.hpp>
#include <weir/pipeline_controller.hpp>

namespace weir {

/// Has `ask` turn each question into its reply. It may block. If it throws, the run fails with a controller
/// error. A question describes every task, so an event costs time in proportion to the pipeline's size.
ControllerFactory remote_controller(std::function<std::string(std::string)> ask);

/// The other end: a function from questions to replies, which takes one at a time from any thread. It keeps a
/// controller for each run, as a Runtime would, and what that throws goes into the reply. One whose run has
/// gone elsewhere is dropped an hour after its heartbeat was due, on `clock` or else in real time.
///
/// Of a task's options, the view's graph has `workers`, `timeout` and `finally`.
std::function<std::string(const std::string&)> serve_controller(ControllerFactory factory,
                                                                std::shared_ptr<Clock> clock = nullptr);

}  // namespace weir
