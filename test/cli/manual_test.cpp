#include <boost/test/unit_test.hpp>

#include <weir/version.hpp>

#include "test/cli/sandbox.hpp"

using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(manual, Sandbox)

BOOST_AUTO_TEST_CASE(the_command_has_the_version_of_the_headers) {
  BOOST_TEST(weir({"--version"}).out == std::string{"weir "} + weir::version_text + "\n");
}

BOOST_AUTO_TEST_CASE(the_manual_page_is_sound_roff_and_has_the_verbs_of_groups) {
  const Ended page = shell("weir manual | groff -man -ww -Tascii -P-cbou -rLL=200n");
  BOOST_TEST(page.code == 0);
  BOOST_TEST(page.err == "");
  for (const char* part : {"weir run FILE", "weir queue work NAME", "--each", "--store URL", "Exit codes:"})
    CHECK_HAS(page.out, part);
}

BOOST_AUTO_TEST_CASE(bash_completes_verbs_options_and_choices) {
  const auto offered = [this](const std::string& line) {
    return shell("source <(weir completion); COMP_WORDS=(" + line +
                 R"(); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _weir; echo -n "${COMPREPLY[*]}")")
        .out;
  };
  BOOST_TEST(offered("weir que") == "queue");
  BOOST_TEST(offered("weir --store x queue wo") == "work");
  BOOST_TEST(offered("weir queue work mail --dr") == "--drain");
  BOOST_TEST(offered("weir list --state c") == "completed cancelled");
  // These are left to the shell, which offers files.
  BOOST_TEST(offered("weir run ''") == "");
  BOOST_TEST(offered("weir run file --id ''") == "");
}

BOOST_AUTO_TEST_SUITE_END()
