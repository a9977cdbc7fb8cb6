#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include "test/cli/live_owner.hpp"

namespace weir::test {
namespace {

struct JobSandbox : Sandbox {
  /// a > b > d, with one command for every ref, which does what the file named after its role and step says.
  JobSandbox() {
    write_job(R"(<listeners><listener ref="my.Listener"/></listeners>
                 <step id="a" next="b">
                   <listeners><listener ref="my.Listener"/></listeners>
                   <batchlet ref="my.Step"><properties>
                     <property name="word" value="#{jobParameters['some.word']}"/>
                   </properties></batchlet>
                 </step>
                 <step id="b" next="d"><batchlet ref="my.Step"/></step>
                 <decision id="d" ref="my.Decider"><stop on="HALT"/></decision>)");
    folder.write("a.yaml",
                 "my.*: echo $WEIR_ROLE:$WEIR_STEP >> trace; if [ -e $WEIR_ROLE$WEIR_STEP ]; then . "
                 "./$WEIR_ROLE$WEIR_STEP; fi\n"
                 "my.Step: exit 9\n");
    folder.write("deciderd", "cat > input; echo FINE > $WEIR_EXIT_STATUS");
  }

  void write_job(std::string_view body) {
    folder.write(
        "j.xml",
        fmt::format("<job id='j' xmlns='https://jakarta.ee/xml/ns/jakartaee' version='2.0'>\n{}</job>",
                    body));
  }

  static Words running(const Words& more = {}) {
    Words words{"run", "j.xml", "--artifacts", "a.yaml", "--id", "x"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  std::string status() { return weir({"status", "x", "--json"}).out; }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(jobs, JobSandbox)

BOOST_AUTO_TEST_CASE(commands_play_every_role_and_parameters_stay_text) {
  const std::string word = "$(touch pwned); \"quoted\"\\\n";
  folder.write("batchleta",
               "printf %s \"$WEIR_PROP_word$WEIR_PROP_outer\" > word; echo said; echo aside >&2; printf "
               "'OK\\n\\n' > $WEIR_EXIT_STATUS");
  environment["WEIR_PROP_outer"] = "of another job";
  const Ended ended = weir(running({"--set", "some.word=" + word}));
  BOOST_TEST(ended.code == 0);
  BOOST_TEST(ended.out == "said\n");
  CHECK_HAS(ended.err, "[a] aside");
  CHECK_HAS(ended.err, "with exit status FINE");
  BOOST_TEST(folder.read("word") == word);
  BOOST_TEST(!std::filesystem::exists(folder / "pwned"));
  BOOST_TEST(folder.read("trace") ==
             "before-job:\nbefore-step:a\nbatchlet:a\nafter-step:a\nbatchlet:b\ndecider:d\nafter-job:\n");
  BOOST_TEST(folder.read("input") ==
             R"({"properties":{},"parameters":{"some.word":"$(touch pwned); \"quoted\"\\\u000a"},)"
             R"("steps":[{"name":"b","batch_status":"COMPLETED","exit_status":"COMPLETED"}]})"
             "\n");
  CHECK_HAS(status(), R"("state":"completed","batch_status":"COMPLETED","exit_status":"FINE",)"
                      R"("steps":[{"name":"a","batch_status":"COMPLETED","exit_status":"OK\n")");
  CHECK_HAS(weir({"history", "x"}).out, "decided");
  CHECK_HAS(weir({"list"}).out, "completed");
}

BOOST_AUTO_TEST_CASE(statuses_count_when_a_command_fails_and_the_same_id_restarts_until_it_is_complete) {
  folder.write("batchletb", "echo WHY > $WEIR_EXIT_STATUS; echo JOB > $WEIR_JOB_EXIT_STATUS; exit 4");
  const Ended failed = weir(running({"--set", "k=v"}));
  BOOST_TEST(failed.code == 1);
  CHECK_HAS(failed.err, "to resume: weir run j.xml --id x --artifacts a.yaml\n");
  CHECK_HAS(failed.err, "repeat --set for k\n");
  CHECK_HAS(status(), R"("batch_status":"FAILED","exit_status":"JOB")");
  CHECK_HAS(status(), R"("name":"b","batch_status":"FAILED","exit_status":"WHY")");

  folder.write("batchletb", "");
  folder.write("deciderd", "cat > input; echo HALT > $WEIR_EXIT_STATUS");
  BOOST_TEST(weir(running()).code == 3);
  CHECK_HAS(folder.read("input"), R"("parameters":{})");
  CHECK_HAS(status(), R"("state":"cancelled","batch_status":"STOPPED")");

  folder.write("deciderd", "echo ON > $WEIR_EXIT_STATUS");
  const Ended completed = weir(running());
  CHECK_HAS(completed.err, "completed in");
  folder.write("trace", "");
  const Ended again = weir(running());
  BOOST_TEST(again.code == 0);
  CHECK_HAS(again.err, "nothing was run");
  BOOST_TEST(folder.read("trace") == "");
  CHECK_HAS(weir({"job", "executions", "x"}).out, "exit code 4");
}

BOOST_AUTO_TEST_CASE(a_stop_ends_the_command_and_lets_the_after_hooks_run) {
  folder.write("batchleta",
               "trap 'echo CUT > $WEIR_EXIT_STATUS; exit 1' TERM; touch waiting; sleep 60 & wait");
  for (const Words& stop : {Words{"job", "stop", "x"}, Words{"cancel", "x"}, Words{}}) {
    folder.write("trace", "");
    std::filesystem::remove(folder / "waiting");
    Child run = start_weir(running());
    await_file("waiting");
    stop.empty() ? run.signal(SIGINT) : void(weir(stop));
    BOOST_TEST(run.wait().code == (stop.empty() ? 130 : 3));
    BOOST_TEST(folder.read("trace").ends_with("batchlet:a\nafter-step:a\nafter-job:\n"));
    CHECK_HAS(status(), R"("name":"a","batch_status":"STOPPED","exit_status":"CUT")");
  }
  BOOST_TEST(weir({"job", "stop", "x"}).code == 2);
  BOOST_TEST(all_processes_end());
}

BOOST_AUTO_TEST_CASE(a_job_that_a_live_process_holds_is_refused) {
  LiveOwner owner{*this};
  Job job{"j"};
  job.batchlet("hold", [&](StepContext& context) { owner.gate.hold(context.stop_token()); });
  job.step("a").batchlet("hold");
  const RunHandle held = owner.runtime.run(job, "x");
  BOOST_REQUIRE(owner.gate.reached());
  Child rival = start_weir(running());
  CHECK_HAS(owner.outlast(rival).err, "is being run by the live process");
  owner.gate.open();
  BOOST_TEST(held.result().get().completed());
}

BOOST_AUTO_TEST_CASE(commands_take_an_empty_tmpdir_for_none) {
  environment["TMPDIR"] = "";
  const Ended ended = weir(running());
  BOOST_TEST(ended.code == 0, ended.err);
}

BOOST_AUTO_TEST_CASE(a_job_that_was_killed_or_shut_down_goes_on) {
  folder.write("batchletb", "touch waiting; sleep 60");
  for (const int signal : {SIGKILL, SIGTERM}) {
    std::filesystem::remove(folder / "waiting");
    Child run = start_weir(running({"--lease", signal == SIGKILL ? "2s" : "1h"}));
    await_file("waiting");
    run.signal(signal);
    run.wait();
    BOOST_TEST(all_processes_end());
    CHECK_HAS(status(), R"("state":"running","batch_status":"STARTED")");
  }
  folder.write("batchletb", "");
  folder.write("trace", "");
  BOOST_TEST(weir(running()).code == 0);
  BOOST_TEST(folder.read("trace") == "batchlet:b\ndecider:d\nafter-job:\n");
}

BOOST_AUTO_TEST_CASE(operators_list_restart_abandon_and_remove) {
  folder.write("batchleta", "false");
  weir(running());
  CHECK_HAS(weir({"job", "list", "j", "--state", "failed", "--json"}).out, R"("id":"x")");
  CHECK_HAS(weir({"job", "names", "--json"}).out, R"({"name":"j","instances":1})");
  BOOST_TEST(weir({"job", "restart", "x", "--set", "some.word=submitted"}).code == 0);
  CHECK_HAS(status(), R"("state":"ready","batch_status":"STARTING")");
  BOOST_TEST(weir(running()).code == 1);
  CHECK_HAS(status(), "submitted");
  BOOST_TEST(weir({"job", "abandon", "x"}).code == 0);
  const Ended refused = weir(running());
  BOOST_TEST(refused.code == 2);
  CHECK_HAS(refused.err, "it has been abandoned");
  BOOST_TEST(weir({"job", "remove", "x"}).code == 0);
  for (const char* const verb : {"executions", "stop", "abandon", "remove"})
    BOOST_TEST(weir({"job", verb, "x"}).code == 2);
}

BOOST_AUTO_TEST_CASE(
    check_and_graph_need_no_artifacts_and_run_refuses_a_missing_one_before_it_makes_a_store) {
  BOOST_TEST(weir({"check", "j.xml"}).out == "j.xml: job j is valid, with 2 steps\n");
  std::filesystem::copy(folder / "j.xml", folder / "no-extension");
  CHECK_HAS(weir({"graph", "no-extension", "--format", "dot"}).out, "shape=diamond");
  CHECK_HAS(weir({"graph", "j.xml", "--json"}).out, R"({"id":"d","kind":"decision")");
  const Ended refused = weir({"run", "j.xml"});
  BOOST_TEST(refused.code == 2);
  BOOST_TEST(refused.err == "j.xml:2: there is no artifact for the job listener \"my.Listener\"\n");
  folder.write("a.yaml", "my.Step: true\nmy.Decider: [a]\n");
  CHECK_HAS(weir(running()).err, "a.yaml:2: ");
  BOOST_TEST(!std::filesystem::exists(folder / "weir.db"));
}

BOOST_AUTO_TEST_CASE(a_pipelines_job_task_prints_to_its_subscriber_and_is_restarted_with_the_run) {
  folder.write("p.yaml", "params: {WORD: hello}\ntasks:\n  batch: {job: j.xml, artifacts: a.yaml}\n");
  folder.write("batchleta", "echo $WORD; echo aside >&2");
  folder.write("batchletb", "false");
  const Ended failed = weir({"run", "p.yaml", "--id", "x"});
  BOOST_TEST((failed.code == 1 && failed.out == "hello\n"));
  CHECK_HAS(failed.err, "[batch/a] aside");
  folder.write("batchletb", "echo again");
  BOOST_TEST(weir({"run", "p.yaml", "--id", "x"}).out == "again\n");
  CHECK_HAS(weir({"status", "x/batch"}).out, "FINE");

  folder.write(
      "p.yaml",
      "params: {WORD: hello}\ntasks:\n  batch: {job: j.xml}\n  shout: {run: tr a-z A-Z, from: batch}\n");
  BOOST_TEST(weir({"check", "p.yaml"}).code == 0);
  CHECK_HAS(weir({"run", "p.yaml"}).err, "j.xml:2: there is no artifact");
  BOOST_TEST(weir({"run", "p.yaml", "--artifacts", "a.yaml"}).out == "HELLO\nAGAIN\n");
  folder.write("p.yaml", "tasks:\n  a: {run: ls}\n  batch: {job: j.xml, from: a}\n");
  CHECK_HAS(weir({"check", "p.yaml"}).err, "p.yaml:3: task \"batch\" is a job, which takes no input");
}

BOOST_AUTO_TEST_CASE(the_sample_job_runs_as_it_is) {
  const Ended ended = weir({"run", WEIR_SOURCE_DIR "/config/registers.xml", "--artifacts",
                            WEIR_SOURCE_DIR "/config/registers.yaml"});
  BOOST_TEST(ended.code == 0);
  CHECK_HAS(ended.err, "with exit status ALL_FOUND");
  CHECK_HAS(ended.out, "Honeywell");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
