#include "tasks/feeder.hpp"

#include <chrono>

#include <fcntl.h>

namespace weir::tasks {
namespace {

/// Only closing the input wakes a take, and a command that has failed, or has siblings, must not close it.
constexpr std::chrono::milliseconds longest_take{100};

}  // namespace

Feeder::Feeder(Source<Chunk>& in, Descriptor pipe) : pipe_{std::move(pipe)} {
  ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
  feeding_ = std::async(std::launch::async, [this, &in] {
    try {
      feed(in);
    } catch (const ReaderLeft&) {
      return;
    } catch (const Stopped&) {
      return;
    } catch (...) {
      pipe_.close();  // Or the reader would wait for ever, and the error would never be seen.
      throw;
    }
  });
}

void Feeder::finish() {
  stop_.request_stop();
  feeding_.get();
}

void Feeder::feed(Source<Chunk>& in) {
  PipeSizer sizer;
  while (!stop_.stop_requested()) {
    Taken<Chunk> taken = in.take_for(longest_take);
    if (taken.status == TakeStatus::stopped) return;
    if (taken.status == TakeStatus::end_of_stream) return pipe_.close();
    if (!taken) continue;
    sizer.fit(pipe_.get(), *taken);
    write_all(pipe_.get(), taken->bytes(), stop_event_);
  }
}

}  // namespace weir::tasks
