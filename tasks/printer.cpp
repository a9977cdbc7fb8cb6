#include "tasks/printer.hpp"

#include <unistd.h>

namespace weir::tasks {

/// A lock whose wait can be stopped, as its holder may be waiting for a reader that never reads.
class Printer::Turn {
 public:
  Turn(Printer& printer, const std::stop_token& stop) : printer_{printer} {
    std::unique_lock lock{printer.mutex_};
    if (!printer.turn_ended_.wait(lock, stop, [&] { return !printer.in_use_; })) throw Stopped{};
    printer.in_use_ = true;
  }
  ~Turn() {
    const std::lock_guard lock{printer_.mutex_};
    printer_.in_use_ = false;
    printer_.turn_ended_.notify_all();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  Printer& printer_;
};

void Printer::print(Writer writer, std::string_view bytes, const std::stop_token& stop) {
  const Turn turn{*this, stop};
  if (last_writer_ != writer && last_writer_ != Writer{}) {
    shared_ = true;
    if (within_line_) write("\n", stop);
  }
  last_writer_ = writer;
  write(bytes, stop);
}

void Printer::finish(Writer writer, const std::stop_token& stop) {
  const auto has_open_line = [&] { return last_writer_ == writer && within_line_; };
  if (!has_open_line()) return;  // A silent task does not wait for another's turn.
  const Turn turn{*this, stop};
  if (shared_ && has_open_line()) write("\n", stop);
}

void Printer::print_message(std::string line, const std::stop_token& stop) {
  try {
    print({}, line += '\n', stop);
  } catch (const Error&) {
    return;
  }
}

void Printer::write(std::string_view bytes, const std::stop_token& stop) {
  std::string_view left = bytes;
  const auto note_written = [&](std::size_t size) {
    if (size > 0) within_line_ = bytes[size - 1] != '\n';
  };
  try {
    const bool is_file = ::lseek(descriptor_, 0, SEEK_CUR) >= 0;
    is_file ? write_all(descriptor_, bytes, StopEvent{stop})
            : write_all_in_steps(descriptor_, left, StopEvent{stop});
  } catch (...) {
    note_written(bytes.size() - left.size());
    throw;
  }
  note_written(bytes.size());
}

}  // namespace weir::tasks
