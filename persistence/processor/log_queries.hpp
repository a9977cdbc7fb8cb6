#pragma once

#include <weir/log_handle.hpp>

#include "persistence/processor/layout.hpp"

namespace weir::processor {

// As in AnyLog.

Future<AnyLog::Events> read_events(StorePtr store, LogLayout log, Token after, std::size_t limit);
Future<Token> find_start(StorePtr store, LogLayout log, LogStart start);
Future<LogStatus> read_log_status(StorePtr store, LogLayout log);
Future<Token> trim_log(StorePtr store, LogLayout log, TrimOptions options);

/// The block that holds the first event after a position, if there is one.
Future<std::optional<store::Position>> block_after(const StorePtr& store, const LogLayout& log,
                                                   std::uint64_t position);

}  // namespace weir::processor
