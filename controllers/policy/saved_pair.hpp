#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <weir/codec.hpp>

#include "messages/policy.pb.h"

namespace weir {

/// Two saved states as one, which is empty if both are.
inline std::string save_pair(std::string outer, std::string inner) {
  if (outer.empty() && inner.empty()) return {};
  messages::SavedPair pair;
  pair.set_outer(std::move(outer));
  pair.set_inner(std::move(inner));
  return pair.SerializeAsString();
}

/// Hands each half that is not empty to its owner.
void restore_pair(std::string_view saved, auto restore_outer, auto restore_inner) {
  const auto pair = Codec<messages::SavedPair>::decode(saved);
  if (!pair.outer().empty()) restore_outer(pair.outer());
  if (!pair.inner().empty()) restore_inner(pair.inner());
}

}  // namespace weir
