#include "config/yaml.hpp"

#include <algorithm>
#include <bit>
#include <sstream>
#include <unordered_map>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <weir/limits.hpp>

#include "config/refusal.hpp"
#include "config/source_text.hpp"

namespace weir::config {
namespace {

/// yaml-cpp 0.7 turns the escapes \N and \_ into one byte of Latin-1. The source is UTF-8, so nothing else
/// can leave a continuation byte without a lead.
std::string mend_escapes(std::string_view value) {
  std::string mended;
  int awaited = 0;
  for (const char byte : value) {
    const int leading_ones = std::countl_one(static_cast<unsigned char>(byte));
    if (leading_ones == 1 && awaited <= 0) mended += '\xc2';
    awaited = (leading_ones == 1 ? awaited : leading_ones) - 1;
    mended += byte;
  }
  return mended;
}

/// A node, and its measures with every alias written out.
struct Subtree {
  std::shared_ptr<Yaml> node;
  YAML::anchor_t anchor = YAML::NullAnchor;
  std::size_t size = 1;
  std::size_t height = 0;
};

/// Builds the tree from the parser's events. yaml-cpp's own tree has no limits, lets aliases form cycles and
/// forgets how a null was spelled.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string_view source) : source_{source} {}

  std::shared_ptr<const Yaml> root() const { return root_ ? root_ : std::make_shared<Yaml>(); }
  /// Of the latest event.
  int line() const { return line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (root_) refuse(mark.line + 1, "a second YAML document begins here; a file holds one");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::string_view spelling = null_at(mark);
    // An absent value has the mark of whatever follows it.
    if (!spelling.empty()) line_ = mark.line + 1;
    add_leaf(Yaml::Kind::null, spelling, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    arrive(mark, tag);
    if (value.find('\0') != std::string::npos) refuse(line_, "a value cannot hold a NUL character");
    add_leaf(Yaml::Kind::scalar, mend_escapes(value), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(line_, "an alias cannot be inside the value that it names");
    aliased_size_ += found->second.size;
    at_line(line_, [&] { limits::file_size.check(aliased_size_, "the text that aliases stand for"); });
    check_depth(found->second.height);
    add(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    arrive(mark, tag);
    open(Yaml::Kind::list, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    arrive(mark, tag);
    open(Yaml::Kind::map, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  /// The source from a node's mark on, less its anchor.
  std::string_view source_at(const YAML::Mark& mark) const {
    auto start = static_cast<std::size_t>(mark.pos);
    if (start < source_.size() && source_[start] == '&') {
      start = source_.find_first_not_of(" \t", source_.find_first_of(" \t\n", start));
    }
    return source_.substr(std::min(start, source_.size()));
  }

  std::string_view null_at(const YAML::Mark& mark) const {
    const bool is_key = !open_.empty() && open_.back().node->kind == Yaml::Kind::map &&
                        open_.back().node->children.size() % 2 == 0;
    const std::string_view rest = source_at(mark);
    for (const std::string_view spelling : {"~", "null", "Null", "NULL"}) {
      if (!rest.starts_with(spelling)) continue;
      const char next = rest[rest.find_first_not_of(" \t", spelling.size())];
      if (is_key || std::string_view{"\n#,]}"}.find(next) != std::string_view::npos) return spelling;
    }
    return {};
  }

  /// Refuses tags other than YAML's own. Left alone, `run: ! grep x` would lose its negation.
  void arrive(const YAML::Mark& mark, std::string_view tag) {
    line_ = mark.line + 1;
    if (tag == "?" || tag.starts_with("tag:yaml.org,2002:") || !source_at(mark).starts_with('!')) return;
    refuse(line_, "YAML takes a leading ! for a tag; put the value in quotes");
  }

  void check_depth(std::size_t more) const {
    at_line(line_, [&] { limits::file_depth.check(open_.size() + more, "the nesting"); });
  }

  void open(Yaml::Kind kind, YAML::anchor_t anchor) {
    check_depth(1);
    open_.push_back({.node = std::make_shared<Yaml>(Yaml{kind, line_}), .anchor = anchor, .height = 1});
  }

  void close() {
    const Subtree closed = std::move(open_.back());
    open_.pop_back();
    add(closed);
  }

  void add_leaf(Yaml::Kind kind, std::string_view text, YAML::anchor_t anchor) {
    add({.node = std::make_shared<Yaml>(Yaml{kind, line_, std::string{text}}),
         .anchor = anchor,
         .size = text.size() + 1});
  }

  void add(const Subtree& child) {
    if (child.anchor != YAML::NullAnchor) anchors_.try_emplace(child.anchor, child);
    if (open_.empty()) {
      root_ = child.node;
      return;
    }
    Subtree& parent = open_.back();
    parent.node->children.push_back(child.node);
    parent.size += child.size;
    parent.height = std::max(parent.height, child.height + 1);
  }

  std::string_view source_;
  int line_ = 1;
  std::vector<Subtree> open_;
  std::unordered_map<YAML::anchor_t, Subtree> anchors_;
  std::size_t aliased_size_ = 0;
  std::shared_ptr<Yaml> root_;
};

/// Names the causes of a syntax error that an editor does not show, if one is within these lines.
void refuse_false_spaces(const std::string& source, int first, int last) {
  std::istringstream lines{source};
  std::string text;
  for (int line = 1; line <= last && std::getline(lines, text); ++line) {
    if (line < first) continue;
    if (text.find('\t') < text.find_first_not_of(" \t"))
      refuse(line, "YAML is indented with spaces, not tabs");
    if (text.find("\u00a0") != std::string::npos)
      refuse(line, "YAML does not take a no-break space for a space");
  }
}

}  // namespace

std::shared_ptr<const Yaml> parse_yaml(std::string bytes) {
  const std::string source = decode_yaml(std::move(bytes));
  // yaml-cpp 0.7 accepts a quote that is never closed if the input ends with a line break.
  std::istringstream input{source + "#"};
  TreeBuilder builder{source};
  try {
    YAML::Parser parser{input};
    while (parser.HandleNextDocument(builder)) continue;
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) refuse(builder.line(), "a quote is never closed");
    refuse_false_spaces(source, builder.line(), error.mark.line + 1);
    const bool at_end = static_cast<std::size_t>(error.mark.pos) >= source.size();
    refuse(at_end ? builder.line() : error.mark.line + 1,
           "not valid YAML ({}); check indentation and brackets, and quote values that hold punctuation",
           error.msg);
  }
  return builder.root();
}

}  // namespace weir::config
