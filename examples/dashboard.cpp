// A shop that mounts the dashboard in its own process, on a bad night: it has work of every kind, and some is
// failing, blocked, lagging or dead. Much of that can be mended from the page.
//
// Given a port, or 0 for any, it serves until its standard input ends. Otherwise it only checks its state.

#include <chrono>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <limits>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

#include <weir/server.hpp>
#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace {

const std::string store = "shop.db";
const weir::Queue<std::string> mail{"mail"};
const weir::Log<std::string> payments{"payments"};

/// Stands in for a service that fails the first `times` calls about each thing, and then recovers.
void fail_at_first(int times, const std::string& error) {
  static std::mutex mutex;
  static std::map<std::string, int> calls;
  const std::scoped_lock lock{mutex};
  if (++calls[error] <= times) throw std::runtime_error{error};
}

/// An order of 4999 cents meets a card gateway that is down. A large one needs an approval.
weir::Flow<int, std::string> checkout() {
  const weir::Attribute<std::string> status{"status", {.indexed = true}};
  const weir::Attribute<int> total{"total"};
  const weir::Channel<bool> approvals{"approvals"};
  const weir::FlowStream<std::string> progress{"progress"};

  weir::Flow<int, std::string> flow{"checkout"};
  const auto reserve = flow.start_step("reserve");
  const auto charge = flow.step<int>("charge");
  const auto approve = flow.step("approve");
  const auto ship = flow.step("ship");
  reserve.execute([=](weir::Context& context, int cents) {
    context.sleep_for(120ms);
    context.set(total, cents);
    context.set(status, "reserved");
    context.write(progress, "the stock is reserved");
    return weir::go_to(charge, cents);
  });
  charge.retry({.attempts = 3, .delay = 100ms}).execute([=](weir::Context& context, int cents) {
    context.write(progress, "calling the card gateway");
    context.sleep_for(80ms);
    if (cents == 4999) fail_at_first(3, "the card gateway answered 503 for " + context.flow_id());
    context.set(status, "charged");
    return cents < 50'000 ? weir::go_to(ship) : weir::go_to(approve);
  });
  approve.wait_for([=](weir::Context&) { return weir::any_of(approvals.one(), weir::timer(24h)); })
      .execute([=](weir::Context& context) {
        const bool approved = !context.timer_fired() && context.received(approvals).front();
        return approved ? weir::go_to(ship) : weir::fail("nobody approved it");
      });
  ship.execute([=](weir::Context& context) {
    context.set(status, "shipped");
    context.write(progress, "the parcel has left");
    return weir::complete("parcel for " + context.flow_id());
  });
  return flow;
}

/// A release renames the step that an open run stands at, which blocks that run.
weir::Flow<int, int> subscription(const std::string& step) {
  weir::Flow<int, int> flow{"subscription"};
  flow.start_step(step)
      .wait_for([](weir::Context&, int) { return weir::timer(720h); })
      .execute([](weir::Context&, int cents) { return weir::complete(cents); });
  return flow;
}

void count_forever(weir::TaskContext& context, weir::Sink<int>& out) {
  for (int item = 0; !context.stop_requested(); ++item) out.put(item);
}

/// Its middle task cannot keep up.
weir::Pipeline thumbnails() {
  const auto taking = [](weir::Duration time) {
    return [time](weir::TaskContext& context, int photo) {
      context.sleep_for(time);
      return photo;
    };
  };
  weir::Pipeline pipeline{"thumbnails"};
  const auto resized = pipeline.source<int>("scan", count_forever)
                           .map("resize", taking(90ms), {.workers = 4, .capacity = 256});
  resized.sink("index", [](int) {});
  const auto uploaded = resized.map("watermark", taking(5ms)).sink("upload", [](int) {}, {.breaker = {}});
  pipeline.task("report", [] {}).needs(uploaded);
  return pipeline;
}

/// Its breaker opens, and stays so for an hour unless it is reset.
weir::Pipeline crm_sync() {
  const auto push = [](weir::TaskContext& context, int /*customer*/) {
    fail_at_first(3, "the CRM refused the connection");
    context.sleep_for(100ms);
  };
  weir::Pipeline pipeline{"crm-sync"};
  pipeline.source<int>("customers", count_forever)
      .sink("push", push,
            {.retry = {.attempts = 10, .delay = 10ms}, .breaker = {.failures = 3, .open_for = 1h}});
  return pipeline;
}

weir::Pipeline backup() {
  std::ofstream{"backup.yaml"} << R"(
tasks:
  dump: {run: seq 100000}
  compress: {run: gzip > /dev/null, from: dump}
  upload:
    needs: compress
    retry: {attempts: 2, delay: 50ms}
    run: |
      test -e archive && exit
      printf '%s\n' 'sending shop.sql.gz (212 MB)' 'archive: no space left on device' >&2; exit 28
  prune: {run: 'true', needs: upload}
  unlock: {run: 'true', finally: true}
)";
  return weir::load_pipeline("backup.yaml", {.on_error_line = [](const weir::TaskId&, std::string_view) {}});
}

/// Its last step fails once, so a restart completes it.
weir::Job settlement() {
  weir::Job job{"settlement"};
  const auto loads = job.split("loads").next("verdict");
  for (const std::string table : {"orders", "refunds"})
    loads.flow("load-" + table).step(table).batchlet("work");
  job.decision("verdict", "compare").next_on("EVEN", "transfer").next_on("*", "reconcile");
  job.step("reconcile").batchlet("work").stop_on("*");
  job.step("transfer").batchlet("transfer");
  job.batchlet("work", [](weir::StepContext&) { std::this_thread::sleep_for(40ms); });
  job.batchlet("transfer",
               [](weir::StepContext&) { fail_at_first(1, "the bank's certificate has expired"); });
  job.decider("compare", [](weir::JobContext&, std::span<const weir::StepExecution>) { return "EVEN"; });
  return job;
}

void serve_customer(const weir::Client& shop, int number) {
  const std::string customer = "customer-" + std::to_string(number % 40);
  shop.flow("checkout", "order-" + std::to_string(number))
      .start(weir::Codec<int>::encode(1500 + number % 900));
  shop.enqueue(mail, customer + "@example.com");
  shop.append(payments, customer, R"({"cents": )" + std::to_string(1500 + number % 900) + '}').get();
}

void open_shop(weir::Runtime& shop) {
  shop.host(checkout());
  shop.host(subscription("renew-v2"));
  shop.host(thumbnails());
  shop.host(crm_sync());
  shop.host(backup());
  shop.host(settlement());
  shop.schedule({.name = "nightly-backup", .cron = "30 2 * * *", .time_zone = "Europe/Berlin"}, backup());
  shop.schedule({.name = "probe", .every = 1min}, checkout(), 100);

  const auto send = [](const std::string& address) {
    if (address.starts_with("full")) fail_at_first(2, "552 the mailbox of " + address + " is full");
  };
  shop.consume(mail, send, {.concurrency = 4, .retry = {.attempts = 2, .delay = 10ms}});
  const auto book = [](weir::EventContext& context, const std::string& /*payment*/) {
    if (context.key() == "customer-7") fail_at_first(1, "the account of customer-7 is frozen");
  };
  shop.process("ledger", payments, book, {.segments = 4, .on_error = weir::OnError::dead_letter});
  const auto screen = [](weir::EventContext& context, const std::string& /*payment*/) {
    if (context.key() == "customer-13") throw std::runtime_error{"the risk model has no country \"XK\""};
  };
  shop.process("fraud-check", payments, screen, {.segments = 4});
}

/// Returns once each of these has gone wrong.
void have_a_bad_night(const weir::Client& shop) {
  for (int order = 1000; order < 1060; ++order) serve_customer(shop, order);
  shop.flow(checkout(), "order-998").start(125'000).get();
  shop.flow(checkout(), "order-999").start(4999).get();
  shop.flow("subscription", "customer-21").fire_timer().get();
  shop.enqueue(mail, "full-inbox@example.com").get();
  shop.enqueue(mail, "full-quota@example.org").get();
  shop.queue("webhooks").pause().get();
  for (const std::string event : {"created", "paid", "shipped"})
    shop.enqueue(weir::Queue<std::string>{"webhooks"}, R"({"event": "order.)" + event + R"("})").get();
  shop.start("thumbnails", "catalogue", {{"size", "320"}}).get();
  shop.start("crm-sync", "crm-tuesday").get();
  shop.start("backup", "backup-tuesday").get();
  shop.start("settlement", "settle-tuesday", {{"day", "tuesday"}}).get();

  shop.flow(checkout(), "order-999").outcome().get();
  shop.result("backup-tuesday").get();
  shop.result("settle-tuesday").get();
  shop.queue("mail").drained().get();
  shop.processor("ledger").caught_up().get();
}

/// What an earlier release left behind.
void start_a_subscription() {
  weir::Runtime earlier{{.store = store}};
  earlier.host(subscription("renew"));
  const auto run = earlier.flow(subscription("renew"), "customer-21");
  run.start(900).get();
  for (auto status = run.status().get();
       status.executions.empty() || status.executions[0].stage != "waiting";) {
    std::this_thread::sleep_for(10ms);
    status = run.status().get();
  }
}

}  // namespace

int main(int count, char** words) {
  for (const std::string suffix : {"", "-wal", "-shm"}) std::filesystem::remove(store + suffix);
  start_a_subscription();
  weir::Runtime shop{{.store = store, .log = [](weir::LogLevel, std::string_view) {}}};
  open_shop(shop);
  have_a_bad_night(shop);
  if (count < 2) {
    const bool failed = shop.flow(checkout(), "order-999").status().get().state == weir::FlowState::failed;
    return failed && shop.queue("mail").stats().get().dead == 2 ? 0 : 1;
  }

  const int port = std::stoi(words[1]);
  const weir::Server server{shop, {.port = port, .prefix = "/weir", .patience = 20s}};
  std::cout << server.url() << '\n' << std::flush;

  const auto closing =
      std::async(std::launch::async, [] { std::cin.ignore(std::numeric_limits<std::streamsize>::max()); });
  for (int order = 1060; closing.wait_for(50ms * (1 + order % 23)) == std::future_status::timeout; ++order)
    serve_customer(shop, order);
}
