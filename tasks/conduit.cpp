#include "tasks/conduit.hpp"

#include <cerrno>
#include <climits>
#include <memory>

#include <fcntl.h>

namespace weir::tasks {

Conduit::Conduit(Sink<Chunk>& out, const std::stop_token& stop) : stop_{stop} {
  ::fcntl(pipe_.writer.get(), F_SETFL, O_NONBLOCK);
  out.put(Chunk{std::make_shared<Pipe>(pipe_.reader.duplicate(), pipe_.writer.duplicate())});
}

Pipe Conduit::receive(Source<Chunk>& in) {
  Taken<Chunk> taken = in.take();
  if (taken.status == TakeStatus::stopped) throw Stopped{};
  return taken ? std::move(*taken->pipe()) : Pipe::open();
}

std::size_t Conduit::splice(int from) {
  const std::size_t waiting = bytes_waiting(from);
  if (waiting < PIPE_BUF) return 0;
  sizer_.fit(pipe_.writer.get(), waiting);
  while (true) {
    const ssize_t moved = ::splice(from, nullptr, pipe_.writer.get(), nullptr, waiting, SPLICE_F_NONBLOCK);
    if (moved >= 0) return static_cast<std::size_t>(moved);
    if (errno != EAGAIN && errno != EINTR) throw_errno("pass on the output");
    if (!wait_until_ready(pipe_.writer.get(), POLLOUT, stop_)) throw Stopped{};
  }
}

void Conduit::write(const Chunk& chunk) { write_all(pipe_.writer.get(), chunk.bytes(), stop_); }

}  // namespace weir::tasks
