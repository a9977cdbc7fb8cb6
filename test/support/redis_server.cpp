#include "test/support/redis_server.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <hiredis/hiredis.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/support/eventually.hpp"

namespace weir::test {
namespace {

/// The socket stays bound until the process ends, so the system gives its port to no other test, even while
/// the server is down. It never listens, so the server, which also sets SO_REUSEADDR, can bind beside it.
std::uint16_t reserve_port() {
  const int fd = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  ::setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return bind_to_loopback(fd);
}

pid_t spawn(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  if (child > 0) return child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::close_range(3, ~0U, 0);
  if (::getppid() == parent) ::execvp(argv[0], argv.data());
  ::_exit(127);
}

auto connect_to(const std::string& socket) {
  std::unique_ptr<redisContext, decltype(&::redisFree)> context{::redisConnectUnix(socket.c_str()),
                                                                ::redisFree};
  if (context->err != 0) throw std::runtime_error{context->errstr};
  return context;
}

std::string to_text(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_ERROR) throw std::runtime_error{reply.str};
  if (reply.type == REDIS_REPLY_INTEGER) return std::to_string(reply.integer);
  if (reply.str != nullptr) return {reply.str, reply.len};
  std::string lines;
  for (const redisReply* element : std::span{reply.element, reply.elements})
    lines += to_text(*element) + '\n';
  return lines;
}

}  // namespace

std::uint16_t bind_to_loopback(int socket) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket, generic, size) != 0 || ::getsockname(socket, generic, &size) != 0) {
    throw std::system_error{errno, std::generic_category(), "no free port"};
  }
  return ntohs(address.sin_port);
}

RedisServer::RedisServer(std::vector<std::string> settings, const std::string& config)
    : settings_{std::move(settings)}, port_{reserve_port()}, spare_port_{reserve_port()} {
  folder_.write("redis.conf", config);
  if (start()) return;
  throw std::runtime_error{"redis-server did not start. Is it installed?\n" + folder_.read("redis.log")};
}

RedisServer::~RedisServer() { kill(); }

bool RedisServer::start() {
  const std::pair<std::string, std::string> defaults[] = {
      {"--bind", "127.0.0.1"},   {"--port", std::to_string(port_)},    {"--unixsocket", socket()},
      {"--dir", folder_.path()}, {"--logfile", folder_ / "redis.log"}, {"--save", ""},
      {"--appendonly", "yes"},   {"--appendfsync", "always"}};
  const char* program = std::getenv("WEIR_TEST_REDIS");
  std::vector<std::string> words{program == nullptr ? "redis-server" : program, folder_ / "redis.conf"};
  for (const auto& [name, value] : defaults) words.insert(words.end(), {name, value});
  words.insert(words.end(), settings_.begin(), settings_.end());
  std::ranges::replace(words, std::string{"{port}"}, std::to_string(port_));
  std::ranges::replace(words, std::string{"{spare port}"}, std::to_string(spare_port_));
  if (std::ranges::find(settings_, "--user") != settings_.end()) {
    // A Sentinel has its servers write their users to the file, and Redis refuses to be told of one twice.
    std::string config = folder_.read("redis.conf");
    boost::replace_all(config, "\nuser ", "\n# user ");
    folder_.write("redis.conf", config);
  }
  std::filesystem::remove(folder_ / "redis.log");
  pid_ = spawn(std::move(words));

  // The log tells of this very process, whatever its password, and whoever else has the port.
  const bool settled = eventually([this] {
    if (::waitpid(pid_, nullptr, WNOHANG) == pid_) pid_ = 0;
    const std::string log = folder_.read("redis.log");
    return pid_ == 0 || log.contains("eady to accept connections") || log.contains("Sentinel ID is");
  });
  if (!settled) kill();
  return pid_ != 0;
}

void RedisServer::kill() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(std::exchange(pid_, 0), nullptr, 0);
  frozen_ = false;
}

void RedisServer::restart() {
  kill();
  if (!eventually([this] { return start(); })) {
    throw std::runtime_error{"redis-server did not restart\n" + folder_.read("redis.log")};
  }
}

void RedisServer::freeze() const {
  if (pid_ == 0) return;
  ::kill(pid_, SIGSTOP);
  ::waitpid(pid_, nullptr, WUNTRACED);
  frozen_ = true;
}

void RedisServer::thaw() const {
  if (pid_ != 0) ::kill(pid_, SIGCONT);
  frozen_ = false;
}

void RedisServer::lose_replies() const {
  const auto context = connect_to(socket());
  ::freeReplyObject(::redisCommand(context.get(), "PING"));
  freeze();
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  // It replies only after it has read from every connection that is ready, and this one is the last of them.
  ::redisAppendCommand(context.get(), "CLIENT KILL TYPE normal");
  ::redisBufferWrite(context.get(), nullptr);
  thaw();
  void* reply = nullptr;
  ::redisGetReply(context.get(), &reply);
  ::freeReplyObject(reply);
}

std::string RedisServer::command(const std::vector<std::string>& words) const {
  const auto context = connect_to(socket());
  std::vector<const char*> argv;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    argv.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<void, decltype(&::freeReplyObject)> reply{
      ::redisCommandArgv(context.get(), static_cast<int>(argv.size()), argv.data(), sizes.data()),
      ::freeReplyObject};
  if (!reply) throw std::runtime_error{context->errstr};
  return to_text(*static_cast<const redisReply*>(reply.get()));
}

bool RedisServer::comes_to_say(const std::vector<std::string>& words, const std::string& part) const {
  return eventually([&] {
    if (command(words).contains(part)) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    return false;
  });
}

}  // namespace weir::test
