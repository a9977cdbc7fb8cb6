#include "persistence/sqlite/database.hpp"

#include <fmt/core.h>

#include "persistence/backend.hpp"

namespace weir::store::sqlite {
namespace {

/// Tries often, because SQLite keeps no queue for its lock and a busy writer leaves only short gaps.
int wait_for_lock(void* stop, int attempts) {
  return attempts < 1000 && !static_cast<const Signal*>(stop)->wait(std::chrono::milliseconds{1}) ? 1 : 0;
}

}  // namespace

bool Rows::next() {
  const int status = ::sqlite3_step(statement_.get());
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) database_.check(status);
  return false;
}

std::string Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(::sqlite3_column_blob(statement_.get(), column));
  return {data, data + ::sqlite3_column_bytes(statement_.get(), column)};
}

void Rows::bind(int parameter, std::int64_t value) {
  database_.check(::sqlite3_bind_int64(statement_.get(), parameter, value));
}

void Rows::bind(int parameter, const std::string& value) {
  database_.check(
      ::sqlite3_bind_blob64(statement_.get(), parameter, value.data(), value.size(), SQLITE_STATIC));
}

Database::Database(const std::string& path, const Signal& stop) : path_{path} {
  sqlite3* handle = nullptr;
  const int status =
      ::sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  check(status);
  ::sqlite3_busy_handler(handle, wait_for_lock, const_cast<Signal*>(&stop));
}

void Database::run_script(const std::string& sql) {
  check(::sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::roll_back() {
  if (::sqlite3_get_autocommit(handle_.get()) == 0) run("ROLLBACK");
}

void Database::leave_checkpoints_to_caller(int& pages) {
  const auto note = [](void* noted, sqlite3* /*handle*/, const char* /*name*/, int length) {
    *static_cast<int*>(noted) = length;
    return SQLITE_OK;
  };
  ::sqlite3_wal_hook(handle_.get(), note, &pages);
}

void Database::check(int status) const {
  if (status == SQLITE_OK) return;
  if (status == SQLITE_BUSY || status == SQLITE_PROTOCOL)
    throw Outage{"another process keeps the file locked"};
  if (status == SQLITE_FULL)
    throw StoreFull{fmt::format("the store {} is full: free space on its disk", path_)};
  throw StoreError{fmt::format("the store {} cannot be used: {}", path_, ::sqlite3_errmsg(handle_.get()))};
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* statement = nullptr;
    check(::sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    found = statements_.try_emplace(sql, statement, ::sqlite3_finalize).first;
  }
  return found->second.get();
}

}  // namespace weir::store::sqlite
