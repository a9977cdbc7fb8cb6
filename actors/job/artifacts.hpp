#pragma once

// What the parts that call a job's artifacts share.

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include <weir/clock.hpp>

#include "core/job/job_plan.hpp"
#include "core/job/records.hpp"

namespace weir::job {

struct Reach;

/// How long artifacts have to return before they are abandoned. A command is killed after 10 s.
inline constexpr std::chrono::seconds time_to_stop{15};

/// The object for one occurrence of a ref, with the context that it is given. It may be absent.
template <class Role>
class Bound {
 public:
  Bound() = default;
  Bound(std::shared_ptr<Role> object, StepContext context)
      : object_{std::move(object)}, context_{std::move(context)} {}

  explicit operator bool() const { return object_ != nullptr; }
  Role* operator->() const { return object_.get(); }

  /// Calls a method of the object, with its context first.
  template <class Method, class... Arguments>
  decltype(auto) operator()(Method method, Arguments&&... arguments) {
    return ((*object_).*method)(*context_, std::forward<Arguments>(arguments)...);
  }

 private:
  std::shared_ptr<Role> object_;
  std::optional<StepContext> context_;
};

struct StepListeners {
  std::vector<Bound<StepListener>> of_step;
  std::vector<Bound<ChunkListener>> of_chunks;
};

/// Makes the artifacts of one step or partition.
class Workshop {
 public:
  Workshop(const Catalogue& catalogue, std::shared_ptr<detail::StepScope> scope)
      : catalogue_{catalogue}, scope_{std::move(scope)} {}

  detail::StepScope& scope() const { return *scope_; }

  template <class Role>
  Bound<Role> make(const jsl::Artifact& artifact) const {
    if (!artifact.given) return {};
    return {std::dynamic_pointer_cast<Role>(catalogue_.find(artifact, detail::roles_of<Role>).make()),
            context(artifact)};
  }
  /// Those that play one of `roles`. One that plays both is one object.
  StepListeners make_listeners(const jsl::Element& step, detail::Roles roles) const;

 private:
  StepContext context(const jsl::Artifact& artifact) const;

  const Catalogue& catalogue_;
  const std::shared_ptr<detail::StepScope> scope_;
};

/// Calls users' code, and works out from what that throws how a job, step or partition ends.
class Trial {
 public:
  /// `latest` is also told of each failure.
  explicit Trial(const detail::JobScope& job, std::optional<Failure>* latest = nullptr)
      : job_{job}, latest_{latest} {}

  /// Whether the call returned.
  template <class Call>
  bool attempt(Call&& call) {
    try {
      call();
      return true;
    } catch (...) {
      fail(Failure::from(std::current_exception()));
      return false;
    }
  }
  /// Stopped is no failure once a stop has been asked for.
  void fail(Failure failure);

  /// The first.
  const std::optional<Failure>& failure() const { return failure_; }
  BatchStatus status() const;
  bool is_going_well() const { return status() == BatchStatus::completed; }

 private:
  const detail::JobScope& job_;
  std::optional<Failure>* const latest_;
  std::optional<Failure> failure_;
};

/// What a step needs of the flow that it runs in. Its functions are safe on any thread.
struct StepSite {
  const JobPlan& plan;
  std::size_t index;
  Clock& clock;
  /// Returns once the record is durable.
  std::function<void(const messages::StepRecord&)> checkpoint;
  /// Throws Stopped if this process is to leave the step to be resumed, and so to do no more of it.
  std::function<void()> check_wanted;
  /// Null on a node that only runs partitions.
  const Reach* reach = nullptr;

  const jsl::Element& step() const { return plan.element(index); }
};

// Between a scope and what is stored of it. The checkpoints of a reader and writer are no part of a scope.
void load(const messages::StepProgress& progress, detail::StepScope& scope);
void save(const detail::StepScope& scope, messages::StepProgress& progress);
/// Fixes both statuses.
void conclude(detail::StepScope& scope, const Trial& trial);

}  // namespace weir::job
