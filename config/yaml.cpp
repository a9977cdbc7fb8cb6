#include "config/yaml.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <sstream>
#include <unordered_map>

#include <yaml.h>

#include <weir/limits.hpp>

#include "config/refusal.hpp"

namespace weir::config {
namespace {

int line_of(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

std::string_view text_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

/// Builds the tree from the parser's events. libyaml's own tree has no limits, and lets aliases form cycles.
class TreeBuilder {
 public:
  std::shared_ptr<const Yaml> root() const { return root_ ? root_ : std::make_shared<Yaml>(); }

  void handle(const yaml_event_t& event) {
    line_ = line_of(event.start_mark);
    const auto& data = event.data;
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT:
        if (root_) refuse(line_, "a second YAML document begins here; a file holds one");
        return;
      case YAML_SCALAR_EVENT:
        return add_scalar(event);
      case YAML_ALIAS_EVENT:
        return add_alias(std::string{text_of(data.alias.anchor)});
      case YAML_SEQUENCE_START_EVENT:
        return open(Yaml::Kind::list, data.sequence_start.anchor, data.sequence_start.tag);
      case YAML_MAPPING_START_EVENT:
        return open(Yaml::Kind::map, data.mapping_start.anchor, data.mapping_start.tag);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return close();
      default:
        return;
    }
  }

 private:
  /// A node, and its measures with every alias written out.
  struct Subtree {
    std::shared_ptr<Yaml> node;
    std::string anchor;
    std::size_t size = 1;
    std::size_t height = 0;
  };

  void add_scalar(const yaml_event_t& event) {
    const auto& scalar = event.data.scalar;
    check_tag(scalar.tag);
    const std::string_view text{reinterpret_cast<const char*>(scalar.value), scalar.length};
    if (text.contains('\0')) refuse(line_, "a value cannot hold a NUL character");
    constexpr std::array<std::string_view, 5> nulls{"", "~", "null", "Null", "NULL"};
    const bool null = scalar.plain_implicit != 0 && std::ranges::contains(nulls, text);
    add({std::make_shared<Yaml>(Yaml{null ? Yaml::Kind::null : Yaml::Kind::scalar, line_, std::string{text}}),
         std::string{text_of(scalar.anchor)}, text.size() + 1});
  }

  void add_alias(const std::string& anchor) {
    if (std::ranges::contains(open_, anchor, &Subtree::anchor)) {
      refuse(line_, "an alias cannot be inside the value that it names");
    }
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      refuse(line_, "no anchor is named {}; put a value that begins with * in quotes", in_quotes(anchor));
    }
    aliased_size_ += found->second.size;
    at_line(line_, [&] { limits::file_size.check(aliased_size_, "the text that aliases stand for"); });
    check_depth(found->second.height);
    add(Subtree{found->second});
  }

  /// Refuses tags other than YAML's own. Left alone, `run: ! grep x` would lose its negation.
  void check_tag(const yaml_char_t* tag) const {
    if (tag == nullptr || text_of(tag).starts_with("tag:yaml.org,2002:")) return;
    refuse(line_, "YAML takes a leading ! for a tag; put the value in quotes");
  }

  void check_depth(std::size_t more) const {
    at_line(line_, [&] { limits::file_depth.check(open_.size() + more, "the nesting"); });
  }

  void open(Yaml::Kind kind, const yaml_char_t* anchor, const yaml_char_t* tag) {
    check_tag(tag);
    check_depth(1);
    open_.push_back({.node = std::make_shared<Yaml>(Yaml{kind, line_}),
                     .anchor = std::string{text_of(anchor)},
                     .height = 1});
  }

  void close() {
    const Subtree closed = std::move(open_.back());
    open_.pop_back();
    add(closed);
  }

  void add(const Subtree& child) {
    if (!child.anchor.empty()) anchors_.insert_or_assign(child.anchor, child);
    if (open_.empty()) {
      root_ = child.node;
      return;
    }
    Subtree& parent = open_.back();
    parent.node->children.push_back(child.node);
    parent.size += child.size;
    parent.height = std::max(parent.height, child.height + 1);
  }

  int line_ = 1;
  std::vector<Subtree> open_;
  std::unordered_map<std::string, Subtree> anchors_;
  std::size_t aliased_size_ = 0;
  std::shared_ptr<Yaml> root_;
};

/// Names the causes of a syntax error that an editor does not show, if one is within these lines.
void refuse_false_spaces(std::string_view bytes, int first, int last) {
  std::istringstream lines{std::string{bytes}};
  std::string text;
  for (int line = 1; line <= last && std::getline(lines, text); ++line) {
    if (line < first) continue;
    if (text.find('\t') < text.find_first_not_of(" \t"))
      refuse(line, "YAML is indented with spaces, not tabs");
    if (text.contains("\u00a0")) refuse(line, "YAML does not take a no-break space for a space");
  }
}

[[noreturn]] void refuse_syntax(const yaml_parser_t& parser, std::string_view bytes, int last_good_line) {
  if (parser.error == YAML_MEMORY_ERROR) throw std::bad_alloc{};
  if (parser.error == YAML_READER_ERROR) {
    const auto line = 1 + std::ranges::count(bytes.substr(0, parser.problem_offset), '\n');
    refuse(static_cast<int>(line), "{}; save the file as UTF-8", parser.problem);
  }
  const bool at_end = parser.eof != 0 && parser.unread <= 1;
  const std::string_view context = parser.context == nullptr ? "" : parser.context;
  if (at_end && context.ends_with("quoted scalar"))
    refuse(line_of(parser.context_mark), "a quote is never closed");
  refuse_false_spaces(bytes, last_good_line, line_of(parser.problem_mark));
  refuse(at_end ? last_good_line : line_of(parser.problem_mark),
         "not valid YAML ({}); check indentation and brackets, and quote values that hold punctuation",
         parser.problem);
}

}  // namespace

std::shared_ptr<const Yaml> parse_yaml(std::string_view bytes) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc{};
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> parser_owner{&parser,
                                                                                   yaml_parser_delete};
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());

  TreeBuilder builder;
  for (int line = 1;;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) refuse_syntax(parser, bytes, line);
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> event_owner{&event, yaml_event_delete};
    if (event.type == YAML_STREAM_END_EVENT) return builder.root();
    line = line_of(event.start_mark);
    builder.handle(event);
  }
}

}  // namespace weir::config
