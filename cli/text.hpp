#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <weir/detail/text.hpp>
#include <weir/time.hpp>

namespace weir::cli {

using detail::counted;
using detail::fit;
using detail::in_quotes;
using detail::lower_case;
using detail::printable;
using detail::valid_utf8;
using detail::width;

/// What a line of a command's standard error would leave on a terminal, without letting it steer the
/// terminal: the text after its last carriage return, which is how progress meters redraw.
std::string error_line_for_terminal(std::string_view line);

/// The parameter of the terminal's "select graphic rendition".
enum class Style { plain = 0, bold = 1, faint = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

std::string styled(std::string text, Style style);

/// The text as one printable word of a bash command.
std::string shell_word(std::string_view text);

/// A line that says how to get the page with this token. Nothing after the last page.
std::string next_page_hint(const std::string& next);

/// Such as "250ms", "1.5s" and "2m05s".
std::string format_duration(Duration duration);

inline Time current_time() { return std::chrono::floor<Time::duration>(std::chrono::system_clock::now()); }

/// Such as "3m ago", "now" and "in 2h".
std::string format_distance(Duration ahead);

/// In the local zone, with its distance from now: "2027-01-02 15:04:05 (3m ago)". A terminal is spared
/// today's date.
std::string format_time(Time time);

using Row = std::vector<std::string>;

/// The rows as lines, with their cells made printable and lined up. They are coloured if standard output
/// takes that.
std::string format_table(std::vector<Row> rows);

}  // namespace weir::cli
