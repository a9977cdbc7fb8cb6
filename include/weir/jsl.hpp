#pragma once

// A job's document, as the JSL reader and the builder both make it. It follows the XML element for element.

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::jsl {

/// An attribute's value. Numbers and booleans are text until substitution has run. Empty means the default.
struct Text {
  enum class Origin {
    literal,
    substituted,
    /// It depends on parameters or on a partition that are not known yet, so it cannot be judged.
    open,
  };

  Text() = default;
  Text(std::string text, int at = 0) : value{std::move(text)}, line{at} {}
  Text(const char* text) : value{text} {}
  template <std::integral Number>
  Text(Number number) : value{std::to_string(number)} {}
  Text(bool truth) : value{truth ? "true" : "false"} {}

  bool empty() const { return value.empty(); }
  bool open() const { return origin == Origin::open; }
  bool operator==(const Text& other) const { return value == other.value; }

  std::string value;
  /// Of its element in the file, or 0.
  int line = 0;
  Origin origin = Origin::literal;
};

struct Property {
  Text name;
  Text value;
  bool operator==(const Property&) const = default;
};

using Properties = std::vector<Property>;

/// One occurrence of a `ref`, or its absence.
struct Artifact {
  Artifact() = default;
  Artifact(const char* name) : Artifact{Text{name}} {}
  Artifact(std::string name) : Artifact{Text{std::move(name)}} {}
  Artifact(Text name, Properties own = {}) : ref{std::move(name)}, properties{std::move(own)}, given{true} {}

  bool operator==(const Artifact&) const = default;

  Text ref;
  Properties properties;
  bool given = false;
};

struct Transition {
  enum class Kind { next, end, fail, stop };

  Kind kind = Kind::next;
  /// `*` is any run of characters, and `?` any one.
  Text on = {};
  /// The `to` of a next, or the `restart` of a stop.
  Text target = {};
  Text exit_status = {};
  bool operator==(const Transition&) const = default;
};

/// Names of error types. The one that is nearest to an error's own decides, and `exclude` wins a tie.
struct ErrorClasses {
  std::vector<Text> include = {};
  std::vector<Text> exclude = {};
  bool operator==(const ErrorClasses&) const = default;
};

struct Chunk {
  Artifact reader = {};
  Artifact processor = {};
  Artifact writer = {};
  /// 10 by default.
  Text item_count = {};
  /// In seconds. The default, 0, is no limit.
  Text time_limit = {};
  /// "item", the default, or "custom", which needs the algorithm.
  Text checkpoint_policy = {};
  Artifact checkpoint_algorithm = {};
  /// These two are unlimited by default.
  Text skip_limit = {};
  Text retry_limit = {};
  ErrorClasses skippable = {};
  ErrorClasses retryable = {};
  ErrorClasses no_rollback = {};
  bool operator==(const Chunk&) const = default;
};

struct PartitionProperties {
  /// From 0.
  Text partition;
  Properties properties;
  bool operator==(const PartitionProperties&) const = default;
};

/// The first three are the plan, which a mapper replaces.
struct Partition {
  Text partitions = {};
  Text threads = {};
  std::vector<PartitionProperties> properties = {};
  Artifact mapper = {};
  Artifact collector = {};
  Artifact analyzer = {};
  Artifact reducer = {};
  bool operator==(const Partition&) const = default;
};

struct Element {
  enum class Kind { step, flow, split, decision };

  Kind kind = Kind::step;
  Text id = {};
  /// The flow or split that holds it, as an index of an earlier element.
  std::optional<std::size_t> parent = {};
  Text next = {};
  std::vector<Transition> transitions = {};
  /// A step's batchlet, or a decision's decider with the decision's properties.
  Artifact artifact = {};
  // The rest are a step's.
  Properties properties = {};
  std::vector<Artifact> listeners = {};
  std::optional<Chunk> chunk = {};
  std::optional<Partition> partition = {};
  Text start_limit = {};
  Text allow_start_if_complete = {};
  bool operator==(const Element&) const = default;
};

struct Document {
  Text id = {};
  Text restartable = {};
  Properties properties = {};
  std::vector<Artifact> listeners = {};
  /// At every depth, in the order written.
  std::vector<Element> elements = {};
  bool operator==(const Document&) const = default;
};

/// The names that they have in XML.
std::string_view to_string(Element::Kind kind);
std::string_view to_string(Transition::Kind kind);

}  // namespace weir::jsl
