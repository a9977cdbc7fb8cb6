#include "cli/common.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <google/protobuf/util/time_util.h>

#include "cli/tables.hpp"
#include "cli/text.hpp"
#include "config/duration.hpp"
#include "config/refusal.hpp"

namespace weir::cli {
namespace {

thread_local std::optional<std::string> captured;

}  // namespace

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

Duration parse_duration_option(std::string_view option, const std::string& text) {
  try {
    return config::parse_duration(text);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format("{}: {}", option, error.what())};
  }
}

Time parse_time_option(std::string_view option, const std::string& text) {
  using google::protobuf::util::TimeUtil;
  if (google::protobuf::Timestamp time; TimeUtil::FromString(text, &time)) {
    return Time{std::chrono::microseconds{TimeUtil::TimestampToMicroseconds(time)}};
  }
  try {
    const Time now = current_time();
    const Duration ago = std::min<Duration>(config::parse_duration(text), now.time_since_epoch());
    return now - std::chrono::round<Time::duration>(ago);
  } catch (const InvalidArgument&) {
    throw InvalidArgument{
        fmt::format("{} takes a time such as 2027-01-02T15:04:05Z, or an age such as 2h, not {}", option,
                    config::quote(text))};
  }
}

}  // namespace weir::cli
