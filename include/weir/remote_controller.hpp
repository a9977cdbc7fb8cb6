#pragma once

// A pipeline's controller that is somewhere else. Questions and replies are the Protobuf messages of
// messages/controller.proto, and may travel by any means.

#include <functional>
#include <string>
#include <string_view>

#include <weir/pipeline_controller.hpp>

namespace weir {

/// Has `ask` turn each question into its reply. It may block. If it throws, the run fails with a controller
/// error. A question describes every task, so an event costs time in proportion to the pipeline's size.
ControllerFactory remote_controller(std::function<std::string(std::string)> ask);

/// The other end. It gives a new controller the state that was last saved, and then the event. What the
/// controller throws goes into the reply. Of a task's options, the view's graph has `workers`, `timeout` and
/// `finally`.
std::string decide(PipelineController&& controller, std::string_view question);

}  // namespace weir
