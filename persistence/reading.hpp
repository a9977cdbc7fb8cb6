#pragma once

// What the queries of every kind of work share.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/codec.hpp>

#include "persistence/store.hpp"

namespace weir::store {

/// A record's message, or an empty one if the record is absent. Throws DecodeError.
template <class Message>
Message decode(const std::optional<std::string>& bytes) {
  return bytes ? Codec<Message>::decode(*bytes) : Message{};
}

/// The number that Increment keeps in a record.
std::uint64_t to_count(const std::optional<std::string>& record);

/// The names of all the members in the range, in its order. Its limit is that of each read.
Future<std::vector<std::string>> read_names(std::shared_ptr<Store> store, Scope scope, std::string index,
                                            IndexRange range = {});

/// Gives `visit` the place in `keys` and the value of each record that exists, in order. They are read a page
/// at a time, so they are not as of one moment. `visit` must not block.
Future<void> for_each_record(std::shared_ptr<Store> store, Scope scope, std::vector<std::string> keys,
                             std::function<void(std::size_t, std::string)> visit);

}  // namespace weir::store
