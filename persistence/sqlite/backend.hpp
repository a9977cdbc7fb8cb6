#pragma once

#include <memory>
#include <string>

#include "persistence/backend.hpp"

namespace weir::store::sqlite {

/// The backend for a file, or for ":memory:".
std::shared_ptr<Backend> make_backend(const std::string& path, const StoreOptions& options);

}  // namespace weir::store::sqlite
