#pragma once

#include <optional>

#include <weir/time.hpp>

// Signals are caught, never blocked or ignored, so the commands that weir starts inherit nothing from this.
namespace weir::cli::signals {

/// From now on SIGINT, SIGTERM and SIGHUP end the process at once, with the code for that signal. SIGHUP is
/// left alone under nohup. A write to a closed pipe fails and ends nothing.
void exit_at_once();

/// From now on those signals, and SIGTSTP, wait for `next`. Whatever is stuck, the process exits a few
/// seconds after the second SIGINT, and at once on the third.
void queue();

/// The next signal. Nothing if `wake` is called or `limit` passes first.
std::optional<int> next(Duration limit);

/// Whether a signal that asks for an end comes within the limit. SIGTSTP suspends the process.
bool ask_to_stop(Duration limit);

/// Safe from any thread.
void wake();

}  // namespace weir::cli::signals
