#include <filesystem>

#include "test/persistence/fixtures.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct Secured : TlsRedis {
  std::string at(const std::string& host, const std::string& options) const {
    return "rediss://" + host + ':' + std::to_string(server.port()) + '?' + options;
  }
  bool untouched() const { return server.command({"DBSIZE"}) == "0"; }

  const std::string trust = "cacert=" + certificates / "ca.pem";
};

std::string identity(const Certificates& from) {
  return "cert=" + from / "client.pem" + "&key=" + from / "client.key";
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tls, Secured)

BOOST_AUTO_TEST_CASE(a_certificate_from_an_untrusted_authority_is_refused) {
  BOOST_TEST(contains(refusal(at("localhost", identity(certificates))), "certificate is not trusted"));
  const Certificates others;
  BOOST_TEST(contains(refusal(at("localhost", others.options())), "certificate is not trusted"));
  BOOST_TEST(untouched());
}

BOOST_AUTO_TEST_CASE(a_certificate_for_another_name_is_refused) {
  BOOST_TEST(contains(refusal(at("127.0.0.1", certificates.options())), "is not for 127.0.0.1"));
  BOOST_TEST(contains(refusal(url() + "&server_name=other"), "is not for other"));
  BOOST_TEST(contains(refusal(url() + "&server_name=%00"), "no certificate can have"));
  BOOST_TEST(untouched());
  const Opened s{at("127.0.0.1", certificates.options() + "&server_name=localhost")};
  BOOST_TEST(s.write({Put{"a", "1"}}) == applied);
}

BOOST_AUTO_TEST_CASE(a_server_that_rejects_the_client_is_named_as_the_cause) {
  const Certificates others;
  BOOST_TEST(contains(refusal(at("localhost", trust)), "rejects this client"));
  BOOST_TEST(contains(refusal(at("localhost", trust + '&' + identity(others))), "rejects this client"));
  BOOST_TEST(untouched());
  server.command({"CONFIG", "SET", "tls-auth-clients", "no"});
  BOOST_TEST(Opened{at("localhost", trust)}.write({Put{"a", "1"}}) == applied);
}

BOOST_AUTO_TEST_CASE(a_file_that_is_missing_or_wrong_is_named) {
  const std::string cert = trust + "&cert=" + certificates / "client.pem";
  BOOST_TEST(contains(refusal(at("localhost", "cacert=absent.pem")),
                      "absent.pem as the authorities to trust: No such"));
  BOOST_TEST(contains(refusal(at("localhost", cert)), "client.pem as the certificate's unencrypted key"));
  BOOST_TEST(
      contains(refusal(at("localhost", cert + "&key=" + certificates / "server.key")), "server.key as"));
}

BOOST_AUTO_TEST_CASE(a_plain_url_for_a_tls_port_is_told_so) {
  BOOST_TEST(eventually([&] {
    return contains(message_of<OutcomeUnknown>([&] { open_store(server.url(), {.deadline = 100ms}); }),
                    "use rediss://");
  }));
}

BOOST_AUTO_TEST_CASE(renewed_certificates_are_taken_up_without_a_restart) {
  const Opened s{url()};
  const Wakes wakes{*s.store, "log"};
  const Certificates renewed;
  for (const char* file : {"ca.pem", "server.pem", "server.key", "client.pem", "client.key"})
    std::filesystem::copy(renewed / file, certificates / file,
                          std::filesystem::copy_options::overwrite_existing);
  server.restart();
  BOOST_TEST(s.write({Append{"log", "a"}}) == applied);
  BOOST_TEST(eventually([&] { return wakes.count() > 1; }));
}

BOOST_AUTO_TEST_SUITE_END()
