#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <weir/time.hpp>

namespace weir {

/// The base of all that Weir throws.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A definition, option or argument was refused. Nothing was run or stored.
struct InvalidArgument : Error {
  using Error::Error;
};

/// Something is past one of the bounds in limits.hpp.
struct LimitExceeded : InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

/// Stored bytes are not a value of the type that was asked for.
struct DecodeError : Error {
  using Error::Error;
};

/// Nothing has that id or name.
struct NotFound : Error {
  using Error::Error;
};

/// The id or name belongs to other work, or a live process is running it.
struct Conflict : Error {
  using Error::Error;
};

/// The work is not in a state that allows the call.
struct WrongState : Error {
  using Error::Error;
};

/// The store could not do what was asked.
struct StoreError : Error {
  using Error::Error;
};

/// The store must not be used: its URL, credentials, settings or format are wrong.
struct StoreRefused : StoreError {
  using StoreError::StoreError;
};

/// The store has no room for new work. Nothing was written.
struct StoreFull : StoreError {
  using StoreError::StoreError;
};

/// The store did not answer by the deadline. A write may or may not have been applied.
struct OutcomeUnknown : StoreError {
  using StoreError::StoreError;
};

/// A wait reached the limit that its caller gave it.
struct TimedOut : Error {
  using Error::Error;
};

/// The Runtime or Client has shut down. Unfinished work is in the store, to be resumed.
struct ShutDown : Error {
  using Error::Error;
};

/// Unwinds a worker that was asked to stop. Let it pass.
struct Stopped : Error {
  Stopped() : Error{"the worker was asked to stop"} {}
};

/// An item was put to an output that has been closed.
struct OutputClosed : Error {
  using Error::Error;
};

/// A command ended by itself, and not with code 0.
struct CommandFailed : Error {
  CommandFailed(const std::string& message, std::string last_output)
      : Error{message}, output{std::move(last_output)} {}
  /// The end of its standard error.
  std::string output;
};

/// Throw this from a handler to name the wait before its retry, in place of the policy's.
struct RetryAfter : Error {
  RetryAfter(const std::string& message, Duration wait) : Error{message}, delay{wait} {}
  Duration delay;
};

/// Throw this from a handler for a failure that no retry can mend.
struct PermanentError : Error {
  using Error::Error;
};

}  // namespace weir
