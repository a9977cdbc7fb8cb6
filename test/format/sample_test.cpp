// Each folder beside this file is a store that a process left with open work of every kind. The two disabled
// cases made it, through make-sample. The names and values below are in the samples, so they cannot change.

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>

#include <boost/test/unit_test.hpp>

#include <weir/job.hpp>
#include <weir/job_instance.hpp>
#include <weir/processor.hpp>
#include <weir/queue_handle.hpp>
#include <weir/weir.hpp>

#include "test/support/eventually.hpp"
#include "test/support/redis_server.hpp"

namespace {

using namespace std::chrono_literals;
using weir::test::eventually;
using Lines = std::multiset<std::string>;

constexpr weir::Duration patience = 60s;

const weir::Flow<int, int> order{"order"};
const weir::Attribute<int> price{"price", {.indexed = true}};
const weir::Channel<int> payments{"payments"};
const weir::Queue<std::string> mail{"mail"};
const weir::Log<int> deposits{"deposits"};
const weir::AttributeMap<int> balances{"balances"};

/// Counts to 10 from its checkpoint.
class Numbers final : public weir::ItemReader<int> {
 public:
  void open(weir::StepContext& /*context*/, const std::optional<std::string>& checkpoint) override {
    last_ = std::stoi(checkpoint.value_or("0"));
  }
  std::optional<int> read(weir::StepContext& /*context*/) override {
    return last_ < 10 ? std::optional{++last_} : std::nullopt;
  }
  std::optional<std::string> checkpoint(weir::StepContext& /*context*/) override {
    return std::to_string(last_);
  }

 private:
  int last_ = 0;
};

/// The same handlers make the sample, where some never return, and finish it.
class Work {
 public:
  explicit Work(bool hangs) : hangs_{hangs} {}

  void host(weir::Runtime& runtime) {
    runtime.host(report());
    runtime.host(orders());
    runtime.host(import());
    runtime.consume(mail, [this](const std::string& letter) { read(letter); }, {.concurrency = 2});
    const auto book = [this](weir::EventContext& context, int amount) {
      if (hangs_ && amount < 0) throw weir::Error{"withdrawals are not booked yet"};
      context.set(balances, context.key(), context.get(balances, context.key()).value_or(0) + amount);
    };
    runtime.process("balances", deposits, book, {.segments = 2, .on_error = weir::OnError::dead_letter});
  }

  Lines done() const {
    const std::lock_guard lock{mutex_};
    return done_;
  }
  int hanging() const { return hanging_; }

 private:
  void note(std::string line) {
    const std::lock_guard lock{mutex_};
    done_.insert(std::move(line));
  }

  void hang_if(bool condition) {
    if (!hangs_ || !condition) return;
    ++hanging_;
    std::this_thread::sleep_for(1h);
  }

  weir::Pipeline report() {
    const auto list = [this](weir::TaskContext& context, weir::ResumableSink<int, int>& out) {
      const int first = out.resume_from().value_or(0) + 1;
      note(context.run_id() + " lists from " + std::to_string(first));
      for (int number = first; number <= 10; ++number) {
        hang_if(number == 7);
        out.put(number);
        if (number == 5) out.checkpoint(number);
      }
    };
    weir::Pipeline pipeline{"report"};
    const auto fetch = pipeline.task("fetch", [this](weir::TaskContext& context) {
      note(context.run_id() + " fetches " + context.param("day"));
    });
    const auto numbers = pipeline.resumable_source<int, int>("list", list);
    numbers.needs(fetch);
    numbers.sink("drop", [](int /*number*/) {}, {.stateless = true});
    return pipeline;
  }

  /// A run's id says what its second step waits for, or that it is cut off.
  weir::Flow<int, int> orders() {
    weir::Flow<int, int> flow{order.name()};
    const auto open = flow.start_step("open");
    const auto close = flow.step("close");
    open.execute([=, this](weir::Context& context, int amount) {
      note(context.flow_id() + " opens");
      context.set(price, amount);
      return go_to(close);
    });
    const auto wait = [](weir::Context& context) {
      if (context.flow_id() == "parent") return sub_flow(order, 3, {.id = "child"});
      if (context.flow_id() == "cut-off") return weir::Wait{};
      return context.flow_id() == "child" ? weir::timer(24h) : payments.exactly(2);
    };
    close.wait_for(wait).execute([this](weir::Context& context) {
      int total = *context.get(price) + context.last_heartbeat<int>().value_or(0);
      if (hangs_) context.checkpoint(100);
      hang_if(true);
      if (context.flow_id() == "parent") total += context.sub_flow_result(order);
      for (const int payment : context.received(payments)) total += payment;
      return weir::complete(total);
    });
    return flow;
  }

  weir::Job import() {
    weir::Job job{"import"};
    job.step("prepare").batchlet("prepare").next("load");
    job.step("load")
        .chunk({.reader = "numbers", .writer = "save", .item_count = 5})
        .partition({.partitions = 2});
    job.batchlet("prepare", [this](weir::StepContext& context) {
      note("prepares " + context.job().params().at("file"));
    });
    job.artifact<Numbers>("numbers");
    job.writer<int>("save", [this](weir::StepContext& context, std::span<const int> numbers) {
      hang_if(numbers.front() > 5);
      note("saves " + context.job().params().at("file") + " from " + std::to_string(numbers.front()));
    });
    return job;
  }

  void read(const std::string& letter) {
    if (hangs_ && letter == "dead") throw weir::PermanentError{"it is illegible"};
    hang_if(letter == "in flight");
    note("reads " + letter);
  }

  const bool hangs_;
  std::atomic<int> hanging_ = 0;
  mutable std::mutex mutex_;
  Lines done_;
};

std::string store_to_make() {
  const char* const store = std::getenv("WEIR_SAMPLE_STORE");
  BOOST_REQUIRE(store != nullptr);
  return store;
}

std::filesystem::path sample_file(const char* name) {
  return std::filesystem::path{WEIR_SOURCE_DIR} / "test/format/1" / name;
}

void finish_work_in(const std::string& store) {
  Work work{false};
  weir::Runtime runtime{{.store = store}};
  const weir::QueueStats left = runtime.queue(mail.name()).stats().get();
  BOOST_TEST(left.depth() == 4U);
  BOOST_TEST(left.dead == 1U);
  BOOST_TEST((runtime.status("report-1").get().state == weir::State::running));
  BOOST_TEST(runtime.list_flows({.type = order.name(), .attribute = {{"price", weir::Codec<int>::encode(1)}}})
                 .get()
                 .runs.at(0)
                 .id == "unpaid");
  work.host(runtime);

  for (const char* run : {"report-1", "report-2", "import-1", "import-2"})
    BOOST_TEST(runtime.result(run).get(patience).completed(), run);

  for (const char* id : {"unpaid", "unopened"}) runtime.flow(order, id).publish(payments, 20).get();
  const std::map<std::string, int> totals{{"unpaid", 31}, {"parent", 5}, {"cut-off", 104}, {"unopened", 35}};
  for (const auto& [id, total] : totals)
    BOOST_TEST(runtime.flow(order, id).result().get(patience) == total, id);

  BOOST_TEST(runtime.queue(mail.name()).redrive_all().get() == 1U);
  runtime.queue(mail.name()).drained().get(patience);

  const weir::AnyProcessor processor = runtime.processor("balances");
  processor.caught_up().get(patience);
  BOOST_TEST(processor.retry_letters("b").get());
  BOOST_TEST((processor.entries(balances).get() == std::map<std::string, int>{{"a", 11}, {"b", 16}}));

  // Nothing that the sample had completed is here.
  const Lines expected{"report-1 lists from 6", "report-2 fetches tuesday",
                       "report-2 lists from 1", "unopened opens",
                       "saves old from 6",      "saves old from 6",
                       "prepares new",          "saves new from 1",
                       "saves new from 1",      "saves new from 6",
                       "saves new from 6",      "reads in flight",
                       "reads behind it",       "reads delayed",
                       "reads ready",           "reads dead"};
  BOOST_TEST(work.done() == expected, boost::test_tools::per_element());
}

}  // namespace

BOOST_AUTO_TEST_CASE(leave_work_cut_off, *boost::unit_test::disabled()) {
  Work work{true};
  weir::Runtime runtime{{.store = store_to_make()}};
  work.host(runtime);
  runtime.start("report", "report-1", {{"day", "monday"}}).get();
  runtime.start("import", "import-1", {{"file", "old"}}).get();
  runtime.flow(order, "unpaid").start(1).get();
  runtime.flow(order, "unpaid").publish(payments, 10).get();
  runtime.flow(order, "parent").start(2).get();
  runtime.flow(order, "cut-off").start(4).get();
  runtime.enqueue(mail, "dead").get();
  runtime.enqueue(mail, "in flight", {.group = "thread"}).get();
  runtime.enqueue(mail, "behind it", {.group = "thread"}).get();
  runtime.enqueue(mail, "delayed", {.delay = 24h, .deduplicate = "once"}).get();
  for (const auto& [key, amount] : {std::pair{"a", 1}, {"b", 20}, {"b", -4}})
    runtime.append(deposits, key, amount).get();
  runtime.processor("balances").caught_up().get(patience);
  // A source, a step, two partitions and a message's handler.
  BOOST_REQUIRE(eventually([&] { return work.hanging() == 5; }));
  std::this_thread::sleep_for(2s);
  std::_Exit(0);
}

BOOST_AUTO_TEST_CASE(leave_work_submitted, *boost::unit_test::disabled()) {
  const weir::Client client{{.store = store_to_make()}};
  client.start("report", "report-2", {{"day", "tuesday"}}).get();
  client.job("import-2").start("import", {{"file", "new"}}).get();
  client.flow(order, "unopened").start(5).get();
  client.flow(order, "unopened").publish(payments, 10).get();
  client.enqueue(mail, "ready").get();
  client.append(deposits, "a", 10).get();
}

BOOST_AUTO_TEST_SUITE(sample)

BOOST_AUTO_TEST_CASE(the_open_work_in_a_sqlite_file_of_format_1_is_finished) {
  const weir::test::TempDir folder;
  std::filesystem::copy(sample_file("store.sqlite"), folder / "weir.db");
  finish_work_in(folder / "weir.db");
}

/// It is restored as the manual says.
BOOST_AUTO_TEST_CASE(the_open_work_in_a_redis_dump_of_format_1_is_finished) {
  const weir::test::TempDir folder;
  std::filesystem::copy(sample_file("dump.rdb"), folder / "dump.rdb");
  const weir::test::RedisServer redis{{"--dir", folder.path(), "--appendonly", "no"}};
  redis.command({"CONFIG", "SET", "appendonly", "yes"});
  BOOST_REQUIRE(redis.comes_to_say({"INFO", "persistence"}, "aof_rewrite_in_progress:0"));
  finish_work_in(redis.url());
}

BOOST_AUTO_TEST_SUITE_END()
