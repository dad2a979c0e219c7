#include "sim/service/running_service.h"

#include <netinet/in.h>

#include <algorithm>

#include "store/base/text.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;

constexpr auto command_timeout = 60s;

bool accepts_connections(int port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!probe) return false;
  const timeval patience{0, 100'000};
  setsockopt(probe.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

RunningService::Group::Group(const Workspace& folder, const Program& program)
    : workspace(folder), child(Child::spawn(program)) {
  workspace.watch_group(child.pid());
}

RunningService::Group::~Group() {
  const auto group = child.pid();
  child.kill();
  workspace.forget_group(group);
}

RunningService::RunningService(const Service& service, const Sale& sale, const Workspace& workspace,
                               const std::string& redis_server, const TokenRedactor& redact,
                               Proxy::Observer& observer)
    : service_(service),
      sale_(sale),
      workspace_(workspace),
      redact_(redact),
      redis_program_(find_redis_server(redis_server)),
      redis_(start_redis()),
      proxy_(redis_->address(), sale.nodes, service.lock_keys, observer) {}

std::unique_ptr<RedisServer> RunningService::start_redis() {
  auto server = std::make_unique<RedisServer>(redis_program_, workspace_.short_path(),
                                              fmt::format("redis-{}", redis_starts_++));
  server->await_ready();
  return server;
}

void RunningService::open() {
  run("reset", service_.reset);
  run("seed-redis", service_.seed_redis);
  for (std::set<int> taken; std::ssize(ports_) < sale_.nodes;) {
    if (const int port = free_loopback_port(); taken.insert(port).second)
      ports_[static_cast<int>(taken.size())] = port;
  }
  for (int node = 1; node <= sale_.nodes; ++node) start_node(node);
  for (int node = 1; node <= sale_.nodes; ++node) await_start(node);
}

bool RunningService::await(Duration limit, const std::function<bool()>& holds) {
  for (const auto deadline = steady_now() + limit; !holds(); proxy_.pump(1ms)) {
    check_interrupt();
    for (const auto& [node, group] : nodes_) {
      if (const auto ending = group.child.ending()) {
        throw EnvironmentError("the service's node {} {}, with {}. Its last output:{}", node,
                               ready_.contains(node) ? "died unasked" : "did not start: it ended",
                               *ending, output_of(node));
      }
    }
    if (steady_now() > deadline) return false;
  }
  return true;
}

std::string RunningService::output_of(int node) const {
  return redact_(tail_of(workspace_.path() / fmt::format("node-{}.log", node)));
}

void RunningService::start_node(int node) {
  auto start = program(service_.start, node, fmt::format("node-{}", node));
  start.output = start.errors;
  for (const auto& [name, value] : service_.environment)
    start.environment.push_back(name + "=" + filled(value, node));
  ready_.erase(node);
  nodes_.try_emplace(node, workspace_, start);
}

void RunningService::await_start(int node) {
  if (!await(service_.start_timeout, [&] { return accepts_connections(port(node)); })) {
    throw EnvironmentError(
        "the service's node {} did not start: nothing listened on 127.0.0.1 at {{port}} within "
        "{:g} s "
        "(start-timeout). Its last output:{}",
        node, in_seconds(service_.start_timeout), output_of(node));
  }
  ready_.insert(node);
}

void RunningService::restart_redis() {
  redis_ = start_redis();
  proxy_.use(redis_->address());
  run("seed-redis", service_.seed_redis);
  // An id counter now repeats itself, and within one second so would the ids that it makes.
  await(2s, [start = std::time(nullptr)] { return std::time(nullptr) != start; });
}

std::string RunningService::filled(std::string text, int node) const {
  const std::map<std::string, std::string> values{
      {"{node}", std::to_string(node)},
      {"{port}", node == 0 ? "{port}" : std::to_string(port(node))},
      {"{redis_host}", "127.0.0.1"},
      {"{redis_port}", std::to_string(proxy_.port(node))},
      {"{redis_url}", fmt::format("redis://127.0.0.1:{}", proxy_.port(node))},
      {"{stock}", std::to_string(sale_.stock)},
      {"{users}", std::to_string(sale_.users)}};
  for (const auto& [name, value] : values) text = replace_all(std::move(text), name, value);
  return text;
}

Program RunningService::program(const std::string& command, int node,
                                const std::string& name) const {
  return {{"/bin/sh", "-c", filled(command, node)},
          service_.folder,
          workspace_.path() / (name + ".out"),
          workspace_.path() / (name + ".log")};
}

std::string RunningService::run(std::string_view key, const std::string& command) {
  if (command.empty()) return "";
  auto state = program(command, 0, "state");
  for (const auto& [name, value] : service_.environment)
    state.environment.push_back(name + "=" + filled(value, 0));
  std::filesystem::remove(state.output);
  std::filesystem::remove(state.errors);
  const Group group(workspace_, state);
  await(command_timeout, [&] { return group.child.ending().has_value(); });
  if (!group.child.succeeded()) {
    const bool spoke = std::filesystem::file_size(state.errors) > 0;
    throw EnvironmentError("the `{}` command failed ({}). Its last output:{}", key,
                           group.child.ending().value_or("no end within 60 s"),
                           redact_(tail_of(spoke ? state.errors : state.output)));
  }
  return read_text_file(state.output, 512 * megabyte);
}

template <class Parse>
auto RunningService::read(std::string_view key, const std::string& command, Parse parse) {
  const auto text = run(key, command);
  try {
    return parse(text);
  } catch (const UsageError& cause) {
    throw UsageError("cannot read what the `{}` command printed: {}. Its last output:{}", key,
                     cause.what(), redact_(tail_of(workspace_.path() / "state.out")));
  }
}

std::vector<Order> RunningService::read_orders(Ids& ids) {
  return read("orders", service_.orders,
              [&](std::string_view text) { return parse_orders(text, ids); });
}

std::int64_t RunningService::read_stock() { return read("stock", service_.stock, parse_stock); }

}  // namespace seckill
