#include "tasks/feeder.hpp"

#include <fcntl.h>

namespace weir::tasks {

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
  const std::stop_token stop = stop_.get_token();
  while (!stop.stop_requested()) {
    Taken<Chunk> taken = in.take(stop);
    if (taken.status == TakeStatus::end_of_stream) pipe_.close();
    if (!taken) return;
    sizer.fit(pipe_.get(), taken->bytes().size());
    write_all(pipe_.get(), taken->bytes(), stop_event_);
  }
}

}  // namespace weir::tasks
