#pragma once

#include <memory>

#include <caf/actor_registry.hpp>
#include <caf/io/middleman.hpp>

#include <weir/caf.hpp>

#include "test/embedding/all_kinds.hpp"

namespace weir::test {

/// A program with an actor system of its own, with networking.
class CafHost {
 public:
  CafHost() {
#if !WEIR_CAF_0_17
    caf::io::middleman::init_global_meta_objects();
#endif
    caf_init(config_);
    config_.load<caf::io::middleman>();
    system_ = std::make_unique<caf::actor_system>(config_);
  }
  ~CafHost() {
    for (const caf::actor& actor : spawned_) caf::anon_send_exit(actor, caf::exit_reason::kill);
  }

  caf::actor_system& system() { return *system_; }
  std::size_t actors() { return system_->registry().running(); }

  /// CAF 0.17 dereferences a null pointer for a function that is spawned with no arguments.
  template <class Handler>
  caf::actor spawn(const Handler& handler) {
    return spawned_.emplace_back(
        system_->spawn([](const Handler& own) { return caf::behavior{own}; }, handler));
  }

  /// It takes requests, and never answers.
  caf::actor spawn_silent(std::atomic<int>& asked) {
    const auto silent = [](caf::event_based_actor* self, std::atomic<int>* count) {
      const auto owed = std::make_shared<std::vector<caf::response_promise>>();
      return caf::behavior{[count, self, owed](const std::string& /*question*/) {
        ++*count;
        return owed->emplace_back(self->make_response_promise());
      }};
    };
    return spawned_.emplace_back(system_->spawn(silent, &asked));
  }

 private:
  caf::actor_system_config config_;
  std::unique_ptr<caf::actor_system> system_;
  std::vector<caf::actor> spawned_;
};

inline std::string square_bytes(const std::string& bytes) {
  const int number = Codec<int>::decode(bytes);
  return Codec<int>::encode(number * number);
}

/// The built-in controller that gives each task three attempts, as an actor's handler.
inline auto three_attempts() {
  const auto answer = serve_controller([] {
    return with_restarts(std::make_unique<DefaultPipelineController>(), [](const TaskInfo& /*task*/) {
      return make_retry({.attempts = 3, .delay = 1ms, .retry_if = errors_of_type<ActorFailed>()});
    });
  });
  return [answer](const std::string& question) { return answer(question); };
}

}  // namespace weir::test
