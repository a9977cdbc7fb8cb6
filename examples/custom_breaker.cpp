// Two circuit breakers with saved state: a policy that guards the calls of one task, and a controller that
// guards a whole run.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

namespace {

/// Opens on every failure, for twice as long as the last time, until a call succeeds.
class DoublingBreaker : public weir::CallPolicy {
 public:
  weir::Admission before(weir::Time now) override {
    return now < open_until_ ? weir::Admission::wait_until(open_until_) : weir::Admission::go();
  }

  weir::Verdict after(const weir::CallResult& result) override {
    if (result.cancelled) return weir::Verdict::done();
    open_for_ = result.failure ? std::clamp(2 * open_for_, 10ms, 60'000ms) : 0ms;
    open_until_ = result.ended + open_for_;
    return weir::Verdict::done();
  }

  std::string save() const override {
    if (open_for_ == 0ms) return {};
    return Numbers::encode({open_for_.count(), open_until_.time_since_epoch().count()});
  }

  void restore(std::string_view saved) override {
    const std::vector<std::int64_t> numbers = Numbers::decode(saved);
    open_for_ = std::chrono::milliseconds{numbers.at(0)};
    open_until_ = weir::Time{weir::Time::duration{numbers.at(1)}};
  }

 private:
  using Numbers = weir::Codec<std::vector<std::int64_t>>;

  std::chrono::milliseconds open_for_ = 0ms;
  weir::Time open_until_ = {};
};

/// Gives up on the run when three tasks in a row have failed, whichever they are.
class RunBreaker : public weir::WrappingController {
  weir::PipelineActions on_task_completed(const weir::PipelineView& view, const weir::TaskId& task) override {
    in_a_row_ = 0;
    return WrappingController::on_task_completed(view, task);
  }

  weir::PipelineActions on_task_failed(const weir::PipelineView& view, const weir::TaskId& task,
                                       const weir::Failure& error) override {
    if (++in_a_row_ == 3) return {weir::Fail{{"three tasks failed in a row"}, view.failures()}};
    return WrappingController::on_task_failed(view, task, error);
  }

  std::string save_own() const override { return weir::Codec<int>::encode(in_a_row_); }
  void restore_own(std::string_view saved) override { in_a_row_ = weir::Codec<int>::decode(saved); }

  int in_a_row_ = 0;
};

/// The mail server refuses its first three calls. The breaker spaces out the retries, which have no delay.
bool send_mail(weir::Runtime& runtime) {
  int calls = 0;
  const auto send = [&calls](const std::string& /*address*/) {
    if (++calls <= 3) throw std::runtime_error{"connection refused"};
  };
  const auto list = [](weir::Sink<std::string>& out) {
    for (const char* address : {"a@example.com", "b@example.com"}) out.put(address);
  };

  weir::Pipeline mail{"mail"};
  const auto breaker = [] { return std::make_unique<DoublingBreaker>(); };
  mail.source<std::string>("list", list)
      .sink("send", send, {.retry = {.attempts = 5, .delay = 0s}, .policy = breaker});

  const bool completed = runtime.run(mail).result().get().completed();
  std::cout << "2 mails took " << calls << " calls\n";
  return completed && calls == 5;
}

/// The release is broken on every host. The breaker spares the last seven.
bool roll_out(weir::Runtime& runtime) {
  int tried = 0;
  weir::Pipeline deploy{"deploy", {.parallel = 1, .keep_going = true}};
  for (int host = 0; host < 10; ++host) {
    deploy.task("host-" + std::to_string(host), [&tried] {
      ++tried;
      throw std::runtime_error{"the health check failed"};
    });
  }
  deploy.controller([] { return std::make_unique<RunBreaker>(); });

  const weir::Outcome outcome = runtime.run(deploy).result().get();
  for (const weir::Failure& failure : outcome.failures) std::cout << to_string(failure) << '\n';
  return outcome.state == weir::State::failed && tried == 3;
}

}  // namespace

int main() {
  weir::Runtime runtime{{.store = ":memory:"}};
  return send_mail(runtime) && roll_out(runtime) ? 0 : 1;
}
