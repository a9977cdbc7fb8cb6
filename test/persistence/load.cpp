#include "test/persistence/load.hpp"

namespace weir::test {
namespace {

constexpr std::uint64_t commits_per_round = 5;

}  // namespace

Load::Load(const std::string& url, std::vector<Scope> scopes)
    : opened_{url, {.deadline = 120s}}, scopes_{std::move(scopes)}, fences_(scopes_.size()) {
  for (std::size_t i = 0; i < scopes_.size(); i += 2)
    fences_[i] = opened_.store->acquire(scopes_[i], "lease", "load", 1h, {}).get().fence;
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    try {
      run(stop);
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
  }};
}

void Load::run(const std::stop_token& stop) {
  for (std::uint64_t number = 0; !stop.stop_requested(); ++rounds_) {
    std::vector<Future<CommitResult>> results;
    while (number < (rounds_ + 1) * commits_per_round) {
      const std::string value = std::to_string(++number);
      for (std::size_t i = 0; i < scopes_.size(); ++i) {
        Commit commit{.scope = scopes_[i], .writes = {Append{"log", value}, Increment{"count"}}};
        if (fences_[i]) commit.owner = Ownership{"lease", *fences_[i], number};
        results.push_back(opened_.store->commit(std::move(commit)));
      }
    }
    for (const auto& result : results) {
      if (!result.wait_for(120s) || result.get().status != applied) throw Error{"a commit was not applied"};
    }
  }
}

bool Load::goes_on() const {
  return eventually([this, before = rounds_.load()] { return rounds_ >= before + 2; }, 60s);
}

void Load::finish_and_check() {
  thread_.request_stop();
  thread_.join();
  BOOST_TEST(failure_ == "");
  const std::uint64_t count = rounds_ * commits_per_round;
  for (const Scope& in : scopes_) {
    std::uint64_t number = 0;
    for (const LogEntry& entry : opened_.store->read(in, "log", {}, SIZE_MAX).get())
      BOOST_REQUIRE_EQUAL(entry.value, std::to_string(++number));
    BOOST_TEST(number == count);
    BOOST_TEST(opened_.store->get(in, {"count"}).get().at(0).value_or("") == std::to_string(count));
  }
}

}  // namespace weir::test
