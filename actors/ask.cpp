// Questions to the host's actors.

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>

#include <fmt/core.h>

#include <weir/caf.hpp>
#include <weir/limits.hpp>

#include "actors/thread_pool.hpp"
#include "core/require.hpp"

namespace weir {

/// What the questions of one `ask` share.
class detail::Correspondent {
 public:
  Correspondent(Addressee addressee, Duration limit, bool bytes)
      : timeout{limit}, expects_bytes{bytes}, find_{std::move(addressee.find)} {}
  Correspondent(const Correspondent&) = delete;
  Correspondent& operator=(const Correspondent&) = delete;
  ~Correspondent() { threads.stop(Duration::zero()); }

  caf::actor actor() {
    const std::lock_guard lock{finding_};
    if (doubted_.exchange(false) || !actor_) {
      actor_ = nullptr;
      actor_ = find_();
    }
    if (!actor_) throw ActorFailed{"there is no actor to ask"};
    in_use_ = caf::actor_cast<caf::abstract_actor*>(actor_);
    return actor_;
  }

  /// Has the next question look for the actor again, unless another has been found since. It does not block.
  void doubt(const caf::actor& failed) {
    if (in_use_ == caf::actor_cast<caf::abstract_actor*>(failed)) doubted_ = true;
  }

  const Duration timeout;
  const bool expects_bytes;
  /// Answers come on CAF's scheduler, where users' codecs and continuations must not run.
  const ThreadPool threads{limits::callback_threads};

 private:
  const std::function<caf::actor()> find_;
  std::mutex finding_;
  caf::actor actor_;
  std::atomic<const void*> in_use_ = nullptr;
  std::atomic<bool> doubted_ = false;
};

namespace {

struct Question {
  std::weak_ptr<detail::Correspondent> correspondent;
  caf::actor receiver;
  std::string bytes;
  Duration timeout;
  bool expects_bytes;
  std::stop_token stop;
  Promise<std::string> answer;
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
        std::min<Duration>(question_.timeout, std::chrono::years{10}));
    auto reply = ask(question_.receiver, limit, std::move(question_.bytes));
    const auto on_error = [this](caf::error& error) { refused(error); };
    if (question_.expects_bytes) {
      std::move(reply).then([this](std::string& bytes) { succeed(std::move(bytes)); }, on_error);
    } else {
      std::move(reply).then([this] { succeed({}); }, on_error);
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
    if (error == caf::sec::request_timeout)
      return fail(TimedOut{fmt::format("the actor did not answer within {:g} s", question_.timeout.count())});
    fail(ActorFailed{fmt::format("the actor failed ({})", detail::describe(system(), error))});
  }

  void fail(const auto& error) {
    if (const auto correspondent = question_.correspondent.lock()) correspondent->doubt(question_.receiver);
    question_.answer.set_error(std::make_exception_ptr(error));
    quit();
  }

  Question question_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace

std::shared_ptr<detail::Correspondent> detail::correspond(Addressee addressee, Duration timeout,
                                                          bool expects_bytes) {
  require(timeout > Duration::zero(), "the time that an actor has to answer must be positive");
  return std::make_shared<Correspondent>(std::move(addressee), timeout, expects_bytes);
}

Future<std::string> detail::put_question(const std::shared_ptr<Correspondent>& to, std::string question,
                                         std::stop_token stop) {
  const Promise<std::string> answer{to->threads.executor()};
  try {
    const CafVisit visit;
    const caf::actor receiver = to->actor();
    receiver->home_system().spawn<Asker>(
        Question{to, receiver, std::move(question), to->timeout, to->expects_bytes, std::move(stop), answer});
  } catch (...) {
    answer.set_error(std::current_exception());
  }
  return answer.future();
}

std::string detail::result_bytes(const Outcome& outcome) {
  if (outcome.completed()) return {};
  throw Error{outcome.failures.empty() ? "the run was cancelled" : to_string(outcome.failures.front())};
}

ControllerFactory ask(Addressee addressee, Duration timeout) {
  return remote_controller(
      [to = detail::correspond(std::move(addressee), timeout, true)](std::string question) {
        return detail::put_question(to, std::move(question), {}).get();
      });
}

}  // namespace weir
