#include "config/job/xml.hpp"

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <span>

#include <boost/algorithm/string/trim.hpp>
#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>

#include <weir/limits.hpp>

#include "config/refusal.hpp"

namespace weir::config {
namespace {

std::string_view view_of(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}
std::string_view view_of(const xmlChar* text, const xmlChar* end) {
  return {reinterpret_cast<const char*>(text), static_cast<std::size_t>(end - text)};
}

/// The library reports a failure to decode to the thread, and not to the parser. By default that prints it.
class DecodingWatch {
 public:
  DecodingWatch() {
    xmlSetStructuredErrorFunc(&failed_,
                              [](void* failed, auto /*error*/) { *static_cast<bool*>(failed) = true; });
  }
  DecodingWatch(const DecodingWatch&) = delete;
  DecodingWatch& operator=(const DecodingWatch&) = delete;
  ~DecodingWatch() { xmlSetStructuredErrorFunc(hosts_context_, hosts_handler_); }

  bool failed() const { return failed_; }

 private:
  const xmlStructuredErrorFunc hosts_handler_ = xmlStructuredError;
  void* const hosts_context_ = xmlStructuredErrorContext;
  bool failed_ = false;
};

/// Builds the tree from the parser's events, so that limits hold while entities are being written out.
class XmlBuilder {
 public:
  explicit XmlBuilder(xmlParserCtxt& parser) : parser_{parser} {
    xmlCtxtUseOptions(&parser, XML_PARSE_NOENT | XML_PARSE_NONET);
    parser._private = this;
    xmlSAXHandler& on = *parser.sax;
    on.startElementNs = [](void* from, const xmlChar* name, const xmlChar* /*prefix*/, const xmlChar* space,
                           int /*declarations*/, const xmlChar** /*declared*/, int count, int /*defaulted*/,
                           const xmlChar** attributes) {
      handle(from, [&](XmlBuilder& self) {
        self.open(view_of(space), view_of(name),
                  {attributes, static_cast<std::size_t>(count) * attribute_fields});
      });
    };
    on.endElementNs = [](void* from, const xmlChar* /*name*/, const xmlChar* /*prefix*/,
                         const xmlChar* /*space*/) {
      handle(from, [](XmlBuilder& self) { self.path_.pop_back(); });
    };
    on.characters = on.ignorableWhitespace = on.cdataBlock = [](void* from, const xmlChar* text, int size) {
      handle(from, [&](XmlBuilder& self) { self.pass_over(view_of(text, text + size)); });
    };
    on.comment = [](void* from, const xmlChar* text) {
      handle(from, [&](XmlBuilder& self) { self.count(view_of(text).size()); });
    };
    on.processingInstruction = [](void* from, const xmlChar* /*target*/, const xmlChar* text) {
      handle(from, [&](XmlBuilder& self) { self.count(view_of(text).size()); });
    };
    on.entityDecl = [](void* from, const xmlChar* name, int type, const xmlChar* public_id,
                       const xmlChar* system_id, xmlChar* content) {
      handle(from, [&](XmlBuilder& self) {
        if (type != XML_INTERNAL_GENERAL_ENTITY)
          refuse(self.line(), "the entity {} is external or a parameter, and none such is read",
                 in_quotes(view_of(name)));
        xmlSAX2EntityDecl(from, name, type, public_id, system_id, content);
      });
    };
    on.getEntity = [](void* from, const xmlChar* name) {
      xmlEntity* entity = nullptr;
      handle(from, [&](XmlBuilder& self) {
        xmlEntity* const found = xmlSAX2GetEntity(from, name);
        self.count(found != nullptr ? static_cast<std::size_t>(found->length) : 0);
        entity = found;
      });
      return entity;
    };
    on.externalSubset = nullptr;
    on.resolveEntity = nullptr;
    on.reference = nullptr;
    on.serror = [](void* from, auto error) {
      if (error->level < XML_ERR_ERROR) return;
      handle(from, [&](XmlBuilder& self) {
        self.check_decoding();
        std::string cause = boost::trim_copy(std::string{error->message}, std::locale::classic());
        std::ranges::replace(cause, '\n', ' ');
        refuse(self.line(), "the XML is not well-formed: {}", cause);
      });
    };
  }

  Xml parse() && {
    const int result = xmlParseDocument(&parser_);
    if (error_) std::rethrow_exception(error_);
    check_decoding();
    if (result != 0 || document_.children.empty())
      refuse(line(), "the XML is not well-formed, or is not in its encoding");
    return std::move(document_.children.front());
  }

 private:
  /// Its name, prefix, namespace, and the two ends of its value.
  static constexpr std::size_t attribute_fields = 5;

  /// No exception may pass through the library. `from` is the parser, or one that it made for an entity.
  template <class Work>
  static void handle(void* from, Work work) {
    auto* const parser = static_cast<xmlParserCtxt*>(from);
    XmlBuilder& self = *static_cast<XmlBuilder*>(parser->_private);
    try {
      if (!self.error_) at_line(self.line(), [&] { work(self); });
    } catch (...) {
      self.error_ = std::current_exception();
    }
    if (self.error_) parser->instate = XML_PARSER_EOF;
  }

  /// The library decodes ahead, and the parser's text ends where that failed.
  void check_decoding() const {
    if (decoding_.failed() && parser_.input->cur >= parser_.input->end)
      refuse(line(), "a byte is not in the file's encoding");
  }

  int line() const { return parser_.inputNr > 0 ? parser_.inputTab[0]->line : 1; }

  /// The parser has reached the end of the start tag, which holds no other "<".
  int line_of_tag() const {
    const std::string_view read = view_of(parser_.input->base, parser_.input->cur);
    const std::size_t tag = read.rfind('<');
    return line() -
           (tag == std::string_view::npos ? 0 : static_cast<int>(std::ranges::count(read.substr(tag), '\n')));
  }

  /// Text may grow when it is decoded, and an entity counts once as itself and once where it lands.
  void count(std::size_t bytes) {
    limits::substituted_size.check(size_ += bytes + 1, "the file, with its entities written out,");
  }

  void open(std::string_view space, std::string_view name, std::span<const xmlChar*> fields) {
    limits::file_depth.check(path_.size(), "the file");
    count(name.size());
    Xml& added =
        path_.back()->children.emplace_back(Xml{std::string{space}, std::string{name}, line_of_tag()});
    path_.push_back(&added);
    for (; !fields.empty(); fields = fields.subspan(attribute_fields)) {
      added.attributes.push_back({std::string{view_of(fields[2])}, std::string{view_of(fields[0])},
                                  std::string{view_of(fields[3], fields[4])}});
      count(added.attributes.back().value.size());
    }
  }

  void pass_over(std::string_view text) {
    count(text.size());
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    if (first == std::string_view::npos) return;
    text.remove_prefix(first);
    refuse(std::max(line() - static_cast<int>(std::ranges::count(text, '\n')), path_.back()->line),
           "<{}> cannot hold the text {}", path_.back()->name,
           in_quotes(text.substr(0, text.find_first_of("\r\n"))));
  }

  xmlParserCtxt& parser_;
  DecodingWatch decoding_;
  Xml document_;
  /// The open elements. Only the last gets children, so none of them moves.
  std::vector<Xml*> path_{&document_};
  std::size_t size_ = 0;
  std::exception_ptr error_;
};

}  // namespace

const std::string* Xml::attribute(std::string_view wanted) const {
  const auto found = std::ranges::find_if(attributes, [&](const Attribute& attribute) {
    return attribute.space.empty() && attribute.name == wanted;
  });
  return found == attributes.end() ? nullptr : &found->value;
}

Xml parse_xml(std::string_view bytes) {
  static std::once_flag initialised;
  std::call_once(initialised, xmlInitParser);
  if (bytes.empty()) refuse(1, "the file is empty");
  // Piece by piece, as the library takes no more than 10 MB at once.
  const auto feed = [](void* source, char* buffer, int room) {
    std::string_view& rest = *static_cast<std::string_view*>(source);
    const std::size_t size = rest.copy(buffer, static_cast<std::size_t>(room));
    rest.remove_prefix(size);
    return static_cast<int>(size);
  };
  const auto free = [](xmlParserCtxt* parser) {
    xmlFreeDoc(parser->myDoc);
    xmlFreeParserCtxt(parser);
  };
  const std::unique_ptr<xmlParserCtxt, decltype(free)> parser{
      xmlCreateIOParserCtxt(nullptr, nullptr, feed, nullptr, &bytes, XML_CHAR_ENCODING_NONE), free};
  if (!parser) throw std::bad_alloc{};
  return XmlBuilder{*parser}.parse();
}

}  // namespace weir::config
