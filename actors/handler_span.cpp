#include "actors/handler_span.hpp"

#include "actors/node.hpp"

namespace weir {

HandlerSpan::HandlerSpan(const Node& node, HandlerCall call) : node_{&node} {
  try {
    if (node.hook()) span_ = node.hook()(call);
  } catch (...) {
    log_thrown();
  }
  if (!span_.trace) span_.trace = std::move(call.parent);
}

void HandlerSpan::end(const std::optional<Failure>& failure) {
  try {
    if (awaits_end()) std::exchange(span_.end, nullptr)(failure);
  } catch (...) {
    log_thrown();
  }
}

void HandlerSpan::log_thrown() const {
  node_->services()->log(LogLevel::warning, "the hook around handlers threw: " +
                                                Failure::from(std::current_exception()).message);
}

}  // namespace weir
