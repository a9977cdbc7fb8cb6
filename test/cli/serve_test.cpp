#include <boost/test/unit_test.hpp>

#include "test/cli/sandbox.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(serve, Sandbox)

BOOST_AUTO_TEST_CASE(it_serves_the_store_with_a_files_token_until_it_is_stopped) {
  folder.write("token",
               "\xEF\xBB\xBF"
               "0123456789abcdef\r\n");
  const Ended ended = shell(R"(
    echo hello | weir queue put mail
    weir serve --port 0 --token-file token --read-only 2> said &
    for _ in {1..3000}; do [[ $(< said) =~ :([0-9]+)/ ]] && break; sleep 0.01; done
    ask() {
      exec 3<> "/dev/tcp/127.0.0.1/${BASH_REMATCH[1]}"
      printf '%s HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n' "$1" "$2" >&3
      cat <&3
    }
    ask 'GET /api/queues' 0123456789abcdef
    ask 'GET /api/queues' wrong
    ask 'POST /api/queue/pause?queue=mail' 0123456789abcdef
    kill $!; wait $!)");
  BOOST_TEST(ended.code == 0);
  CHECK_HAS(ended.out, R"({"queues":[{"queue":"mail","ready":1,)");
  CHECK_HAS(ended.out, "the token is wrong");
  CHECK_HAS(ended.out, "the server is read-only");
}

BOOST_AUTO_TEST_CASE(it_refuses_to_start_unsafely) {
  shell("echo hello | weir queue put mail");
  const Ended open = weir({"serve", "--address", "0.0.0.0", "--port", "0"});
  BOOST_TEST(open.code == 2);
  CHECK_HAS(open.err, "WEIR_TOKEN");
  folder.write("token", "\n");
  CHECK_HAS(weir({"serve", "--port", "0", "--token-file", "token"}).err, "is empty");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
