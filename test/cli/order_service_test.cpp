// The example of an HTTP service, as a process on loopback.

#include <csignal>

#include <boost/test/unit_test.hpp>

#include "test/cli/sandbox.hpp"
#include "test/support/eventually.hpp"

using namespace weir::test;

namespace {

struct OrderService {
  explicit OrderService(Sandbox& given)
      : sandbox{given},
        process{sandbox.start({"bash", "-c", "exec \"$0\" 0 2> service.log", WEIR_ORDER_SERVICE})} {
    std::string said;
    BOOST_REQUIRE(
        eventually([&] { return has(said = sandbox.shell("cat service.log").out, "listening on port "); }));
    port = std::to_string(std::stoi(said.substr(said.rfind(' '))));
    sandbox.shell("rm service.log");
  }

  /// The body and the status.
  std::string ask(const std::string& path, Words options = {}) const {
    options.insert(options.begin(), {"curl", "-qs", "--noproxy", "*", "-w", "%{http_code}",
                                     "http://127.0.0.1:" + port + path});
    return sandbox.start(options).wait().out;
  }

  Sandbox& sandbox;
  Child process;
  std::string port;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(order_service, Sandbox)

BOOST_AUTO_TEST_CASE(an_order_outlives_a_sigterm_and_its_webhook_counts_once) {
  const Words webhook{"-d", "1200\r\n", "-H", "Idempotency-Key: event-1"};
  OrderService first{*this};
  BOOST_TEST(eventually([&] { return first.ask("/ready") == "ready\n200"; }));
  BOOST_TEST(first.ask("/orders/7", {"-X", "PUT", "-d", "1200"}) == "accepted\n201");
  BOOST_TEST(first.ask("/orders/7", {"-X", "PUT", "-d", "1200"}) == "exists already\n200");
  BOOST_TEST(first.ask("/orders/7") == "running\n200");
  first.process.signal(SIGTERM);
  BOOST_TEST(first.process.wait().code == 0);

  const OrderService second{*this};
  BOOST_TEST(second.ask("/orders/7/payment", webhook) == "accepted\n202");
  BOOST_TEST(eventually([&] { return second.ask("/orders/7") == "paid\n200"; }));
  BOOST_TEST(second.ask("/orders/7/payment", webhook) == "accepted\n202");
  BOOST_TEST(second.ask("/orders/7/payment", {"-d", "1200"}).ends_with("409"));
}

BOOST_AUTO_TEST_CASE(bad_requests_and_a_port_that_is_taken_are_refused) {
  const OrderService service{*this};
  BOOST_TEST(service.ask("/orders/8").ends_with("404"));
  BOOST_TEST(service.ask("/orders/8/payment", {"-d", "5"}).ends_with("404"));
  for (const char* price : {"12.50", "-1", "1000001", "99999999999", " "})
    BOOST_TEST(service.ask("/orders/8", {"-X", "PUT", "-d", price}) ==
               "expected a whole number from 0 to 1000000\n400");
  const Ended rival = start({WEIR_ORDER_SERVICE, service.port}).wait();
  BOOST_TEST(rival.code == 2);
  CHECK_HAS(rival.err, "cannot listen on port " + service.port);
}

BOOST_AUTO_TEST_SUITE_END()
