#pragma once

#include "persistence/request.hpp"
#include "persistence/sqlite/database.hpp"

namespace weir::store::sqlite {

/// The statements that create the tables which `perform` works on.
extern const char* const schema;

/// Carries out a request within the open transaction.
Answer perform(Database& database, const Request& request, Millis now);

}  // namespace weir::store::sqlite
