#pragma once

// Users' text, made safe to show.

#include <cstddef>
#include <string>
#include <string_view>

namespace weir::detail {

/// The text with each byte that is not UTF-8 written as \xNN.
std::string valid_utf8(std::string_view text);

/// Like `valid_utf8`, with control characters written out too, so that a terminal shows them and obeys none.
std::string printable(std::string_view text);

/// Printable text, cut or padded to fill exactly `columns` of a terminal.
std::string fit(std::string_view text, std::size_t columns);

/// The columns that printable text takes up.
std::size_t width(std::string_view text);

}  // namespace weir::detail
