#include <csignal>

#include <boost/test/unit_test.hpp>

#include "test/cli/sandbox.hpp"
#include "test/support/eventually.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(processor, Sandbox)

BOOST_AUTO_TEST_CASE(lines_are_appended_as_people_save_them_and_read_back) {
  BOOST_TEST(shell(R"(printf '\xef\xbb\xbfa\t1\r\n\r\nb\tx\ty\r\n\tz' | weir log append l)").out ==
             "appended 3 events\n");
  BOOST_TEST(weir({"log", "read", "l"}).out == "a\t1\nb\tx\ty\n\tz\n");
  BOOST_TEST(weir({"log", "follow", "l", "--from", "1", "--limit", "1"}).out == "b\tx\ty\n");
  CHECK_HAS(weir({"log", "read", "l", "--from", "2", "--json"}).out, R"("position":3)");
  BOOST_TEST(weir({"log", "read", "l", "--from", "End"}).out.empty());
  BOOST_TEST(weir({"log", "read", "other"}).code == 2);
}

BOOST_AUTO_TEST_CASE(a_log_that_has_only_a_processor_is_known_and_reads_as_empty) {
  weir({"processor", "run", "p", "--log", "orders", "--each", "true", "--drain"});
  BOOST_TEST(weir({"log", "status", "orders"}).code == 0);
  const Ended read = weir({"log", "read", "orders"});
  BOOST_TEST((read.code == 0 && read.out.empty()), read.err);
  CHECK_HAS(weir({"log", "read", "odrers"}).err, R"(unknown log "odrers")");
}

BOOST_AUTO_TEST_CASE(appending_ends_at_a_line_without_a_key) {
  const Ended refused = shell(R"(printf 'a\t1\nno tab\nb\t2\n' | weir log append l)");
  BOOST_TEST(refused.code == 2);
  CHECK_HAS(refused.err, "line 2: it has no tab");
  shell("echo 'no tab' | weir log append l --keyless");
  BOOST_TEST(weir({"log", "read", "l"}).out == "a\t1\n\tno tab\n");
}

BOOST_AUTO_TEST_CASE(a_command_runs_once_for_each_event_with_its_text_as_arguments) {
  shell(R"sh(printf 'a\t1\na\t$(touch x)\na\t3\n' | weir log append l)sh");
  const Words run{"processor", "run", "p", "--log", "l", "--each", R"(echo "$WEIR_POSITION $1 $2")",
                  "--drain"};
  const Ended first = weir(run);
  BOOST_TEST(first.code == 0);
  BOOST_TEST(first.out == "1 a 1\n2 a $(touch x)\n3 a 3\n");
  BOOST_TEST(weir(run).out.empty());
  CHECK_HAS(weir({"processor", "status", "p", "--json"}).out, R"("lag":0,"instances":[])");

  BOOST_TEST(weir({"processor", "reset", "p", "--to", "2"}).code == 0);
  CHECK_HAS(weir({"log", "trim", "l", "--json"}).out, R"("trimmed":2)");
  BOOST_TEST(weir(run).out == "3 a 3\n");
  BOOST_TEST(weir({"processor", "remove", "p"}).code == 0);
  BOOST_TEST(weir({"processor", "status", "p"}).code == 2);
  CHECK_HAS(weir({"log", "trim", "l"}).err, "--through");
}

BOOST_AUTO_TEST_CASE(an_operator_steers_a_processor_that_runs_elsewhere) {
  shell(R"(printf 'a\t1\nb\t2\nb\t3\nc\t4\n' | weir log append l)");
  Child running = start_weir({"processor", "run", "p", "--log", "l", "--segments", "1", "--on-error",
                              "dead-letter", "--each", R"([[ $1 == a || -e mended ]] && echo "$2")"});
  running.await_error("event 4 failed");
  BOOST_TEST(weir({"processor", "split", "p", "0"}).out == "now 2 segments\n");
  BOOST_TEST(weir({"processor", "scale", "p", "4"}).out == "now 4 segments\n");
  BOOST_TEST(weir({"processor", "merge", "p", "3"}).out == "now 3 segments\n");
  BOOST_TEST(weir({"processor", "release", "p", "0", "--for", "1ms"}).code == 0);
  CHECK_HAS(weir({"processor", "split", "p", "9"}).err, "no segment 9");
  CHECK_HAS(weir({"processor", "reset", "p"}).err, "must be stopped");
  CHECK_HAS(weir({"processor", "list"}).out, "p  ");

  CHECK_HAS(weir({"processor", "dead-letters", "p"}).out, "behind an earlier letter");
  BOOST_TEST(weir({"processor", "retry", "p", "b"}).code == 1);
  BOOST_TEST(weir({"processor", "discard", "p", "c"}).code == 0);
  shell("touch mended");
  BOOST_TEST(weir({"processor", "retry", "p"}).out == "emptied 1 of 1 key\n");
  running.signal(SIGTERM);
  BOOST_TEST(running.wait().out == "1\n2\n3\n");
}

BOOST_AUTO_TEST_CASE(a_killed_process_leaves_its_event_to_the_next) {
  shell(R"(printf 'a\t1\na\t2\na\t3\n' | weir log append l)");
  const std::string command = R"(if [[ $2 == 2 && ! -e killed ]]; then touch begun; sleep 60; fi; echo "$2")";
  const Words run{"processor", "run", "p", "--log", "l", "--segments", "1", "--drain", "--each", command};
  Words briefly = run;
  briefly.insert(briefly.end(), {"--lease", "3s"});
  Child first = start_weir(briefly);
  await_file("begun");
  // An event begins while the token of the one before it is still being stored.
  BOOST_REQUIRE(
      eventually([&] { return has(weir({"processor", "status", "p", "--json"}).out, R"("position":1)"); }));
  first.signal(SIGKILL);
  first.wait();
  folder.write("killed", "");
  BOOST_TEST(weir(run).out == "2\n3\n");
}

BOOST_AUTO_TEST_CASE(a_pipeline_file_goes_from_log_to_log) {
  const Words run{"run", WEIR_SOURCE_DIR "/config/shouting.yaml"};
  for (const char* line : {R"(a\tone)", R"(b\ttwo)"}) {
    shell("printf '" + std::string{line} + "' | weir log append messages");
    BOOST_TEST(weir(run).code == 0);
  }
  BOOST_TEST(weir({"log", "read", "shouts"}).out == "A\tONE\nB\tTWO\n");
  CHECK_HAS(weir({"processor", "status", "shouting/said", "--json"}).out, R"("end":2,"lag":0)");
  CHECK_HAS(shell("echo 'tasks: {a: {run: echo x}, b: {log: l, from: a}}' > p.yaml; weir run p.yaml").err,
            "has no tab");
  CHECK_HAS(shell("echo 'tasks: {a: {queue: q, segments: 2}}' > p.yaml; weir check p.yaml").err,
            "only a log task");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
