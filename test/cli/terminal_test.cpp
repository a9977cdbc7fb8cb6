#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include <boost/test/unit_test.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "test/cli/sandbox.hpp"
#include "test/support/eventually.hpp"

namespace weir::test {
namespace {

constexpr unsigned short rows = 10;
constexpr unsigned short columns = 60;

/// What a terminal of endless width and height shows after these bytes.
Words render(std::string_view bytes) {
  Words lines(1);
  std::size_t row = 0;
  std::size_t column = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '\x1b') {
      const std::size_t end = bytes.find_first_of("AHJKhlm", at);
      if (end == std::string_view::npos) break;
      if (bytes[end] == 'A') row -= std::stoul(std::string{bytes.substr(at + 2, end - at)});
      if (bytes[end] == 'H') row = column = 0;
      if (bytes[end] == 'J') lines.resize(row + 1);
      if (bytes[end] == 'J' || bytes[end] == 'K') lines[row].resize(column);
      at = end;
    } else if (bytes[at] == '\r') {
      column = 0;
    } else if (bytes[at] == '\n') {
      lines.resize(std::max(lines.size(), ++row + 1));
    } else {
      lines.at(row).replace(column++, 1, 1, bytes[at]);
    }
  }
  return lines;
}

struct Terminal : Sandbox {
  Terminal() {
    const winsize size{.ws_row = rows, .ws_col = columns, .ws_xpixel = 0, .ws_ypixel = 0};
    BOOST_REQUIRE(::unlockpt(master) == 0 && ::ioctl(master, TIOCSWINSZ, &size) == 0);
    folder.write("p.yaml", R"(
tasks:
  hold:
    run: printf 'one\ntw'; printf 'a\rno\e[2Jte\n' >&2; until [ -e go ]; do sleep 0.02; done; echo o
)");
  }
  ~Terminal() { ::close(master); }

  Child start_here(const std::string& script) { return start({"bash", "-c", script}, ::ptsname(master)); }

  std::string screen() {
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = ::read(master, block.data(), block.size())) > 0;) {
      bytes.append(block.data(), static_cast<std::size_t>(size));
    }
    return fmt::format("{}", fmt::join(render(bytes), "\n"));
  }

  void await(std::string_view text) {
    BOOST_REQUIRE_MESSAGE(eventually([&] { return has(screen(), text); }), screen());
  }

  /// Lets the run end, and returns the screen up to its last message.
  std::string finish(Child& run) {
    folder.write("go", "");
    await("weir: run one completed");
    BOOST_TEST(run.wait().code == 0);
    const std::string shown = screen();
    BOOST_TEST(shown.ends_with("s\n"), shown);
    return shown.substr(0, shown.find("weir: run one completed"));
  }

  const int master = ::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  std::string bytes;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(terminal, Terminal)

BOOST_AUTO_TEST_CASE(the_view_leaves_only_the_output_of_the_tasks_in_whole_lines) {
  Child run = start_here("exec weir run p.yaml --id one");
  for (const char* text : {"hold  running", "one\n", "[hold] "}) await(text);
  const std::string shown = finish(run);
  const std::string note = "[hold] no\\x1b[2Jte\n";
  BOOST_TEST((shown == "one\n" + note + "two\n" || shown == note + "one\ntwo\n"), shown);
  BOOST_TEST(has(bytes, "\x1b[36m"));
}

BOOST_AUTO_TEST_CASE(the_view_gives_way_to_a_reader_that_prints_on_the_terminal) {
  folder.write("p.yaml", "tasks: {hold: {run: 'until [ -e go ]; do sleep 0.02; done; seq 3'}}");
  Child run = start_here("weir run p.yaml --id one | tac");
  await("hold  running");
  folder.write("go", "");
  await("3\n2\n1\n");
  BOOST_TEST(run.wait().code == 0);
  BOOST_TEST(!has(screen(), "running"));
}

BOOST_AUTO_TEST_CASE(no_color_is_respected) {
  Child run = start_here("NO_COLOR=1 exec weir run p.yaml --id one");
  await("hold  running");
  finish(run);
  BOOST_TEST(!has(bytes, "\x1b[0m"));
}

BOOST_AUTO_TEST_CASE(a_dumb_terminal_gets_plain_lines) {
  Child run = start_here("TERM=dumb exec weir run p.yaml --id one");
  await("weir: hold started");
  finish(run);
  BOOST_TEST(!has(bytes, "\x1b"));
}

BOOST_AUTO_TEST_CASE(ten_thousand_tasks_fit_the_window) {
  const std::string name = "\\e[2J" + std::string(100, 'x');
  std::string text = "tasks:\n";
  for (int task = 1; task < 10'000; ++task)
    text += fmt::format("  t{}: {{run: 'true', needs: \"{}\"}}\n", task, name);
  folder.write("p.yaml", text + fmt::format("  \"{}\": {{run: sleep 100}}\n", name));
  Child run = start_here("exec weir run p.yaml --id one");
  await("x  running");
  await(" 0/10000 ");
  const Words lines = render(bytes);
  BOOST_TEST(lines.size() < rows);
  for (const std::string& line : lines) BOOST_TEST(line.size() < columns);
  BOOST_TEST(!has(bytes, "\x1b[2J"));

  run.signal(SIGINT);
  await("to resume");
  BOOST_TEST(!has(screen(), "/10000"));
}

BOOST_AUTO_TEST_CASE(columns_line_up_after_wide_and_combining_characters) {
  const std::string wide = "\u65e5\u672c\u8a9e\u65e5";
  const std::string combining = "cafe\u0301";
  const Ended listed = shell(fmt::format(
      "for name in {} {}; do echo x | weir queue put $name; done; weir queue list", wide, combining));
  CHECK_HAS(listed.out, "QUEUE     READY");
  CHECK_HAS(listed.out, wide + "  1");
  CHECK_HAS(listed.out, combining + "      1");
}

BOOST_AUTO_TEST_CASE(times_come_with_their_distance_from_now) {
  const Ended listed = shell(R"(echo x | weir queue put q --delay 150m; echo y | weir queue put q
    until weir queue list q | grep -E '[0-9]{4}-..-.. ..:..:.. \([0-9]+s ago\)'; do sleep 0.1; done
    weir queue list q)");
  CHECK_HAS(listed.out, " (in 2h)");
  CHECK_HAS(listed.out, "s ago)");
}

BOOST_AUTO_TEST_CASE(tables_are_coloured_only_on_a_terminal_that_allows_it) {
  BOOST_TEST(!has(shell("echo x | weir queue put q; weir queue pause q; weir queue list").out, "\x1b"));
  start_here("NO_COLOR=1 weir queue list; TERM=dumb weir queue stats q; echo plain").wait();
  await("plain");
  BOOST_TEST(!has(bytes, "\x1b"));
  start_here("weir queue list; weir queue stats q; echo coloured").wait();
  await("coloured");
  CHECK_HAS(bytes, "\x1b[1mQUEUE\x1b[0m  ");
  CHECK_HAS(bytes, "\x1b[2mstate\x1b[0m      \x1b[33mpaused\x1b[0m");
}

BOOST_AUTO_TEST_CASE(no_verb_lets_users_text_steer_the_terminal) {
  environment["NO_COLOR"] = "1";
  environment["BAD"] = "a\x1b]0;b\x07\xc2\x9b";
  folder.write("bad.yaml", R"(tasks: {"a\e\a\x9b": {run: 'echo "$BAD" >&2; false'}})");
  Child script = start_here(R"(set -u
    complain='echo "$BAD" >&2; false'
    TERM=dumb weir run bad.yaml --id "$BAD"; weir list; weir status "$BAD"; weir history "$BAD"
    weir graph bad.yaml; weir status "$BAD" --json; weir cancel "$BAD"; weir status "$BAD?"
    weir flow start "$BAD" "$BAD" --base64 ''; weir flow list; weir flow show "$BAD" "$BAD"
    echo "$BAD" | weir queue put "$BAD"; weir queue peek "$BAD" --raw; weir queue peek "$BAD"
    weir queue work "$BAD" --each "$complain" --max-deliveries 1 --drain; weir queue list "$BAD"; weir queue list
    printf '%s\t%s\n' "$BAD" "$BAD" | weir log append "$BAD"; weir log read "$BAD"
    weir processor run "$BAD" --log "$BAD" --each "$complain" --on-error dead-letter --segments 1 --drain
    weir processor list; weir processor status "$BAD"; weir processor dead-letters "$BAD"; weir log status "$BAD"
    echo 'the end')");
  await("the end");
  CHECK_HAS(bytes, R"(a\x1b]0;b\x07\xc2\x9b)");
  for (const char* control : {"\x1b", "\x07", "\xc2\x9b"}) BOOST_TEST(!has(bytes, control), bytes);
}

BOOST_AUTO_TEST_CASE(every_verb_that_shows_state_can_be_watched) {
  for (const std::string verb :
       {"status", "list", "history", "nodes", "store", "flow list", "flow show", "flow history",
        "queue stats", "queue list", "queue peek", "log status", "processor list", "processor status",
        "processor dead-letters", "job names", "job list", "job executions"}) {
    CHECK_HAS(shell("weir " + verb + " --help").out, "--watch");
  }
  BOOST_TEST(weir({"queue", "purge", "q", "--watch"}).code == 2);
}

BOOST_AUTO_TEST_CASE(a_watched_table_is_redrawn_in_place_and_fits_the_window) {
  shell("echo first | weir queue put q");
  Child watcher = start_here("exec weir queue list q --watch");
  await("first");
  shell("weir queue purge q; seq 101 120 | weir queue put q");
  await("and 13 more lines");
  BOOST_TEST(!has(screen(), "first"));
  BOOST_TEST(render(bytes).size() <= rows);
  watcher.signal(SIGINT);
  BOOST_TEST(watcher.wait().code == -SIGINT);
}

BOOST_AUTO_TEST_CASE(watched_json_has_a_line_for_each_change_and_outlasts_an_error) {
  shell("echo first | weir queue put q");
  const Child watcher = start({"bash", "-c", "exec weir queue peek q --watch --json > seen"});
  const auto await_payload = [&](std::string_view payload) {
    await_file("seen");
    BOOST_REQUIRE(eventually([&] { return has(folder.read("seen"), payload); }));
  };
  await_payload("first");
  shell("weir queue purge q");
  watcher.await_error("no ready message");
  shell("echo second | weir queue put q");
  await_payload("second");
  BOOST_TEST(std::ranges::count(folder.read("seen"), '\n') == 2);
}

BOOST_AUTO_TEST_CASE(watching_what_does_not_exist_is_refused) {
  shell("echo x | weir queue put q");
  const Ended refused = weir({"status", "nothing", "--watch"});
  BOOST_TEST(refused.code == 2);
  CHECK_HAS(refused.err, "nothing");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
