// The parts of commands that need no process.

#include <set>

#include <weir/limits.hpp>

#include "tasks/framer.hpp"
#include "tasks/spool.hpp"
#include "tasks/version.hpp"
#include "test/tasks/commands.hpp"

using namespace std::literals;
using namespace weir;
using namespace weir::tasks;
using namespace weir::test;

namespace {

/// The chunks that come of writing `text` in pieces of `size` bytes.
Lines framed(Framing framing, std::string_view text, std::size_t size) {
  Lines chunks;
  Framer framer{framing, [&](const Chunk& chunk) { chunks.emplace_back(chunk.bytes()); }};
  for (std::size_t start = 0; start < text.size(); start += size)
    framer.write(Chunk::copy_of(text.substr(start, size)));
  framer.finish();
  return chunks;
}

std::string version(const CommandTask& task) { return Versions{}.of(task); }

}  // namespace

BOOST_AUTO_TEST_SUITE(pieces)

BOOST_AUTO_TEST_CASE(single_lines_do_not_depend_on_how_the_bytes_arrive) {
  const std::string text = "one\n\n\nsome more\nlast";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    BOOST_TEST(framed(Framing::single_lines, text, size) ==
               (Lines{"one\n", "\n", "\n", "some more\n", "last\n"}));
  }
}

BOOST_AUTO_TEST_CASE(whole_lines_end_every_chunk_and_lose_nothing) {
  const std::string text = numbers(30'000);
  for (const std::size_t size : {std::size_t{1000}, std::size_t{70'001}, limits::chunk_size}) {
    std::string joined;
    for (const std::string& chunk : framed(Framing::whole_lines, text, size)) {
      BOOST_TEST(chunk.ends_with('\n'));
      joined += chunk;
    }
    BOOST_TEST((joined == text));
  }
}

BOOST_AUTO_TEST_CASE(a_line_may_reach_the_limit) {
  const std::string longest(limits::line_size.most, 'x');
  BOOST_TEST(framed(Framing::whole_lines, longest + '\n', limits::chunk_size).size() == 1U);
  BOOST_CHECK_THROW(framed(Framing::whole_lines, longest + "x\n", limits::chunk_size), LimitExceeded);
}

BOOST_AUTO_TEST_CASE(an_error_line_past_the_limit_becomes_several) {
  Lines lines;
  ErrorLines cutter{[&](std::string_view line) { lines.emplace_back(line); }};
  const std::string longest(limits::error_line_size, 'x');
  cutter.write(longest);
  cutter.write('\n' + longest + "y\n");
  cutter.finish();
  BOOST_TEST((lines == Lines{longest, longest, "y"}));
}

BOOST_AUTO_TEST_CASE(a_spool_gives_back_the_same_chunks_from_memory_and_from_its_file) {
  const Lines chunks{"first", std::string(limits::spool_memory, 'x'), "small again"};
  Spool spool;
  for (const std::string& chunk : chunks) spool.add(Chunk::copy_of(chunk));
  Lines read;
  for (const Chunk& chunk : spool) read.emplace_back(chunk.bytes());
  BOOST_TEST((read == chunks));
}

BOOST_AUTO_TEST_CASE(the_version_follows_all_that_decides_a_result) {
  const CommandTask a{.name = "a"};
  const Tasks different{{},
                        {.kind = each},
                        {.command = "x"},
                        {.env = {{"A", "BC"}}},
                        {.env = {{"AB", "C"}}},
                        {.dir = "x"},
                        {.reads_standard_input = true},
                        {.options = {.workers = 2}},
                        {.options = {.ordered = true}},
                        nesting({}, {a}),
                        nesting({}, {a}, {.params = {{"P", ""}}}),
                        nesting({}, {{.name = "b"}}),
                        nesting({}, {{.name = "a", .from = {"b"}}}),
                        nesting({}, {{.name = "a", .needs = {"b"}}}),
                        nesting({}, {{.name = "a", .options = {.finally = true}}}),
                        nesting({}, {nesting(a, {{.command = "x"}})}),
                        nesting({}, {nesting(a, {{.command = "y"}})})};
  std::set<std::string> versions;
  for (const CommandTask& task : different) versions.insert(version(task));
  BOOST_TEST(versions.size() == different.size());
}

BOOST_AUTO_TEST_CASE(the_version_ignores_policies_and_timeouts) {
  const CommandTask careful{.options = {.timeout = 1s, .retry = {}, .breaker = {}, .stop_timeout = 1s}};
  BOOST_TEST(version(careful) == version({}));
  BOOST_TEST(version(nesting({}, {careful}, {.parallel = 1})) == version(nesting({}, {{}})));
}

BOOST_AUTO_TEST_CASE(the_version_of_a_child_that_is_included_many_times_stays_small) {
  CommandTask task;
  for (std::size_t level = 0; level < limits::file_depth.most; ++level) task = nesting({}, {task, task});
  BOOST_TEST(version(task).size() == version({}).size());
}

BOOST_AUTO_TEST_SUITE_END()
