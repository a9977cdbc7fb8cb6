#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "test/cli/sandbox.hpp"
#include "test/support/redis_deployments.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(store, Sandbox)

BOOST_AUTO_TEST_CASE(a_run_that_waits_for_a_replica_goes_on_once_an_operator_lowers_the_number) {
  ReplicatedRedis redis{1};
  environment["WEIR_STORE"] = redis.primary().url();
  folder.write("p.yaml", "tasks: {greet: {run: echo hello}}");
  CHECK_HAS(weir({"store"}).out, "counted at first use");
  BOOST_TEST(weir({"run", "p.yaml"}).code == 0);
  CHECK_HAS(weir({"store"}).out, "on disk, and on 1 replica\n");

  redis.servers().back().kill();
  Child run = start_weir({"run", "p.yaml"});
  run.await_error("weir store --replicas");
  CHECK_HAS(weir({"store"}).out, "0 (too few: work waits)");
  const Ended raised = weir({"store", "--replicas", "2"});
  BOOST_TEST(raised.code == 2);
  CHECK_HAS(raised.err, "attach the replicas first");
  CHECK_HAS(weir({"store", "--replicas", "0", "--json"}).out, R"("required_replicas":0)");
  BOOST_TEST(run.wait().out == "hello\n");
}

BOOST_AUTO_TEST_CASE(the_password_is_not_shown_and_no_store_is_created) {
  const RedisServer server{{"--requirepass", "secret"}};
  const Ended shown = weir({"store", "--store", "redis://:secret@" + server.address()});
  CHECK_HAS(shown.out, server.url());
  BOOST_TEST(!has(shown.out, "secret"));
  CHECK_HAS(weir({"store"}).err, "there is no store");
  BOOST_TEST(!std::filesystem::exists(folder / "weir.db"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
