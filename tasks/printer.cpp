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

void Printer::print(std::string_view bytes, const std::stop_token& stop) {
  const Turn turn{*this, stop};
  const bool is_file = ::lseek(descriptor_, 0, SEEK_CUR) >= 0;
  (is_file ? write_all : write_all_in_steps)(descriptor_, bytes, StopEvent{stop});
}

}  // namespace weir::tasks
