#include <csignal>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include "test/cli/live_owner.hpp"

namespace weir::test {
namespace {

/// A chain whose tasks print their names. The third fails until the file `mended` exists.
struct Chain : Sandbox {
  Chain() { define("echo second"); }

  void define(std::string_view second) {
    folder.write("p.yaml", fmt::format(R"(
params: {{WORD: first}}
tasks:
  first: {{run: 'echo "$WORD"'}}
  second: {{run: {}, needs: first}}
  third: {{run: test -e mended && echo third, needs: second}}
  tidy: {{run: 'echo "$WEIR_OUTCOME"', finally: true}}
)",
                                       second));
  }

  Ended run(Words more = {}) {
    more.insert(more.begin(), {"run", "p.yaml", "--id", "one"});
    return weir(more);
  }

  void complete() {
    folder.write("mended", "");
    BOOST_REQUIRE(run().code == 0);
  }
};

/// A run that stays in its second task until the file `go` exists.
struct Held : Sandbox {
  Held() {
    folder.write("p.yaml", R"(
tasks:
  first: {run: echo first}
  hold: {run: 'touch held; until [ -e go ]; do sleep 0.02; done; echo hold', needs: first}
  tidy:
    run: echo "$WEIR_OUTCOME"; touch tidying; while [ -e stuck ]; do sleep 0.02; done
    finally: true
)");
  }

  Child start_run() { return start_weir({"run", "p.yaml", "--id", "one"}); }

  Ended resume() {
    folder.write("go", "");
    return start_run().wait();
  }

  void crash() {
    Child run = start_weir({"run", "p.yaml", "--id", "one", "--lease", "3s"});
    await_file("held");
    run.signal(SIGKILL);
    run.wait();
    BOOST_TEST(all_processes_end());
  }

  bool is_in_state(std::string_view state) {
    return has(weir({"status", "one", "--json"}).out, fmt::format(R"("pipeline":"p","state":"{}")", state));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(resuming, Chain)

BOOST_AUTO_TEST_CASE(completed_regions_are_skipped_and_finally_runs_on_each_resume) {
  BOOST_TEST(run().out == "first\nsecond\nfailed\n");
  BOOST_TEST(run().out == "failed\n");
  folder.write("mended", "");
  BOOST_TEST(run().out == "third\ncompleted\n");
}

BOOST_AUTO_TEST_CASE(a_complete_run_runs_nothing) {
  complete();
  const Ended ended = run();
  BOOST_TEST(ended.code == 0);
  BOOST_TEST(ended.out == "");
  CHECK_HAS(ended.err, "already complete");
}

BOOST_AUTO_TEST_CASE(a_changed_task_runs_again_with_what_follows_it) {
  complete();
  define("echo changed");
  BOOST_TEST(run().out == "changed\nthird\ncompleted\n");
}

BOOST_AUTO_TEST_CASE(params_are_kept_until_they_are_set_again) {
  run({"--set", "WORD=given"});
  BOOST_TEST(run().out == "failed\n");
  BOOST_TEST(run({"--set", "WORD=given"}).out == "failed\n");
  BOOST_TEST(run({"--set", "WORD=other"}).out == "other\nsecond\nfailed\n");
}

BOOST_AUTO_TEST_CASE(the_id_of_another_pipeline_is_refused) {
  complete();
  folder.write("other.yaml", "tasks: {a: {run: echo a}}");
  const Ended ended = weir({"run", "other.yaml", "--id", "one"});
  BOOST_TEST(ended.code == 2);
  BOOST_TEST(ended.out == "");
}

BOOST_FIXTURE_TEST_CASE(a_run_that_a_live_process_holds_is_refused, Held) {
  LiveOwner owner{*this};
  Pipeline pipeline{"p"};
  pipeline.task("hold", [&](TaskContext& context) { owner.gate.hold(context.stop_token()); });
  const RunHandle held = owner.runtime.run(pipeline, "one");
  BOOST_REQUIRE(owner.gate.reached());
  Child rival = start_run();
  const Ended refused = owner.outlast(rival);
  BOOST_TEST(refused.code == 2);
  BOOST_TEST(refused.out == "");
  CHECK_HAS(refused.err, "is being run by the live process");
  owner.gate.open();
  BOOST_TEST(held.result().get().completed());
}

BOOST_FIXTURE_TEST_CASE(the_lease_of_a_dead_process_is_waited_out, Held) {
  crash();
  const Ended ended = resume();
  BOOST_TEST(ended.code == 0);
  BOOST_TEST(ended.out == "hold\ncompleted\n");
}

BOOST_FIXTURE_TEST_CASE(ctrl_c_while_waiting_for_a_lease_leaves_the_run_alone, Held) {
  Child owner = start_run();
  await_file("held");
  Child second = start_run();
  second.await_error("lease");
  second.signal(SIGINT);
  BOOST_TEST(second.wait().code == 130);
  folder.write("go", "");
  BOOST_TEST(owner.wait().code == 0);
}

BOOST_FIXTURE_TEST_CASE(ctrl_c_cancels_and_runs_finally, Held) {
  Child run = start_run();
  await_file("held");
  run.signal(SIGINT);
  const Ended ended = run.wait();
  BOOST_TEST(ended.code == 130);
  BOOST_TEST(ended.out == "first\ncancelled\n");
  BOOST_TEST(is_in_state("cancelled"));
  BOOST_TEST(all_processes_end());
  BOOST_TEST(resume().out == "hold\ncompleted\n");
}

BOOST_FIXTURE_TEST_CASE(a_second_ctrl_c_terminates, Held) {
  folder.write("stuck", "");
  Child run = start_run();
  await_file("held");
  run.signal(SIGINT);
  await_file("tidying");
  run.signal(SIGINT);
  BOOST_TEST(run.wait().code == 130);
  BOOST_TEST(is_in_state("cancelled"));
  BOOST_TEST(all_processes_end());
}

BOOST_AUTO_TEST_CASE(sigterm_and_sighup_leave_the_run_to_be_resumed_at_once) {
  for (const int signal : {SIGTERM, SIGHUP}) {
    Held held;
    Child run = held.start_run();
    held.await_file("held");
    run.signal(signal);
    const Ended ended = run.wait();
    BOOST_TEST(ended.code == 128 + signal);
    BOOST_TEST(ended.out == "first\n");
    CHECK_HAS(ended.err, "to resume: weir run p.yaml --id one\n");
    BOOST_TEST(held.is_in_state("running"));
    BOOST_TEST(held.all_processes_end());
    BOOST_TEST(held.resume().out == "hold\ncompleted\n");
  }
}

BOOST_FIXTURE_TEST_CASE(nohup_is_respected, Held) {
  Child run = start({"nohup", "weir", "run", "p.yaml"});
  await_file("held");
  run.signal(SIGHUP);
  folder.write("go", "");
  BOOST_TEST(run.wait().code == 0);
}

BOOST_AUTO_TEST_CASE(another_process_can_cancel_or_terminate) {
  for (const bool terminate : {false, true}) {
    Held held;
    Child run = held.start_run();
    held.await_file("held");
    BOOST_TEST(held.shell(terminate ? "weir cancel one --terminate" : "weir cancel one").code == 0);
    const Ended ended = run.wait();
    BOOST_TEST(ended.code == 3);
    BOOST_TEST(ended.out == (terminate ? "first\n" : "first\ncancelled\n"));
    BOOST_TEST(held.all_processes_end());
  }
}

BOOST_FIXTURE_TEST_CASE(a_cancel_with_no_owner_takes_effect_on_the_resume, Held) {
  crash();
  BOOST_TEST(weir({"cancel", "one", "--json"}).out == "{\"id\":\"one\",\"accepted\":true}\n");
  const Ended ended = start_run().wait();
  BOOST_TEST(ended.code == 3);
  BOOST_TEST(ended.out == "cancelled\n");
  BOOST_TEST(is_in_state("cancelled"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
