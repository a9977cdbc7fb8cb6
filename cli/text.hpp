#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <weir/time.hpp>

namespace weir::cli {

/// The text with each byte that is not UTF-8 written as \xNN.
std::string valid_utf8(std::string_view text);

/// Like `valid_utf8`, with control characters written out too, so that a terminal shows them and obeys none.
std::string printable(std::string_view text);

/// Printable text, cut or padded to fill exactly `columns` of a terminal.
std::string fit(std::string_view text, std::size_t columns);

/// The columns that printable text takes up.
std::size_t width(std::string_view text);

/// The text as one printable word of a bash command.
std::string shell_word(std::string_view text);

/// Such as "1 task" and "2 tasks".
std::string counted(std::size_t count, std::string_view noun);

/// Such as "250ms", "1.5s" and "2m05s".
std::string format_duration(Duration duration);

/// In the local zone, to the second.
std::string format_time(Time time);

using Row = std::vector<std::string>;

/// The rows as lines, with their cells made printable and lined up.
std::string format_table(std::vector<Row> rows);

}  // namespace weir::cli
