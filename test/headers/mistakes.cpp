// This must not compile. tools/check-headers expects one error for each comment that begins "error:", in
// those words, and no other error.

#include <string>

#include <weir/weir.hpp>

struct Order {};
struct Receipt {};
struct Mail {};
struct Total {};
struct Payment {};

void edges(weir::Pipeline& pipeline) {
  const auto numbers = pipeline.source<int>("numbers", [](weir::Sink<int>&) {});
  const auto words = pipeline.source<std::string>("words", [](weir::Sink<std::string>&) {});

  // error: the handler cannot take the type of item on this edge
  numbers.map("size", [](const std::string& word) { return word.size(); });
  // error: the handler cannot take the type of item on this edge
  numbers.filter("empty", [](const std::string& word) { return word.empty(); });
  // error: the handler cannot take the type of item on this edge
  words.sink("print", [](int) {});
  // error: the handler must take this task's weir::Source<In>& and weir::Sink<Out>&
  pipeline.source<int>("more", [](weir::Sink<std::string>&) {});
  // error: only streams of one type of item can be merged
  numbers.merge(words);
}

void codecs(weir::Runtime& runtime, weir::Context& context) {
  // error: a value of this type is stored, so it needs a weir::Codec
  runtime.flow(weir::Flow<Order>{"order"}, "7").start(Order{});
  // error: a value of this type is stored, so it needs a weir::Codec
  weir::complete(Receipt{});
  // error: a value of this type is stored, so it needs a weir::Codec
  runtime.enqueue(weir::Queue<Mail>{"mail"}, Mail{});
  // error: a value of this type is stored, so it needs a weir::Codec
  context.set(weir::Attribute<Total>{"total"}, context.get(weir::Attribute<Total>{"total"}).value());
  // error: a value of this type is stored, so it needs a weir::Codec
  runtime.append(weir::Log<Payment>{"payments"}, "key", Payment{});
}

void steps(weir::Flow<int>& flow) {
  const auto charge = flow.start_step("charge");

  // error: go_to must be given the type of input that its step takes
  weir::go_to(charge, "ten");
  // error: go_to must be given the type of input that its step takes
  weir::go_to(charge);
  // error: the handler must take (weir::Context&, const Input&)
  charge.execute([](weir::Context&, const std::string&) { return weir::complete(); });
  // error: the handler must take (weir::Context&, const Input&)
  charge.execute([](int) { return weir::complete(); });
  // error: wait_for returns a weir::Wait, execute a weir::Decision
  charge.execute([](weir::Context&) { return 7; });
}

void handlers(weir::Runtime& runtime) {
  // error: the handler must take a weir::MessageContext&, the queue's type of payload, or both
  runtime.consume(weir::Queue<int>{"numbers"}, [](const std::string&) {});
  // error: a processor's handler must be const, and take the log's value
  runtime.process("sums", weir::Log<int>{"numbers"}, [](const std::string&) {});
}
