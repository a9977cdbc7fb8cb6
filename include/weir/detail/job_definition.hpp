#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <weir/job_artifacts.hpp>
#include <weir/jsl.hpp>

namespace weir::detail {

/// A set of roles, with a bit for each class in `roles_of`.
using Roles = unsigned;

template <class T, class... Role>
constexpr Roles roles_among() {
  Roles roles = 0;
  ((roles = (roles << 1U) | (std::derived_from<T, Role> ? 1U : 0U)), ...);
  return roles;
}

template <class T>
inline constexpr Roles roles_of =
    roles_among<T, Batchlet, Decider, JobListener, StepListener, ChunkListener, AnyReader, AnyProcessor,
                AnyWriter, CheckpointAlgorithm, PartitionMapper, PartitionCollector, PartitionAnalyzer,
                PartitionReducer>();

/// How to make the artifacts whose `ref` matches a pattern.
struct ArtifactMaker {
  std::string pattern;
  Roles roles = 0;
  std::function<std::shared_ptr<JobArtifact>()> make = nullptr;
  // The items of a reader, of a processor and of a writer.
  const std::type_info* reads = nullptr;
  const std::type_info* takes = nullptr;
  const std::type_info* gives = nullptr;
  const std::type_info* writes = nullptr;
  /// A property that each occurrence must have, and whether it may not come from a substitution.
  std::string required = {};
  bool required_is_code = false;
  /// It is the path of a file that a writer replaces, so no two that may run side by side can share it.
  bool required_is_output = false;
};

template <class T, class... Arguments>
ArtifactMaker maker_of(std::string pattern, Arguments... arguments) {
  static_assert(roles_of<T> != 0, "an artifact derives from one of the roles in <weir/job_artifacts.hpp>");
  ArtifactMaker maker{std::move(pattern), roles_of<T>, [... arguments = std::move(arguments)] {
                        return std::shared_ptr<JobArtifact>{std::make_shared<T>(arguments...)};
                      }};
  if constexpr (std::derived_from<T, AnyReader>) maker.reads = &typeid(typename T::Read);
  if constexpr (std::derived_from<T, AnyWriter>) maker.writes = &typeid(typename T::Written);
  if constexpr (std::derived_from<T, AnyProcessor>) {
    maker.takes = &typeid(typename T::Taken);
    maker.gives = &typeid(typename T::Given);
  }
  return maker;
}

/// A job as it was declared, which may not be valid.
struct JobDefinition {
  jsl::Document document;
  /// The file that it was read from, if any.
  std::string source = {};
  /// The bytes of the files that define it. When they change, a pipeline runs it again.
  std::string version = {};
  std::vector<ArtifactMaker> artifacts = {};
  Params system_properties = {};
  std::vector<Listener> listeners = {};
};

/// What a function returns, as an exit status: text, optional text or nothing.
template <class F, class... Arguments>
std::string status_from(const F& function, Arguments&... arguments) {
  using Returned = std::invoke_result_t<const F&, Arguments&...>;
  if constexpr (std::is_void_v<Returned>) {
    function(arguments...);
    return {};
  } else if constexpr (std::constructible_from<std::string, Returned>) {
    return std::string{function(arguments...)};
  } else {
    return std::optional<std::string>{function(arguments...)}.value_or("");
  }
}

// Artifacts that are one function, which all their objects share.

template <class Role, class F>
class Calling : public Role {
 public:
  explicit Calling(std::shared_ptr<const F> function) : function_{std::move(function)} {}

 protected:
  std::shared_ptr<const F> function_;
};

template <class F>
struct FunctionBatchlet final : Calling<Batchlet, F> {
  using Calling<Batchlet, F>::Calling;
  std::string process(StepContext& context) override { return status_from(*this->function_, context); }
};

template <class F>
struct FunctionDecider final : Calling<Decider, F> {
  using Calling<Decider, F>::Calling;
  std::string decide(JobContext& context, std::span<const StepExecution> last) override {
    return status_from(*this->function_, context, last);
  }
};

template <class T>
struct Unwrapped {
  using type = T;
};
template <class T>
struct Unwrapped<std::optional<T>> {
  using type = T;
};

template <class In, class F,
          class Out = typename Unwrapped<std::invoke_result_t<const F&, StepContext&, const In&>>::type>
struct FunctionProcessor final : Calling<ItemProcessor<In, Out>, F> {
  using Calling<ItemProcessor<In, Out>, F>::Calling;
  std::optional<Out> process(StepContext& context, const In& item) override {
    return (*this->function_)(context, item);
  }
};

template <class T, class F>
struct FunctionWriter final : Calling<ItemWriter<T>, F> {
  using Calling<ItemWriter<T>, F>::Calling;
  void write(StepContext& context, std::span<const T> items) override { (*this->function_)(context, items); }
};

template <class F>
struct FunctionMapper final : Calling<PartitionMapper, F> {
  using Calling<PartitionMapper, F>::Calling;
  PartitionPlan map(StepContext& context) override { return (*this->function_)(context); }
};

}  // namespace weir::detail
