// A progress strategy for a handler that buffers: it writes the buffer out once that is large, or has waited,
// and only then lets the token pass. A crash repeats what was still in the buffer, and loses nothing.

#include <atomic>
#include <chrono>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weir/weir.hpp>

namespace {

using namespace std::chrono_literals;
using Rows = std::vector<std::string>;

std::atomic<std::size_t> uploads = 0;
std::atomic<std::size_t> rows_uploaded = 0;

void upload(const Rows& rows) {
  ++uploads;
  rows_uploaded += rows.size();
}

class UploadThenStore final : public weir::SegmentProgressStrategy {
 public:
  explicit UploadThenStore(weir::SegmentProgressContext context) : context_{std::move(context)} {}

  std::any before_batch() override { return &rows_; }

  void on_commit(weir::SegmentTransaction& transaction) override {
    if (rows_.size() < 1000 && context_.now() < due_) return context_.schedule_worker(due_ - context_.now());
    on_release(transaction);
  }

  void on_abort() override { aborted_ = true; }

  void on_release(weir::SegmentTransaction& transaction) override {
    if (aborted_) return;  // the buffer may hold part of a batch that failed
    if (!rows_.empty()) upload(std::exchange(rows_, {}));
    context_.persist(context_.last_consumed_token(), transaction);
    due_ = context_.now() + 200ms;
  }

 private:
  weir::SegmentProgressContext context_;
  weir::Time due_ = context_.now() + 200ms;
  Rows rows_;
  bool aborted_ = false;
};

}  // namespace

int main() {
  const weir::Log<std::string> clicks{"clicks"};
  weir::Runtime runtime{{.store = ":memory:"}};
  std::vector<weir::Event<std::string>> events;
  events.reserve(5000);
  for (int click = 0; click < 5000; ++click)
    events.push_back({"user-" + std::to_string(click % 50), "/home"});
  runtime.log(clicks).append(events).get();

  const auto buffer = [](weir::EventContext& ctx, const std::string& page) {
    ctx.checkpoint_handle<Rows*>()->push_back(ctx.key() + ',' + page);
  };
  const auto strategy = [](weir::SegmentProgressContext context) {
    return std::make_unique<UploadThenStore>(std::move(context));
  };
  runtime.process("archive", clicks, buffer, {.segments = 2, .progress = strategy}).caught_up().get();

  std::cout << rows_uploaded << " rows in " << uploads << " uploads\n";
  return rows_uploaded == events.size() ? 0 : 1;
}
