#include <csignal>

#include <boost/test/unit_test.hpp>

#include <weir/limits.hpp>

#include "test/cli/sandbox.hpp"
#include "test/support/redis_server.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(queue, Sandbox)

BOOST_AUTO_TEST_CASE(lines_are_put_and_worked_through_on_each_store) {
  const RedisServer redis;
  for (const std::string& store : {folder / "weir.db", redis.url()}) {
    environment["WEIR_STORE"] = store;
    BOOST_TEST(shell("seq 20 | weir queue put q").out == "enqueued 20 messages\n");
    const Ended worked = shell(R"(weir queue work q --each 'printf "$1"' --workers 3 --drain | sort -n)");
    BOOST_TEST(worked.out == shell("seq 20").out);
    CHECK_HAS(weir({"queue", "stats", "q", "--json"}).out, R"("ready":0,"delayed":0,"in_flight":0,"dead":0)");
    CHECK_HAS(weir({"queue", "stats", "q"}).out, "20 acknowledged");
  }
}

BOOST_AUTO_TEST_CASE(input_as_people_save_it_gives_the_same_messages) {
  folder.write("lines", "\xEF\xBB\xBFone\r\n\r\n  \n$(two) 'x'\r\n-three");
  shell("weir queue put q < lines");
  BOOST_TEST(shell(R"(weir queue work q --drain --each 'echo "[$1]"')").out ==
             "[one]\n[$(two) 'x']\n[-three]\n");
  const Ended wide = shell("echo one | iconv -t UTF-16 | weir queue put q");
  BOOST_TEST(wide.code == 2);
  CHECK_HAS(wide.err, "UTF-16");
}

BOOST_AUTO_TEST_CASE(an_oversized_line_is_refused_by_its_number_and_the_others_are_kept) {
  const std::string largest(limits::message_size.most, 'x');
  folder.write("lines", largest + "\r\n" + largest + "x\nlast\n");
  const Ended put = shell("weir queue put q < lines");
  BOOST_TEST(put.code == 2);
  CHECK_HAS(put.err, "line 2: the message has 16777217 bytes");
  BOOST_TEST(put.out == "enqueued 2 messages, failed on 1 line\n");
  BOOST_TEST(shell("weir queue peek q --raw | wc -c").out == "16777216\n");

  BOOST_TEST(shell(R"(weir queue work q --drain --each 'echo "$1"')").out == "last\n");
  CHECK_HAS(weir({"queue", "list", "q", "--state", "dead", "--json"}).out, "argument size limit");
}

BOOST_AUTO_TEST_CASE(a_failing_command_leaves_a_dead_message_that_can_be_redriven) {
  shell("echo bad | weir queue put q");
  const Ended worked = shell(R"(weir queue work q --drain --max-deliveries 2 --retry-delay 1ms \
      --each 'echo discarded; echo "try $WEIR_ATTEMPT" >&2; exit 7')");
  BOOST_TEST(worked.code == 0);
  BOOST_TEST(worked.out == "");
  CHECK_HAS(worked.err, "delivery 2: exit code 7");
  CHECK_HAS(weir({"queue", "list", "q", "--state", "DEAD"}).out, "exit code 7: try 2");
  BOOST_TEST(weir({"queue", "redrive", "q"}).out == "redrove 1 message\n");
  BOOST_TEST(shell(R"(weir queue work q --drain --each 'echo "$1 $WEIR_ATTEMPT"')").out == "bad 1\n");
}

BOOST_AUTO_TEST_CASE(a_command_that_times_out_has_failed) {
  shell("echo slow | weir queue put q");
  const Ended worked = shell("weir queue work q --drain --timeout 50ms --max-deliveries 1 --each 'sleep 60'");
  CHECK_HAS(worked.err, "timed out");
  CHECK_HAS(weir({"queue", "stats", "q", "--json"}).out, R"("dead":1)");
}

BOOST_AUTO_TEST_CASE(a_listing_leaves_out_a_damaged_queue_and_says_so) {
  const RedisServer redis;
  environment["WEIR_STORE"] = redis.url();
  shell("echo x | weir queue put broken; echo x | weir queue put sound");
  const Ended whole = weir({"queue", "list"});
  CHECK_HAS(whole.out, "broken");
  BOOST_TEST(!has(whole.err, "left out"));

  redis.command({"HSET", "weir:{queue:broken}r:", "#controls", "\xff"});
  const Ended rest = weir({"queue", "list"});
  BOOST_TEST(rest.code == 0);
  CHECK_HAS(rest.out, "sound");
  BOOST_TEST(!has(rest.out, "broken"));
  CHECK_HAS(rest.err, "weir: those whose records are damaged are left out\n");
}

BOOST_AUTO_TEST_CASE(numbers_with_leading_zeros_are_decimal) {
  shell("echo x | weir queue put q --priority 09; seq 11 | weir queue put q --priority 0");
  BOOST_TEST(shell("weir queue list q --state ready --limit 010 | grep -c '  ready  '").out == "10\n");
  CHECK_HAS(weir({"queue", "list", "q", "--json"}).out, R"("priority":9)");
}

BOOST_AUTO_TEST_CASE(a_message_may_be_given_a_due_time) {
  BOOST_TEST(shell("echo x | weir queue put q --due 2999-01-02T03:04:05Z").code == 0);
  CHECK_HAS(weir({"queue", "list", "q", "--state", "delayed", "--json"}).out, "2999-01-02T03:04:05Z");
  BOOST_TEST(shell("echo x | weir queue put q --due 2h").code == 2);
}

BOOST_AUTO_TEST_CASE(a_state_may_be_spelt_with_a_dash_or_an_underscore) {
  shell("echo x | weir queue put q");
  for (const char* state : {"in_flight", "In-Flight"})
    BOOST_TEST(weir({"queue", "list", "q", "--state", state}).out == "no messages\n");
  BOOST_TEST(weir({"flow", "list", "--state", "timed_out"}).code == 0);
}

BOOST_AUTO_TEST_CASE(the_options_of_put_reach_the_messages) {
  shell(
      R"(printf 'a\t1\na\t2\nb\t1\n' | weir queue put q --grouped --unique --priority 2 --key k --attribute x=y)");
  const std::string listed = weir({"queue", "list", "q", "--json"}).out;
  CHECK_HAS(listed,
            R"("held_back":true,"attributes":{"x":"y"},"abridged":false,"priority":2,"group":"a","key":"k")");
  CHECK_HAS(weir({"queue", "stats", "q", "--json"}).out, R"("duplicates":1)");
  CHECK_HAS(shell("echo untabbed | weir queue put q --grouped").err, "line 1: it has no tab");
  CHECK_HAS(shell("echo x | weir queue put q --priority 10").err, "from 0 to 9");
  CHECK_HAS(shell(R"(printf '\377\n' | weir queue put raw; weir queue peek raw --json)").out,
            R"("payload_base64":"/w==")");
}

BOOST_AUTO_TEST_CASE(an_operator_lists_pauses_limits_deletes_and_purges) {
  shell(
      "seq 3 | weir queue put q; echo later | weir queue put q --delay 1h; weir queue put empty < /dev/null");
  CHECK_HAS(weir({"queue", "list"}).out, "empty");
  BOOST_TEST(shell(R"sh(page=; while out=$(weir queue list q --limit 1 --page "$page" --json); do
      grep -o '"payload":"[^"]*"' <<< "$out" | cut -d'"' -f4
      page=$(sed 's/.*"next":"\(.*\)"}/\1/' <<< "$out"); [[ $page ]] || break; done)sh")
                 .out == "1\n2\n3\nlater\n");

  CHECK_HAS(weir({"queue", "pause", "q"}).out, "paused");
  CHECK_HAS(weir({"queue", "resume", "q"}).out, "running");
  CHECK_HAS(weir({"queue", "set", "q", "--max-depth", "4", "--rate", "5/m", "--json"}).out,
            R"("max_depth":4,"rate":5,"rate_period":60)");
  CHECK_HAS(shell("echo more | weir queue put q").err, "queue full");
  CHECK_HAS(weir({"queue", "set", "q", "--max-depth", "None", "--json"}).out,
            R"("max_size":16777216,"rate":5)");

  BOOST_TEST(shell("weir queue remove q $(weir queue peek q | awk '$1 == \"id\" {print $2}')").out ==
             "deleted 1 message\n");
  BOOST_TEST(weir({"queue", "remove", "q", "unknown"}).code == 2);
  BOOST_TEST(weir({"queue", "purge", "q", "--json"}).out == "{\"queue\":\"q\",\"messages\":3}\n");
  const Ended misspelt = weir({"queue", "stats", "emty"});
  BOOST_TEST(misspelt.code == 2);
  CHECK_HAS(misspelt.err, "empty");
}

BOOST_AUTO_TEST_CASE(a_signal_stops_the_command_and_hands_its_message_back) {
  shell("echo slow | weir queue put q");
  Child worker = start_weir({"queue", "work", "q", "--each", "touch began; sleep 60"});
  await_file("began");
  worker.signal(SIGTERM);
  BOOST_TEST(worker.wait().code == 128 + SIGTERM);
  BOOST_TEST(all_processes_end());
  BOOST_TEST(shell("weir queue work q --drain --each 'echo $WEIR_ATTEMPT'").out == "1\n");
}

BOOST_AUTO_TEST_CASE(a_killed_workers_message_comes_back_after_the_visibility_timeout) {
  shell("echo slow | weir queue put q");
  Child worker = start_weir({"queue", "work", "q", "--visibility", "1s", "--each", "touch began; sleep 60"});
  await_file("began");
  worker.signal(SIGKILL);
  BOOST_TEST(shell("weir queue work q --drain --each 'echo $(($WEIR_ATTEMPT > 1))'").out == "1\n");
  BOOST_TEST(all_processes_end());
}

BOOST_AUTO_TEST_CASE(a_worker_whose_output_fails_stops_and_loses_nothing) {
  shell("seq 3 | weir queue put q");
  BOOST_TEST(shell(R"(weir queue work q --each 'echo "$1"' > /dev/full)").code == 1);
  CHECK_HAS(weir({"queue", "stats", "q", "--json"}).out, R"("ready":3)");
}

BOOST_AUTO_TEST_CASE(the_sample_pipeline_carries_one_queue_into_another) {
  folder.write("bin/convert", "#!/bin/bash\n[[ $1 != broken ]]");
  shell("chmod +x bin/convert; printf '%s\\n' a b | weir queue put images");
  const std::string run = "PATH=$PWD/bin:$PATH weir run " WEIR_SOURCE_DIR "/config/thumbnails.yaml";
  BOOST_TEST(shell(run).code == 0);
  folder.write("print.yaml", "tasks: {all: {queue: thumbnails, drain: true}}");
  BOOST_TEST(shell("weir run print.yaml | sort").out == "small-a\nsmall-b\n");
  CHECK_HAS(weir({"queue", "stats", "thumbnails", "--json"}).out, R"("acknowledged":2)");

  BOOST_TEST(shell("echo broken | weir queue put images > /dev/null; " + run).code == 1);
  CHECK_HAS(weir({"queue", "list", "images", "--json"}).out, R"("deliveries":1,"last_error":"exit code 1)");
}

BOOST_AUTO_TEST_CASE(commands_that_take_a_whole_queue_acknowledge_it_only_when_the_last_succeeds) {
  folder.write("fill.yaml", "tasks: {fill: {queue: q, stdin: true}}");
  folder.write("sum.yaml", R"(
params: {CODE: 0}
tasks:
  read: {queue: q, drain: true}
  sort: {run: sort -rn, from: read}
  last: {run: 'tail -n 1; exit $CODE', from: sort}
)");
  BOOST_TEST(shell("seq 500 | weir run fill.yaml").code == 0);
  BOOST_TEST(weir({"run", "sum.yaml", "--set", "CODE=1"}).code == 1);
  CHECK_HAS(weir({"queue", "stats", "q", "--json"}).out, R"("acknowledged":0)");
  BOOST_TEST(weir({"run", "sum.yaml"}).out == "1\n");
  CHECK_HAS(weir({"queue", "stats", "q", "--json"}).out, R"("acknowledged":500)");
}

BOOST_AUTO_TEST_CASE(a_file_that_misuses_a_queue_is_refused_at_its_line) {
  const auto refusal = [&](const std::string& tasks) {
    return weir({"check", folder.write("p.yaml", "tasks:\n" + tasks)}).err;
  };
  CHECK_HAS(refusal("  a: {queue: q}\n  b: {run: sort, from: a}"), "p.yaml:3: task \"b\" would hold");
  CHECK_HAS(refusal("  a: {run: ls, drain: true}"),
            "p.yaml:2: only a log or queue task without input can have drain");
  CHECK_HAS(refusal("  a: {queue: q, visibility: 0s}"), "p.yaml:2: task \"a\": visibility");
  CHECK_HAS(refusal("  a: {queue: q, stdin: true}\n  b: {run: cat, from: a}"), "no output");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
