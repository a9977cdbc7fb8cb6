#pragma once

#include <functional>
#include <string>

namespace weir::test {

/// The message of the `Exception` that the call throws.
template <class Exception>
std::string thrown(const std::function<void()>& call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace weir::test
