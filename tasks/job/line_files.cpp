#include "tasks/job/line_files.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <thread>

#include <boost/crc.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/codec.hpp>
#include <weir/detail/text.hpp>
#include <weir/limits.hpp>

#include "tasks/descriptor.hpp"

namespace weir::tasks {
namespace {

/// A regular file that is locked while it is open, so that no step writes what another reads or writes.
class LockedFile {
 public:
  LockedFile(const CommandSite& site, const StepContext& step, int flags, int lock, bool has_checkpoint)
      : path_{std::filesystem::path{site.dir} / step.property("path")},
        file_{::open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666), "open " + path_} {
    struct stat facts{};
    check(::fstat(file_.get(), &facts), "examine");
    if (!S_ISREG(facts.st_mode))
      throw Error{path_ + " is not a regular file, so a step could not resume in it"};
    const auto is_in_use = [&] { return ::flock(file_.get(), lock | LOCK_NB) != 0 && errno == EWOULDBLOCK; };
    if (!is_in_use()) return;
    if (!has_checkpoint && !step.resumed()) throw Error{path_ + " is in use by another reader or writer"};
    // The step's last owner may be frozen, and write once more when it wakes.
    site.on_error_line(step.step_name(), fmt::format("waiting for another process to let go of {}", path_));
    while (is_in_use()) {
      if (step.stop_requested()) throw Stopped{};
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
  }
  /// A command that is being started has a copy of the descriptor for a moment, which would keep the lock.
  ~LockedFile() { ::flock(file_.get(), LOCK_UN); }

  const std::string& path() const { return path_; }

  /// Adds up to `size` bytes to the text, and says how many.
  std::size_t read(std::uint64_t offset, std::size_t size, std::string& text) const {
    const std::size_t before = text.size();
    text.resize(before + size);
    const auto count =
        TEMP_FAILURE_RETRY(::pread(file_.get(), &text[before], size, static_cast<off_t>(offset)));
    text.resize(before + std::max<ssize_t>(count, 0));
    return check(count, "read");
  }

  void write(std::uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
      const std::size_t count = check(
          TEMP_FAILURE_RETRY(::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset))),
          "write");
      bytes.remove_prefix(count);
      offset += count;
    }
  }

  void cut_to(std::uint64_t size) const {
    check(::ftruncate(file_.get(), static_cast<off_t>(size)), "truncate");
  }
  void sync() const { check(::fdatasync(file_.get()), "sync"); }
  /// Makes the file's name durable.
  void sync_folder() const {
    const std::string folder = std::filesystem::absolute(path_).parent_path();
    check(::fsync(Descriptor{::open(folder.c_str(), O_RDONLY | O_CLOEXEC), "open " + folder}.get()),
          "sync the folder of");
  }

  /// An offset, with a checksum of what comes just before it.
  std::string checkpoint_at(std::uint64_t offset) const {
    const std::size_t size = std::min<std::uint64_t>(offset, 4096);
    std::string bytes;
    read(offset - size, size, bytes);
    boost::crc_32_type checksum;
    checksum.process_bytes(bytes.data(), bytes.size());
    return Codec<std::vector<std::uint64_t>>::encode({offset, bytes.size(), checksum.checksum()});
  }

  /// Throws if this cannot be the file that the checkpoint was taken of.
  std::uint64_t offset_in(const std::optional<std::string>& checkpoint) const {
    if (!checkpoint) return 0;
    const std::uint64_t offset = Codec<std::vector<std::uint64_t>>::decode(*checkpoint).at(0);
    if (checkpoint_at(offset) == *checkpoint) return offset;
    throw Error{
        fmt::format("{} has changed before byte {}, where the step's last checkpoint is", path_, offset)};
  }

 private:
  std::size_t check(ssize_t result, std::string_view action) const {
    if (result < 0) throw_errno(fmt::format("{} {}", action, path_));
    return static_cast<std::size_t>(result);
  }

  std::string path_;
  Descriptor file_;
};

class LineReader final : public ItemReader<std::string> {
 public:
  explicit LineReader(std::shared_ptr<const CommandSite> site) : site_{std::move(site)} {}

  void open(StepContext& context, const std::optional<std::string>& checkpoint) override {
    raw_ = context.find_property<bool>("raw").value_or(false);
    file_.emplace(*site_, context, O_RDONLY, LOCK_SH, checkpoint.has_value());
    offset_ = file_->offset_in(checkpoint);
    buffer_.clear();
    unread_ = {};
    if (raw_ || offset_ > 0) return;
    read_more();
    if (detail::is_utf16(unread_)) throw Error{file_->path() + " is in UTF-16; convert it to UTF-8"};
    if (unread_.starts_with(detail::byte_order_mark)) pass(detail::byte_order_mark.size());
  }

  std::optional<std::string> read(StepContext& /*context*/) override {
    std::size_t size = unread_.find('\n');
    if (size == std::string_view::npos) size = read_to_line_end();
    if (unread_.empty()) return std::nullopt;
    std::string_view line = unread_.substr(0, size);
    pass(std::min(size + 1, unread_.size()));
    if (!raw_ && line.ends_with('\r')) line.remove_suffix(1);
    return std::optional<std::string>{std::in_place, line};
  }

  std::optional<std::string> checkpoint(StepContext& /*context*/) override {
    return file_->checkpoint_at(offset_);
  }
  void close(StepContext& /*context*/) override { file_.reset(); }

 private:
  void pass(std::size_t size) {
    unread_.remove_prefix(size);
    offset_ += size;
  }

  bool read_more() {
    buffer_.erase(0, buffer_.size() - unread_.size());
    buffer_.reserve(buffer_.size() + limits::chunk_size);
    unread_ = buffer_;
    const std::size_t count = file_->read(offset_ + buffer_.size(), limits::chunk_size, buffer_);
    unread_ = buffer_;
    return count > 0;
  }

  /// Gives the line's size. One that is too long is passed, so that its error can be skipped.
  std::size_t read_to_line_end() {
    const std::uint64_t start = offset_;
    std::size_t size = std::string_view::npos;
    while (size == std::string_view::npos) {
      if (unread_.size() > limits::line_size.most) pass(unread_.size());
      const std::size_t searched = unread_.size();
      size = read_more() ? unread_.find('\n', searched) : searched;
    }
    const std::uint64_t whole = offset_ - start + size;
    if (whole <= limits::line_size.most) return size;
    pass(std::min(size + 1, unread_.size()));
    limits::line_size.check(whole, fmt::format("the line at byte {} of {}", start, file_->path()));
    return size;
  }

  const std::shared_ptr<const CommandSite> site_;
  std::optional<LockedFile> file_;
  bool raw_ = false;
  std::string buffer_;
  /// The end of the buffer, and its place in the file.
  std::string_view unread_;
  std::uint64_t offset_ = 0;
};

class LineWriter final : public ItemWriter<std::string> {
 public:
  explicit LineWriter(std::shared_ptr<const CommandSite> site) : site_{std::move(site)} {}

  void open(StepContext& context, const std::optional<std::string>& checkpoint) override {
    file_.emplace(*site_, context, checkpoint ? O_RDWR : O_RDWR | O_CREAT, LOCK_EX, checkpoint.has_value());
    size_ = file_->offset_in(checkpoint);
    file_->cut_to(size_);
    if (!checkpoint) file_->sync_folder();
  }

  void write(StepContext& /*context*/, std::span<const std::string> lines) override {
    std::uint64_t end = size_;
    const auto flush = [&] {
      file_->write(end, buffer_);
      end += buffer_.size();
      buffer_.clear();
    };
    try {
      for (const std::string& line : lines) {
        (buffer_ += line) += '\n';
        if (buffer_.size() >= limits::chunk_size) flush();
      }
      flush();
    } catch (const Error&) {
      // The list may be skipped or written again, so none of it stays.
      buffer_.clear();
      file_->cut_to(size_);
      throw;
    }
    size_ = end;
  }

  std::optional<std::string> checkpoint(StepContext& /*context*/) override {
    file_->sync();
    return file_->checkpoint_at(size_);
  }
  void close(StepContext& /*context*/) override { file_.reset(); }

 private:
  const std::shared_ptr<const CommandSite> site_;
  std::optional<LockedFile> file_;
  std::uint64_t size_ = 0;
  std::string buffer_;
};

detail::ArtifactMaker with_path(detail::ArtifactMaker maker) {
  maker.required = "path";
  maker.required_is_output = maker.writes != nullptr;
  return maker;
}

}  // namespace

detail::ArtifactMaker line_reader(std::shared_ptr<const CommandSite> site) {
  return with_path(detail::maker_of<LineReader>("weir.lineReader", std::move(site)));
}
detail::ArtifactMaker line_writer(std::shared_ptr<const CommandSite> site) {
  return with_path(detail::maker_of<LineWriter>("weir.lineWriter", std::move(site)));
}

}  // namespace weir::tasks
