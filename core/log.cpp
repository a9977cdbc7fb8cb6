#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <weir/detail/text.hpp>
#include <weir/log.hpp>

namespace weir {

LogSink standard_error_log() {
  // Not registered with spdlog, whose registry belongs to the host.
  auto logger = std::make_shared<spdlog::logger>("weir", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return [logger](LogLevel level, std::string_view text) {
    if (level < LogLevel::warning) return;
    logger->log(level == LogLevel::error ? spdlog::level::err : spdlog::level::warn, detail::printable(text));
  };
}

}  // namespace weir
