#include "cli/common.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "cli/text.hpp"

namespace weir::cli {
namespace {

thread_local std::optional<std::string> captured;

}  // namespace

Client connect(const Common& common, MissingStore missing) {
  ClientOptions options = common.settings.for_client();
  options.create_store = missing == MissingStore::made;
  return Client{std::move(options)};
}

std::string capture(const std::function<void()>& prints) {
  captured.emplace();
  try {
    prints();
  } catch (...) {
    captured.reset();
    throw;
  }
  return *std::exchange(captured, std::nullopt);
}

void print(const std::string& text) {
  if (captured) {
    *captured += text;
    return;
  }
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw std::system_error{errno, std::generic_category(), "cannot write to standard output"};
}

void tell(const std::string& text) { fmt::print(stderr, "weir: {}\n", printable(text)); }

}  // namespace weir::cli
