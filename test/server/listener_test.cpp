#include <array>
#include <csignal>
#include <list>

#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/server/served.hpp"
#include "test/support/redis_server.hpp"
#include "test/support/thrown.hpp"

namespace weir::test {
namespace {

/// A connection to a test's own server, for bytes that no HTTP client would send.
class Wire {
 public:
  explicit Wire(const Server& server) {
    const sockaddr_in address{
        AF_INET, htons(static_cast<std::uint16_t>(server.port())), {htonl(INADDR_LOOPBACK)}, {}};
    BOOST_REQUIRE(::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }
  ~Wire() { ::close(socket_); }
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;

  Wire& send(std::string_view bytes) {
    BOOST_REQUIRE(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes));
    return *this;
  }

  /// Up to the connection's end, or until it has `last`.
  std::string receive(std::string_view last = "") const {
    std::string received;
    std::array<char, 4096> bytes{};
    while (last.empty() || !contains(received, last)) {
      const ssize_t size = ::recv(socket_, bytes.data(), bytes.size(), 0);
      if (size <= 0) break;
      received.append(bytes.data(), static_cast<std::size_t>(size));
    }
    return received;
  }

  bool stays_silent() const {
    pollfd watched{socket_, POLLIN, 0};
    return ::poll(&watched, 1, 100) == 0;
  }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

std::string head(const std::string& request, const std::string& more = "Connection: close\r\n") {
  return request + " HTTP/1.1\r\nHost: localhost\r\n" + more + "\r\n";
}

const std::string enqueueing = "POST /api/queue/enqueue?queue=mail";

struct Listening {
  Client client{{.store = ":memory:"}};
  std::optional<Server> server{std::in_place, client, ServerOptions{.port = 0, .patience = 1min}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(listener, Listening)

BOOST_AUTO_TEST_CASE(one_connection_carries_requests_with_any_kind_of_body) {
  Wire wire{*server};
  CHECK_SAYS(wire.send(head(enqueueing, "Content-Length: 1\r\nExpect: 100-continue\r\n")).receive("\r\n\r\n"),
             "100 Continue");
  CHECK_SAYS(wire.send("a").receive("}\n"), R"("enqueued":1)");
  wire.send(head(enqueueing, "Transfer-Encoding: chunked\r\n") + "1\r\nb\r\n1\r\nc\r\n0\r\n\r\n");
  const std::string answers =
      wire.send(head("HEAD /api/info", "") + head("GET /api/queue/messages?queue=mail&state=ready"))
          .receive();
  BOOST_TEST(!contains(answers, "version"));
  CHECK_SAYS(answers, R"("payload":"a")");
  CHECK_SAYS(answers, R"("payload":"bc")");
}

BOOST_AUTO_TEST_CASE(an_oversized_or_broken_request_gets_a_4xx_that_names_the_cause) {
  const auto answer_to = [&](const std::string& bytes) { return Wire{*server}.send(bytes).receive("}\n"); };
  const std::string too_long = std::to_string(limits::request_body_size.most + 1);
  const std::string declared =
      answer_to(head(enqueueing, "Content-Length: " + too_long + "\r\n") + std::string(100'000, 'x'));
  CHECK_SAYS(declared, "HTTP/1.1 413");
  CHECK_SAYS(declared, "request body size");
  CHECK_SAYS(answer_to(head(enqueueing, "Transfer-Encoding: chunked\r\n") + "2000001\r\n"), "HTTP/1.1 413");
  CHECK_SAYS(answer_to(head("GET /" + std::string(100'000, 'x'))), "HTTP/1.1 431");
  CHECK_SAYS(answer_to(head("GET /", "X: " + std::string(70'000, 'x') + "\r\n")), "request head size");
  CHECK_SAYS(answer_to("\x16\x03\x01 hello\r\n\r\n"), "not valid HTTP: bad method");
  CHECK_SAYS(answer_to(head(enqueueing, "Content-Length: -1\r\n")), "HTTP/1.1 400");
  BOOST_TEST(client.queues().get().empty());
}

BOOST_AUTO_TEST_CASE(a_request_that_will_be_refused_is_answered_before_its_body_comes) {
  const Server guarded{client, {.port = 0, .token = "0123456789abcdef"}};
  CHECK_SAYS(Wire{guarded}.send(head(enqueueing, "Content-Length: 1000000\r\n")).receive(), "HTTP/1.1 401");
}

BOOST_AUTO_TEST_CASE(idle_and_waiting_peers_hold_up_neither_others_nor_a_stop) {
  std::list<Wire> peers;
  for (int peer = 0; peer < 50; ++peer) peers.emplace_back(*server).send("GET /hea");
  for (int peer = 0; peer < 50; ++peer) {
    const std::string id = std::to_string(peer);
    peers.emplace_back(*server).send(head("POST /api/flow/start?type=order&raw=true&wait=60&id=" + id));
    BOOST_REQUIRE(eventually(
        [&] { return !contains(thrown<NotFound>([&] { client.flow("order", id).status().get(); }), id); }));
  }
  CHECK_SAYS(Wire{*server}.send(head("GET /healthz")).receive(), "HTTP/1.1 200");
  server.reset();
  BOOST_TEST(peers.front().receive().empty());
  CHECK_SAYS(peers.back().receive(), "the server is stopping");
}

BOOST_AUTO_TEST_CASE(a_connection_past_the_limit_waits_for_another_to_end) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  BOOST_TEST_REQUIRE(
      (files.rlim_max > 3 * limits::server_connections && ::setrlimit(RLIMIT_NOFILE, &files) == 0),
      "this test needs a higher hard limit on open files");
  std::list<Wire> peers;
  while (peers.size() < limits::server_connections - 1) peers.emplace_back(*server);
  CHECK_SAYS(peers.emplace_back(*server).send(head("GET /healthz", "")).receive("ok\n"), "HTTP/1.1 200");
  Wire late{*server};
  BOOST_TEST(late.send(head("GET /healthz")).stays_silent());
  peers.pop_front();
  CHECK_SAYS(late.receive(), "HTTP/1.1 200");
}

BOOST_AUTO_TEST_CASE(the_hosts_signal_handlers_are_left_alone_and_a_peer_may_leave_early) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  server.emplace(client, ServerOptions{.port = 0, .patience = 1min});
  client.append("big", "", std::string(4 * limits::mebibyte, 'x')).get();
  Wire{*server}.send(head("GET /api/log/events?log=big")).receive("HTTP/1.1 200");
  CHECK_SAYS(Wire{*server}.send(head("GET /healthz")).receive(), " GMT\r\n");
  server.reset();
  BOOST_TEST((std::signal(SIGPIPE, before) == SIG_DFL));
}

BOOST_AUTO_TEST_CASE(a_port_that_is_taken_is_refused) {
  CHECK_SAYS(thrown<Error>([&] { Server(client, {.port = server->port()}); }), "Address already in use");
}

BOOST_AUTO_TEST_CASE(
    a_store_that_is_down_is_reported_long_before_the_deadline_and_a_refused_write_never_happens) {
  RedisServer redis;
  const Client patient{{.store = redis.url(), .deadline = 1h, .log = [](LogLevel, std::string_view) {}}};
  const HttpHandler handler{patient};
  const auto ask = [&](const char* method, const char* target) {
    return handler.handle(local_request(method, target));
  };
  BOOST_REQUIRE(eventually([&] { return ask("GET", "/api/overview").status == 200; }));

  redis.freeze();
  CHECK_SAYS(verdict(ask("GET", "/api/overview")), "503 store_down: the store redis://127.0.0.1");
  CHECK_SAYS(verdict(ask("POST", "/api/queue/enqueue?queue=mail")), "503 store_down");
  BOOST_TEST(ask("GET", "/metrics").body.ends_with("\nweir_store_up 0\n"));
  BOOST_TEST(ask("GET", "/readyz").status == 503);
  for (const char* const target : {"/", "/healthz", "/api/info"})
    BOOST_TEST(ask("GET", target).status == 200);

  redis.thaw();
  BOOST_REQUIRE(eventually([&] { return ask("GET", "/api/overview").status == 200; }));
  BOOST_TEST(patient.queue("mail").stats().get().ready == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
