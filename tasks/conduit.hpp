#pragma once

#include <cstddef>
#include <stop_token>

#include <weir/ports.hpp>

#include "tasks/chunk.hpp"
#include "tasks/descriptor.hpp"

namespace weir::tasks {

/// The writer's end of an edge from one command to one other. The edge carries a single item: a pipe, which
/// becomes the reader's input. The writer's worker moves its command's output there without copying it.
///
/// The writing command never has that pipe itself, so neither its failure nor a process that it leaves behind
/// decides when the input ends. Only the end of the edge's stream does.
class Conduit {
 public:
  Conduit(Sink<Chunk>& out, const std::stop_token& stop);

  /// The reader's end: waits for the pipe.
  static Pipe receive(Source<Chunk>& in);

  /// Moves bytes that wait in the pipe `from`, and says how many. It leaves a few to be read and written, as
  /// each move takes up one of a pipe's few slots. Throws Stopped rather than wait after a stop.
  std::size_t splice(int from);
  void write(const Chunk& chunk);

 private:
  /// With its reading end, so that a reader that has left holds the writer back until it is stopped.
  Pipe pipe_ = Pipe::open();
  StopEvent stop_;
  PipeSizer sizer_;
};

}  // namespace weir::tasks
