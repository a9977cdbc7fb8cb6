// Questions to the host's actors.

#include <algorithm>
#include <mutex>
#include <optional>

#include <fmt/core.h>

#include <weir/caf.hpp>
#include <weir/limits.hpp>

#include "actors/pipeline/controller_actor.hpp"
#include "actors/thread_pool.hpp"
#include "core/require.hpp"

namespace weir {

/// One search for an actor, and the clock of those who wait for it.
struct ActorSearch {
  Future<caf::actor> found;
  std::weak_ptr<Clock> clock = {};
};

/// What the questions of one `ask` share. No call blocks.
class detail::Correspondent {
 public:
  Correspondent(Addressee addressee, Duration limit, bool bytes)
      : timeout{limit}, expects_bytes{bytes}, addressee_{std::make_shared<Addressee>(std::move(addressee))} {}
  Correspondent(const Correspondent&) = delete;
  Correspondent& operator=(const Correspondent&) = delete;
  /// A search that has just ended may still hold its actor, which must not outlive the system.
  ~Correspondent() { threads.stop(std::chrono::milliseconds{100}); }

  /// The latest search, unless that has been doubted.
  std::shared_ptr<ActorSearch> search() {
    const std::lock_guard lock{mutex_};
    if (search_) return search_;
    const Promise<caf::actor> found;
    threads.run([found, addressee = addressee_] {
      const CafVisit visit;
      found.set_from([&] {
        caf::actor actor = addressee->find();
        if (!actor) throw ActorFailed{"there is no actor to ask"};
        return actor;
      });
    });
    return search_ = std::make_shared<ActorSearch>(ActorSearch{found.future()});
  }

  /// Its thread lasts only while somebody waits.
  std::shared_ptr<Clock> clock_for(ActorSearch& search) {
    const std::lock_guard lock{mutex_};
    std::shared_ptr<Clock> clock = search.clock.lock();
    if (!clock) search.clock = clock = make_system_clock();
    return clock;
  }

  /// Has the next question search again, unless another search has begun since.
  void doubt(const std::weak_ptr<ActorSearch>& failed) {
    const std::lock_guard lock{mutex_};
    if (search_ == failed.lock()) search_.reset();
  }

  const Duration timeout;
  const bool expects_bytes;
  /// For searches, and for users' codecs and continuations, as answers come on CAF's scheduler.
  const ThreadPool threads{limits::callback_threads};

 private:
  const std::shared_ptr<Addressee> addressee_;
  std::mutex mutex_;
  std::shared_ptr<ActorSearch> search_;
};

namespace {

struct Question {
  void fail(const std::exception_ptr& error) const {
    if (const auto to = correspondent.lock()) to->doubt(search);
    answer.set_error(error);
  }
  std::exception_ptr silence() const {
    return std::make_exception_ptr(
        TimedOut{fmt::format("the actor did not answer within {:g} s", timeout.count())});
  }

  std::weak_ptr<detail::Correspondent> correspondent;
  std::weak_ptr<ActorSearch> search;
  Duration timeout;
  bool expects_bytes;
  std::stop_token stop;
  Promise<std::string> answer;
  std::chrono::steady_clock::time_point asked = std::chrono::steady_clock::now();
  std::string bytes = {};
  caf::actor receiver = {};
};

/// Lives for one question, so that its timer and its monitor end with that.
class Asker final : public detail::CafAsker {
 public:
  Asker(caf::actor_config& config, Question question) : CafAsker{config}, question_{std::move(question)} {}

  caf::behavior make_behavior() override {
    on_stop_.emplace(question_.stop,
                     [self = caf::actor{this}] { caf::anon_send_exit(self, caf::exit_reason::kill); });
    // A request to a node that is lost gets no answer of any kind.
    watch(question_.receiver, [this](const caf::error& reason) {
      fail(ActorFailed{fmt::format("the actor has ended ({})", detail::describe(system(), reason))});
    });
    const auto limit = std::chrono::ceil<std::chrono::microseconds>(
        std::clamp<Duration>(question_.timeout - (std::chrono::steady_clock::now() - question_.asked),
                             std::chrono::microseconds{1}, std::chrono::years{10}));
    const auto request = [&] { return ask(question_.receiver, limit, std::move(question_.bytes)); };
    const auto on_error = [this](caf::error& error) { refused(error); };
    if (question_.expects_bytes) {
      request().then([this](std::string& bytes) { succeed(std::move(bytes)); }, on_error);
    } else {
      request().then([this] { succeed({}); }, on_error);
    }
    return {};
  }

  void on_exit() override {
    on_stop_.reset();
    unwatch(std::exchange(question_.receiver, nullptr));
    if (!question_.answer.future().ready()) question_.answer.set_error(std::make_exception_ptr(Stopped{}));
  }

 private:
  void succeed(std::string bytes) {
    question_.answer.set_value(std::move(bytes));
    quit();
  }

  void refused(const caf::error& error) {
    if (error == caf::sec::request_timeout) return fail(question_.silence());
    fail(ActorFailed{fmt::format("the actor failed ({})", detail::describe(system(), error))});
  }

  void fail(const ActorFailed& error) { fail(std::make_exception_ptr(error)); }
  void fail(const std::exception_ptr& error) {
    question_.fail(error);
    quit();
  }

  Question question_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

/// Ends a question that times out, or is stopped, before its actor has been found.
class Impatience {
 public:
  Impatience(std::shared_ptr<Clock> clock, const Question& question)
      : clock_{std::move(clock)},
        timer_{clock_->after(question.timeout, [question] { question.fail(question.silence()); })},
        on_stop_{question.stop,
                 [answer = question.answer] { answer.set_error(std::make_exception_ptr(Stopped{})); }} {}

 private:
  const std::shared_ptr<Clock> clock_;
  const Timer timer_;
  const std::stop_callback<std::function<void()>> on_stop_;
};

void send_question(Question question, const Future<caf::actor>& found) {
  try {
    question.receiver = found.get();
  } catch (...) {
    return question.fail(std::current_exception());
  }
  if (question.answer.future().ready()) return;
  const detail::CafVisit visit;
  caf::actor_system& system = question.receiver->home_system();
  system.spawn<Asker>(std::move(question));
}

}  // namespace

std::shared_ptr<detail::Correspondent> detail::correspond(Addressee addressee, Duration timeout,
                                                          bool expects_bytes) {
  require(timeout > Duration::zero(), "the time that an actor has to answer must be positive");
  return std::make_shared<Correspondent>(std::move(addressee), timeout, expects_bytes);
}

Future<std::string> detail::put_question(const std::shared_ptr<Correspondent>& to, std::string question,
                                         std::stop_token stop) {
  const Promise<std::string> answer{to->threads.executor()};
  const std::shared_ptr<ActorSearch> search = to->search();
  Question asked{to, search, to->timeout, to->expects_bytes, std::move(stop), answer};
  auto waiting =
      search->found.ready() ? nullptr : std::make_unique<Impatience>(to->clock_for(*search), asked);
  asked.bytes = std::move(question);
  search->found.on_ready(
      [asked = std::move(asked), waiting = std::move(waiting)](const Future<caf::actor>& found) mutable {
        waiting.reset();
        send_question(std::move(asked), found);
      });
  return answer.future();
}

std::string detail::result_bytes(const Outcome& outcome) {
  if (outcome.completed()) return {};
  throw Error{outcome.failures.empty() ? "the run was cancelled" : to_string(outcome.failures.front())};
}

ControllerFactory ask(Addressee addressee, Duration timeout) {
  return remote_controller(
      [to = detail::correspond(std::move(addressee), timeout, true)](std::string question) {
        return detail::put_question(to, std::move(question), consultation_token()).get();
      });
}

}  // namespace weir
