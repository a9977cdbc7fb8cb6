#pragma once

#include <future>
#include <stop_token>

#include <weir/ports.hpp>

#include "tasks/chunk.hpp"
#include "tasks/descriptor.hpp"

namespace weir::tasks {

/// Copies a worker's input into a pipe, on a thread of its own. The pipe ends when the stream does, and
/// otherwise stays open as long as this object, so that partial input never looks complete.
class Feeder {
 public:
  Feeder(Source<Chunk>& in, Descriptor pipe);
  ~Feeder() { stop_.request_stop(); }
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;

  /// Takes no more. Throws if the input could not be passed on.
  void finish();

 private:
  void feed(Source<Chunk>& in);

  Descriptor pipe_;
  std::stop_source stop_;
  StopEvent stop_event_{stop_.get_token()};
  std::future<void> feeding_;
};

}  // namespace weir::tasks
