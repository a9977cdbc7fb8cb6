#include <fmt/core.h>

#include <weir/job.hpp>

#include "sim/workload/workload.hpp"

namespace chaos {
namespace {

using namespace std::chrono_literals;

struct Diarist {
  void operator()(std::string_view kind, int number, std::string_view name = "-") const {
    // Long enough that a fault often finds a handler at work.
    std::this_thread::sleep_for(10ms);
    add(fmt::format("{} {} {}\n", kind, number, name));
  }

  std::function<void(const std::string&)> add;
};

void count_change(const weir::Context& context, const std::string& what) {
  context.set(changes[what], context.get(changes[what]).value_or(0) + 1);
}

weir::Flow<int, int> order_type(const Diarist& write) {
  weir::Flow<int, int> flow{order.name()};
  const auto open = flow.start_step("open");
  const auto close = flow.step<int>("close");
  open.execute([=](weir::Context& context, int number) {
    write("flow", number);
    count_change(context, "first step");
    context.enqueue(mail, -number);
    context.append(events, std::to_string(-number), -number);
    return go_to(close, number);
  });
  close.wait_for([](weir::Context& /*context*/) { return all_of(payments.one(), weir::timer(20ms)); })
      .execute([](weir::Context& context, int number) {
        count_change(context, "last step");
        return weir::complete(number + context.received(payments).at(0));
      });
  flow.rpc(discount, [](weir::Context& context, int /*percent*/) {
    count_change(context, "call");
    return *context.get(changes["call"]);
  });
  return flow;
}

weir::Pipeline report_pipeline(const Diarist& write) {
  weir::Pipeline pipeline{"pipeline"};
  const auto summed = pipeline
                          .source<int>("list",
                                       [](weir::Sink<int>& out) {
                                         for (int item = 0; item < 20; ++item) out.put(item);
                                       })
                          .sink("sum", [](int /*item*/) { std::this_thread::sleep_for(1ms); });
  const auto report = [write](weir::TaskContext& context) {
    write("pipeline", std::stoi(context.param("number")));
  };
  // A region beside the first, which may run on another node.
  const auto aside = pipeline.task("aside", [] { std::this_thread::sleep_for(10ms); });
  pipeline.task("report", report).needs(summed).needs(aside);
  return pipeline;
}

class Counter final : public weir::ItemReader<int> {
 public:
  void open(weir::StepContext& /*context*/, const std::optional<std::string>& checkpoint) override {
    next_ = std::stoi(checkpoint.value_or("0"));
  }
  std::optional<int> read(weir::StepContext& /*context*/) override {
    return next_ < items_per_job ? std::optional{next_++} : std::nullopt;
  }
  std::optional<std::string> checkpoint(weir::StepContext& /*context*/) override {
    return std::to_string(next_);
  }

 private:
  int next_ = 0;
};

/// Its step's persistent data lists the items, and commits with the reader's checkpoint.
weir::Job import_job(const Diarist& write) {
  weir::Job job{"job"};
  const weir::jsl::Chunk chunk{.reader = "count", .writer = "list", .item_count = 10};
  job.step("import").chunk(chunk).next("spread");
  job.step("spread").chunk(chunk).partition({.partitions = partitions_per_job});
  job.artifact<Counter>("count");
  job.writer<int>("list", [write](weir::StepContext& context, std::span<const int> items) {
    write("job", std::stoi(context.job().params().at("number")));
    std::string listed = context.persistent_data().value_or("");
    for (const int item : items) listed += std::to_string(item) + ' ';
    context.set_persistent_data(listed);
  });
  return job;
}

}  // namespace

void host_everything(weir::Runtime& node, const std::function<void(const std::string&)>& add_to_diary) {
  const Diarist write{add_to_diary};
  node.host(order_type(write));
  node.host(report_pipeline(write));
  node.host(import_job(write));
  const auto tally = [write](weir::EventContext& context, int number) {
    write("event", number);
    context.set(changes, std::to_string(number),
                context.get(changes, std::to_string(number)).value_or(0) + 1);
  };
  node.process("tally", events, tally, {.segments = 6});
  node.consume(mail,
               [write](weir::MessageContext& context, int number) { write("message", number, context.id()); },
               {.concurrency = 4, .retry = {.attempts = 1000, .delay = 10ms}, .visibility = lease});
}

}  // namespace chaos
