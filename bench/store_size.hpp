#pragma once

#include <memory>
#include <optional>
#include <string>

#include <sqlite3.h>

#include "bench/bare_redis.hpp"

namespace weir::bench {

/// What a store holds, but for the notes on released leases and answered batches, which go within an hour.
struct StoreSize {
  /// Records, members of indexes, leases and logs.
  Count names = 0;
  /// Of those and of the logs' entries, but for the news.
  Count bytes = 0;
  /// The entries in flows' logs of news. They are bounded by number, and are larger when commits are slower.
  Count news = 0;
};

inline StoreSize size_of_redis(BareRedis& redis) {
  const BareRedis::Reply reply = redis.call({"EVAL", R"(
    local names, bytes, news, counting = 0, 0, 0, {hash = 'HLEN', zset = 'ZCARD'}
    for _, key in ipairs(redis.call('KEYS', '*')) do
      if redis.call('PTTL', key) == -1 then
        local count = counting[redis.call('TYPE', key).ok]
        names = names + (count and redis.call(count, key) or 1)
        if key:find('}l:news$') or key:find('}l:ends$') then
          news = news + redis.call('XLEN', key)
        else
          bytes = bytes + redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0)
        end
      end
    end
    return {names, bytes, news})",
                                             "0"});
  return {reply->element[0]->integer, reply->element[1]->integer, reply->element[2]->integer};
}

/// The file itself never shrinks, as SQLite keeps its free pages for later.
inline StoreSize size_of_sqlite(const std::string& path) {
  constexpr const char* query = R"(
    SELECT sum(named), sum(length(scope) + size),
           (SELECT count(*) FROM entries WHERE CAST(log AS TEXT) IN ('news', 'ends'))
    FROM (
      SELECT 1 AS named, scope, length(key) + length(value) AS size FROM records UNION ALL
      SELECT 1, scope, length(list) + length(name) FROM members UNION ALL
      SELECT 1, scope, length(list) FROM sizes UNION ALL
      SELECT 1, scope, length(lease) FROM leases UNION ALL
      SELECT 1, scope, length(log) FROM logs UNION ALL
      SELECT 0, scope, length(log) + length(value) FROM entries
        WHERE CAST(log AS TEXT) NOT IN ('news', 'ends')))";
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> file{nullptr, sqlite3_close};
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> row{nullptr, sqlite3_finalize};
  check(sqlite3_open_v2(path.c_str(), std::out_ptr(file), SQLITE_OPEN_READONLY, nullptr) == SQLITE_OK,
        "this workload needs a SQLite file or one Redis server as its --store");
  sqlite3_prepare_v2(file.get(), query, -1, std::out_ptr(row), nullptr);
  if (sqlite3_step(row.get()) != SQLITE_ROW) check(false, sqlite3_errmsg(file.get()));
  return {sqlite3_column_int64(row.get(), 0), sqlite3_column_int64(row.get(), 1),
          sqlite3_column_int64(row.get(), 2)};
}

inline StoreSize size_of_store(const std::string& store) {
  std::optional<BareRedis> redis = BareRedis::reach(store);
  return redis ? size_of_redis(*redis) : size_of_sqlite(store);
}

}  // namespace weir::bench
