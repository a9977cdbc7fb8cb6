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
      const std::size_t end = bytes.find_first_of("AJhlm", at);
      if (end == std::string_view::npos) break;
      if (bytes[end] == 'A') row -= std::stoul(std::string{bytes.substr(at + 2, end - at)});
      if (bytes[end] == 'J') {
        lines.resize(row + 1);
        lines[row].resize(column);
      }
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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
