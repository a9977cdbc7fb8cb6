#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include <sqlite3.h>

#include "persistence/threading.hpp"

namespace weir::store::sqlite {

class Database;

/// A running statement, which is reset when this is destroyed.
class Rows {
 public:
  /// Moves to the next row, if there is one.
  bool next();
  std::int64_t integer(int column) const { return ::sqlite3_column_int64(statement_.get(), column); }
  std::string bytes(int column) const;

 private:
  friend class Database;
  Rows(const Database& database, sqlite3_stmt* statement)
      : database_{database}, statement_{statement, ::sqlite3_reset} {}

  void bind(int parameter, std::int64_t value);
  void bind(int parameter, const std::string& value);

  const Database& database_;
  std::unique_ptr<sqlite3_stmt, decltype(&::sqlite3_reset)> statement_;
};

/// A connection, for one thread. It throws Outage when another process keeps the file locked, StoreFull
/// when there is no room, and StoreError otherwise.
class Database {
 public:
  /// Opens a file that exists, or ":memory:". Raising `stop` ends a wait for a lock.
  Database(const std::string& path, const Signal& stop);

  /// `sql` is a literal, which is prepared once. The arguments must outlive the result.
  template <class... Arguments>
  Rows query(const char* sql, const Arguments&... arguments) {
    Rows rows{*this, prepared(sql)};
    [[maybe_unused]] int parameter = 0;
    (rows.bind(++parameter, arguments), ...);
    return rows;
  }

  template <class... Arguments>
  void run(const char* sql, const Arguments&... arguments) {
    query(sql, arguments...).next();
  }

  /// Gives the number of rows that the statement inserted, updated or deleted.
  template <class... Arguments>
  std::int64_t change(const char* sql, const Arguments&... arguments) {
    run(sql, arguments...);
    return ::sqlite3_changes(handle_.get());
  }

  /// Runs several statements, and keeps none of them prepared.
  void run_script(const std::string& sql);
  /// Undoes the open transaction, if SQLite has not already.
  void roll_back();
  /// From now on each commit sets `pages` to the length of the write-ahead log, and begins no checkpoint.
  void leave_checkpoints_to_caller(int& pages);

 private:
  friend class Rows;
  void check(int status) const;
  sqlite3_stmt* prepared(const char* sql);

  std::string path_;
  std::unique_ptr<sqlite3, decltype(&::sqlite3_close)> handle_{nullptr, ::sqlite3_close};
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, decltype(&::sqlite3_finalize)>> statements_;
};

}  // namespace weir::store::sqlite
