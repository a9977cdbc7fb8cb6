#include <cmath>
#include <deque>
#include <limits>
#include <random>

#include <boost/test/unit_test.hpp>

#include <weir/limits.hpp>
#include <weir/task_options.hpp>

using namespace std::chrono_literals;
using namespace weir;

namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
const Failure boom{"boom"};
const Failure harmless = Failure::from(std::make_exception_ptr(NotFound{"harmless"}));

/// The seconds before the retry of a failed attempt, or -1 for none.
double retry_wait(const Retry& retry, int attempt, const Failure& failure = boom) {
  return make_retry(retry)->after({.attempt = attempt, .failure = failure}).retry.value_or(-1s).count();
}

/// Makes calls through a policy, on a clock of its own.
struct Caller {
  explicit Caller(const Breaker& breaker) : policy{make_breaker(breaker)} {}
  explicit Caller(std::unique_ptr<CallPolicy> own) : policy{std::move(own)} {}

  CallResult begin() {
    const Admission admission = policy->before(now);
    BOOST_TEST_REQUIRE(!admission.wait.has_value());
    return {.ticket = admission.ticket, .started = now};
  }

  /// '.' succeeds, 'F' fails, 'i' fails harmlessly, 'c' is cancelled, and 's' succeeds after two seconds.
  Verdict end(CallResult call, char how) {
    if (how == 's') now += 2s;
    call.ended = now;
    call.cancelled = how == 'c';
    if (how == 'F') call.failure = boom;
    if (how == 'i') call.failure = harmless;
    return policy->after(call);
  }

  Caller& calls(std::string_view endings) {
    for (const char how : endings) end(begin(), how);
    return *this;
  }

  /// The seconds until a call is worth asking for again. An admission is handed back.
  double wait() {
    const Admission admission = policy->before(now);
    if (!admission.wait) {
      end({.ticket = admission.ticket}, 'c');
      return 0;
    }
    return (*admission.wait == never ? forever : Duration{*admission.wait - now}).count();
  }

  std::unique_ptr<CallPolicy> policy;
  Time now{1000h};
};

void check_refused(const auto& options, const std::string& field) {
  BOOST_CHECK_EXCEPTION(options.validate(), InvalidArgument, [&](const Error& error) {
    return std::string_view{error.what()}.starts_with(field + " ");
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(call_policy)

BOOST_AUTO_TEST_CASE(attempts_include_the_first_and_default_to_the_kinds) {
  BOOST_TEST(retry_wait({}, 2) > 0);
  BOOST_TEST(retry_wait({}, 3) == -1);
  BOOST_TEST(retry_wait({.attempts = 1}, 1) == -1);
  BOOST_TEST(make_retry({}, 5)->after({.attempt = 4, .failure = boom}).retry.has_value());
  BOOST_TEST(!make_retry({.attempts = 2}, 5)->after({.attempt = 2, .failure = boom}).retry.has_value());
}

BOOST_AUTO_TEST_CASE(the_wait_grows_to_its_cap_and_then_gains_jitter) {
  const Retry retry{
      .attempts = unlimited, .backoff = 3, .max_delay = 10s, .jitter = 0.5, .random = [] { return 0.5; }};
  BOOST_TEST(retry_wait(retry, 1) == 1.25);
  BOOST_TEST(retry_wait(retry, 3) == 11.25);
  BOOST_TEST(retry_wait(retry, 4) == 12.5);
  BOOST_TEST(retry_wait(retry, unlimited) == 12.5);
}

BOOST_AUTO_TEST_CASE(the_wait_saturates) {
  BOOST_TEST(retry_wait({.attempts = unlimited, .delay = 0s}, 100'000) == 0);
  BOOST_TEST(std::isinf(retry_wait({.attempts = unlimited, .max_delay = forever}, 100'000)));
}

BOOST_AUTO_TEST_CASE(the_default_jitter_varies_within_its_bounds) {
  std::vector<double> waits(200);
  std::ranges::generate(waits, [] { return retry_wait({}, 2); });
  const auto [least, most] = std::ranges::minmax(waits);
  BOOST_TEST((2 <= least && least < most && most <= 2.4));
}

BOOST_AUTO_TEST_CASE(the_ignore_list_overrides_the_predicate) {
  BOOST_TEST(retry_wait({.retry_if = errors_of_type<Error>()}, 1, harmless) > 0);
  BOOST_TEST(retry_wait({.retry_if = errors_of_type<Error>()}, 1, boom) == -1);
  BOOST_TEST(retry_wait({.retry_if = errors_of_type<Error>(), .ignore = {errors_of_type<NotFound>()}}, 1,
                        harmless) == -1);
}

BOOST_AUTO_TEST_CASE(successes_cancels_and_permanent_errors_are_never_retried) {
  BOOST_TEST(!make_retry({})->after({}).retry.has_value());
  BOOST_TEST(!make_retry({})->after({.failure = boom, .cancelled = true}).retry.has_value());
  BOOST_TEST(retry_wait({}, 1, {.kind = FailureKind::cancelled}) == -1);
  BOOST_TEST(retry_wait({}, 1, Failure::from(std::make_exception_ptr(PermanentError{"no"}))) == -1);
}

BOOST_AUTO_TEST_CASE(values_out_of_range_are_refused_by_name) {
  check_refused(Retry{.attempts = 0}, "retry.attempts");
  check_refused(Retry{.ignore = {nullptr}}, "retry.ignore");
  check_refused(Breaker{.failures = 0}, "breaker.failures");
  check_refused(Breaker{.trials = 0}, "breaker.trials");
  check_refused(Breaker{.ignore = {nullptr}}, "breaker.ignore");
  check_refused(Breaker{.window = {{.calls = -1}}}, "breaker.window.calls");
  check_refused(Breaker{.window = {{.minimum_calls = 0}}}, "breaker.window.minimum_calls");
  for (const double bad : {-0.5, not_a_number}) {
    check_refused(Retry{.delay = Duration{bad}}, "retry.delay");
    check_refused(Retry{.backoff = 1 + bad}, "retry.backoff");
    check_refused(Retry{.max_delay = Duration{bad}}, "retry.max_delay");
    check_refused(Retry{.jitter = bad}, "retry.jitter");
    check_refused(Breaker{.open_for = Duration{bad}}, "breaker.open_for");
    check_refused(Breaker{.window = {{.period = Duration{bad}}}}, "breaker.window.period");
    check_refused(Breaker{.window = {{.failure_rate = bad}}}, "breaker.window.failure_rate");
    check_refused(Breaker{.window = {{.slow_rate = 1 - bad}}}, "breaker.window.slow_rate");
    check_refused(Breaker{.window = {{.slow_after = Duration{bad}}}}, "breaker.window.slow_after");
  }
  constexpr int most = limits::breaker_window.most;
  BOOST_CHECK_NO_THROW(make_breaker({.window = {{.calls = most}}}));
  BOOST_CHECK_THROW(make_breaker({.window = {{.calls = most + 1}}}), LimitExceeded);
}

BOOST_AUTO_TEST_CASE(a_breaker_opens_after_failures_in_a_row) {
  Caller caller{Breaker{}};
  BOOST_TEST(caller.calls("FFFF.FFFF").wait() == 0);
  BOOST_TEST(caller.calls("F").wait() == 30);
}

BOOST_AUTO_TEST_CASE(a_half_open_breaker_admits_its_trials_and_closes_if_all_succeed) {
  Caller caller{{.failures = 2, .trials = 2}};
  caller.calls("FF").now += 30s;
  const CallResult first = caller.begin();
  const CallResult second = caller.begin();
  caller.end(first, '.');
  BOOST_TEST(std::isinf(caller.wait()));
  caller.end(second, '.');
  BOOST_TEST(caller.calls("F").wait() == 0);
}

BOOST_AUTO_TEST_CASE(a_failed_trial_opens_it_again) {
  Caller caller{{.failures = 2, .trials = 2}};
  caller.calls("FF").now += 45s;
  BOOST_TEST(caller.calls(".F").wait() == 30);
}

BOOST_AUTO_TEST_CASE(ignored_and_cancelled_calls_count_neither_way_and_free_their_trial) {
  Caller caller{{.failures = 2, .ignore = {errors_of_type<NotFound>()}}};
  BOOST_TEST(caller.calls("Fiicc").wait() == 0);
  BOOST_TEST(caller.calls("F").wait() == 30);
  caller.now += 30s;
  BOOST_TEST(caller.calls("icF").wait() == 30);
}

BOOST_AUTO_TEST_CASE(a_trial_whose_predicate_throws_frees_its_place) {
  const auto faulty = [](const Failure& failure) {
    return failure.is<NotFound>() ? throw Error{"the predicate fails"} : false;
  };
  Caller caller{{.failures = 1, .ignore = {faulty}}};
  caller.calls("F").now += 30s;
  BOOST_CHECK_THROW(caller.calls("i"), Error);
  BOOST_TEST(caller.calls(".").wait() == 0);
}

BOOST_AUTO_TEST_CASE(a_result_from_before_a_change_of_state_is_discarded) {
  Caller caller{{.failures = 1}};
  const CallResult old_success = caller.begin();
  const CallResult old_failure = caller.begin();
  caller.calls("F").now += 30s;
  const CallResult trial = caller.begin();
  caller.end(old_success, '.');
  BOOST_TEST(std::isinf(caller.wait()));
  caller.end(trial, '.');
  caller.end(old_failure, 'F');
  BOOST_TEST(caller.wait() == 0);
}

BOOST_AUTO_TEST_CASE(a_window_of_calls_agrees_with_a_plain_count) {
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    const std::size_t size = 1 + random() % 12;
    const std::size_t minimum = 1 + random() % 12;
    Caller caller{
        {.window = {{.calls = static_cast<int>(size), .minimum_calls = static_cast<int>(minimum)}}}};
    std::deque<char> recent;
    for (int call = 0; call < 50; ++call) {
      recent.push_back(random() % 3 == 0 ? 'F' : '.');
      caller.end(caller.begin(), recent.back());
      if (recent.size() > size) recent.pop_front();
      const bool opens = recent.size() >= std::min(minimum, size) &&
                         2 * std::ranges::count(recent, 'F') >= std::ssize(recent);
      BOOST_TEST_REQUIRE((caller.wait() > 0) == opens, "round " << round << ", call " << call);
      if (!opens) continue;
      caller.now += 30s;
      caller.calls(".");
      recent.clear();
    }
  }
}

BOOST_AUTO_TEST_CASE(a_window_of_time_forgets_old_calls) {
  Caller caller{{.window = {{.period = 10s, .minimum_calls = 4}}}};
  caller.calls("FFF").now += 10s;
  caller.calls("F..").now += 9s;
  BOOST_TEST(caller.wait() == 0);
  BOOST_TEST(caller.calls("F").wait() == 30);
}

BOOST_AUTO_TEST_CASE(slow_calls_open_it_too) {
  Caller caller{{.window = {{.calls = 4, .slow_rate = 0.75, .slow_after = 1s}}}};
  BOOST_TEST(caller.calls("s..ss").wait() == 0);
  BOOST_TEST(caller.calls("s").wait() == 30);
}

BOOST_AUTO_TEST_CASE(a_breaker_that_is_forced_open_stays_so_until_it_is_reset) {
  Caller caller{{.failures = 1}};
  const CallResult running = caller.begin();
  caller.policy->on_command(BreakerCommand::force_open, caller.now);
  caller.end(running, 'F');
  caller.now += 1000h;
  BOOST_TEST(std::isinf(caller.wait()));
  caller.policy->on_command(BreakerCommand::reset, caller.now);
  BOOST_TEST(caller.wait() == 0);
  BOOST_TEST(caller.policy->save() == "");
}

BOOST_AUTO_TEST_CASE(a_policy_that_is_restored_between_calls_behaves_the_same) {
  const TaskOptions options{.retry = {}, .breaker = {.failures = 3, .open_for = 5s}};
  Caller steady{make_policy(options)};
  Caller crashing{make_policy(options)};
  std::mt19937 random{2};
  for (int step = 0; step < 2000; ++step) {
    const std::string saved = crashing.policy->save();
    BOOST_TEST_REQUIRE(saved == steady.policy->save());
    crashing.policy = make_policy(options);
    if (!saved.empty()) crashing.policy->restore(saved);
    const std::string_view how = std::string_view{"FFF.cs"}.substr(random() % 6, 1);
    const auto command = random() % 4 == 0 ? BreakerCommand::force_open : BreakerCommand::reset;
    BOOST_TEST_REQUIRE(steady.wait() == crashing.wait());
    for (Caller* caller : {&steady, &crashing}) {
      if (step % 50 == 0) caller->policy->on_command(command, caller->now);
      if (caller->wait() == 0) caller->calls(how);
      caller->now += 1s;
    }
  }
}

BOOST_AUTO_TEST_CASE(bytes_that_were_never_saved_are_refused) {
  BOOST_CHECK_THROW(make_breaker({})->restore("\xff"), DecodeError);
  BOOST_CHECK_THROW(make_policy({.retry = {}, .breaker = {}})->restore("\xff"), DecodeError);
}

BOOST_AUTO_TEST_CASE(combined_policies_retry_after_the_longer_delay) {
  Caller caller{combine(make_retry({.attempts = 2, .delay = 5s, .jitter = 0}), make_retry({.jitter = 0}))};
  CallResult call = caller.begin();
  BOOST_TEST((caller.end(call, 'F').retry == 5s));
  call = caller.begin();
  call.attempt = 2;
  BOOST_TEST((caller.end(call, 'F').retry == 2s));
}

BOOST_AUTO_TEST_CASE(an_admission_is_handed_back_when_the_other_policy_says_wait) {
  Caller caller{combine(make_breaker({.failures = 1, .open_for = 10s}),
                        make_breaker({.failures = 1, .open_for = 20s}))};
  caller.calls("F").now += 10s;
  BOOST_TEST(caller.wait() == 10);
  caller.now += 10s;
  BOOST_TEST(caller.wait() == 0);
}

BOOST_AUTO_TEST_CASE(combined_policies_keep_the_tickets_of_overlapping_calls_apart) {
  Caller caller{make_policy({.retry = {}, .breaker = {.failures = 1}})};
  const CallResult old = caller.begin();
  caller.calls("F").now += 30s;
  const CallResult trial = caller.begin();
  BOOST_TEST(caller.end(old, 'F').retry.has_value());
  BOOST_TEST(caller.end({}, 'F').retry.has_value());
  caller.end(trial, '.');
  BOOST_TEST(caller.wait() == 0);
}

BOOST_AUTO_TEST_CASE(a_task_has_a_policy_only_if_its_options_ask_for_one) {
  BOOST_TEST((!has_policy({}) && !make_policy({})));
  for (const TaskOptions& options :
       {TaskOptions{.retry = {}}, {.breaker = {}}, {.policy = [] { return make_retry({}); }}}) {
    BOOST_TEST((has_policy(options) && make_policy(options)));
  }
}

BOOST_AUTO_TEST_SUITE_END()
