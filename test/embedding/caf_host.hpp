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

  template <class Handler>
  caf::actor spawn(Handler handler) {
    return spawned_.emplace_back(system_->spawn([handler] { return caf::behavior{handler}; }));
  }

  /// It takes requests, and never answers.
  caf::actor spawn_silent(std::atomic<int>& asked) {
    return spawned_.emplace_back(system_->spawn([&asked](caf::event_based_actor* self) {
      const auto owed = std::make_shared<std::vector<caf::response_promise>>();
      return caf::behavior{[&asked, self, owed](const std::string& /*question*/) {
        ++asked;
        return owed->emplace_back(self->make_response_promise());
      }};
    }));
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

/// Restarts failed tasks twice in all, which it can count only through its saved state.
struct TwoRestarts : DefaultPipelineController {
  PipelineActions on_task_failed(const PipelineView& view, const TaskId& task,
                                 const Failure& error) override {
    if (!error.is<ActorFailed>() || used.size() == 2)
      return DefaultPipelineController::on_task_failed(view, task, error);
    used += '!';
    return {RestartTask{task, 1ms}};
  }
  std::string save() const override { return used; }
  void restore(std::string_view saved) override { used = saved; }

  std::string used;
};

inline std::string decide_with_two_restarts(const std::string& question) {
  return decide(TwoRestarts{}, question);
}

}  // namespace weir::test
