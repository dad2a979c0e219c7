// How the nodes of a RunningService start, fail and end.
#include "sim/service/stores/key_names.h"
#include "sim/service/system/node_log.h"
#include "sim/service/system/running_service.h"
#include "store/base/text.h"
#include "store/base/text_file.h"
#include "store/os/loopback.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

std::string with_spaces_before(const std::vector<Message>& sentences) {
  std::string text;
  for (const auto& sentence : sentences) text += " " + sentence.text();
  return text;
}

}  // namespace

void RunningService::check_needs() {
  refusals_.check(roster_);
  if (const auto* stubs = stores_.stubs(); stubs && stubs->unmatched()) {
    const auto& request = stubs->unmatched().value_or(HttpRequest{});
    throw UsageError("error.no-matching-stub",
                     {{"method", request.method}, {"path", redact(escaped_bytes(request.path()))}});
  }
  // A Redis client may ask for a cluster, and go on without one.
  for (const auto& store : stores_.all()) {
    for (int node = 1; store.get() != &redis() && node <= roster_.size(); ++node) {
      if (!stores_.traffic(node, *store).unsupported.empty())
        throw UsageError("error.cannot-be-tested",
                         {{"node", roster_.name_of(node)},
                          {"why", with_spaces_before(stores_.unmet_wishes_of(node))}});
    }
  }
}

std::string RunningService::last_output_of(int node) const { return redact(tail_of(log_of(node))); }

void RunningService::check_nodes() {
  for (int node = 1; node <= roster_.size(); ++node) {
    if (!is_running(node)) continue;
    if (const auto ports = guard_.ports().candidates_of(node); ports.size() > 1)
      throw UsageError("error.several-ports",
                       {{"ports", fmt::to_string(fmt::join(ports, ", "))}, {"port", ports.back()}});
    const auto ending = process(node).ending();
    if (!ending) continue;
    if (!ready_.contains(node) || !excused_.contains(node))
      fail(node, say("node.ended",
                     {{"what", ready_.contains(node) ? say("node.died") : say("node.ended-early")},
                      {"ending", *ending}}));
    has_died_late_ = has_died_late_ || !has_struck_;
    kill_node(node);
  }
}

void RunningService::excuse_deaths_of(const std::set<int>& nodes) {
  has_struck_ = true;
  excused_.insert(nodes.begin(), nodes.end());
}

void RunningService::fail(int node, const std::string& what) const {
  auto message = say("node.failed", {{"node", roster_.name_of(node)},
                                     {"what", what},
                                     {"why", with_spaces_before(stores_.unmet_wishes_of(node))}});
  const auto refused = ready_.contains(node) ? std::nullopt : refusals_.last_of(node);
  if (refused)
    message +=
        say("node.was-refused", {{"address", refused->text()}, {"remedy", remedy_for(*refused)}});
  const auto last_lines = last_output_of(node);
  if (const auto error = redact(error_in(read_log(log_of(node))));
      last_lines.find(error.substr(0, 100)) == std::string::npos)
    message += say("node.error", {{"space", message.ends_with('\n') ? "" : " "}, {"error", error}});
  throw NodeFailure(
      node, message + (message.ends_with('\n') ? "" : " ") + say("node.last-output") + last_lines,
      refused.has_value());
}

void RunningService::use_single_copies(bool is_on) {
  roster_.use_single_copies(is_on);
  for (int node = 1; node <= roster_.size(); ++node) {
    if (!roster_.is_in_use(node)) kill_node(node);
  }
}

bool RunningService::lacks_nodes() const {
  for (int node = 1; node <= roster_.size(); ++node) {
    if (roster_.is_in_use(node) && !is_running(node)) return true;
  }
  return false;
}

void RunningService::kill_node(int node) {
  nodes_.erase(node);
  guard_.forget(node);
}

void RunningService::kill_nodes() {
  for (int node = 1; node <= roster_.size(); ++node) kill_node(node);
  end_excuses();
}

Child RunningService::start_guarded(int node, const Program& program) {
  refusals_.note_start(node);
  return guard_.start(node, stores_.ports_of(node), program);
}

void RunningService::await_broker() {
  const auto* broker = stores_.broker();
  const auto has_started = [&] {
    listener_.progress(0, 0, say("progress.broker"));
    return broker->has_started();
  };
  if (broker && !await(2min, has_started, 20ms)) throw EnvironmentError("error.rabbitmq-slow");
}

void RunningService::start_node(int node) {
  const auto& spec = roster_.program_of(node);
  auto start = program(spec.start, node, fmt::format("node-{}", node));
  start.output = start.errors;
  std::error_code is_first;
  const auto printed = std::filesystem::file_size(start.output, is_first);
  pasts_[node] = {is_first ? 0 : printed, stores_.count_of(node, &Relay::Traffic::connections),
                  stores_.count_of(node, &Relay::Traffic::fetches)};
  ready_.erase(node);
  nodes_.try_emplace(node, start_guarded(node, start), start.mark);
}

std::string RunningService::lack_of(int node) const {
  const auto& spec = roster_.program_of(node);
  const auto& past = pasts_.at(node);
  if (spec.serves_http && !accepts_connections(http_port_of(node)))
    return spec.is_told_its_port ? say("node.not-at-its-port") : say("node.no-port");
  if (!spec.ready.empty() &&
      text_from(log_of(node), past.printed).find(spec.ready) == std::string::npos)
    return say("node.not-ready", {{"text", spec.ready}});
  if (!spec.serves_http && spec.ready.empty() &&
      stores_.count_of(node, &Relay::Traffic::connections) == past.connections)
    return say("node.no-store");
  return "";
}

void RunningService::await_ready(int node) {
  const auto& spec = roster_.program_of(node);
  const auto is_ready = [&] {
    listener_.progress(std::ssize(ready_), roster_.size(), say("progress.nodes"));
    return lack_of(node).empty();
  };
  if (!await(service_.start_timeout, is_ready))
    fail(node, say("node.too-slow",
                   {{"lack", lack_of(node)},
                    {"seconds", fmt::format("{:g}", in_seconds(service_.start_timeout))}}));
  if (spec.serves_http) {
    rest_.note_start(node, http_port_of(node));
  } else {
    rest_.note_start_of_worker(node, guard_.has_seen_client_in(node) ||
                                         !service_.network.is_guarded ||
                                         stores_.count_of(node, &Relay::Traffic::connections) == 0);
  }
  ready_.insert(node);
}

// A worker may sleep between its first connection and its look at its real queue, as Celery's does.
// At its first start we wait until it has opened nothing new for a while, and later as long as that
// took.
void RunningService::let_workers_settle(std::vector<int> workers) {
  constexpr auto quiet = 1500ms, longest = 10000ms;
  std::erase_if(workers, [&](int node) { return !roster_.program_of(node).ready.empty(); });
  if (workers.empty()) return;
  const auto openings = [&] {
    std::int64_t count = 0;
    for (const int node : workers)
      count += stores_.count_of(node, &Relay::Traffic::connections) +
               std::ssize(stores_.redis_traffic(node).queues);
    return count;
  };
  const auto fetch_again = [&] {
    return std::ranges::all_of(workers, [&](int node) {
      const auto earlier = pasts_.at(node).fetches;
      return earlier == 0 || stores_.count_of(node, &Relay::Traffic::fetches) > earlier;
    });
  };
  const auto began = steady_now();
  if (settling_) {
    await(longest, [&] { return fetch_again() && steady_now() - began >= settling_; });
    return;
  }
  auto last_news = began;
  await(longest, [&, known = openings()]() mutable {
    if (std::exchange(known, openings()) != known) last_news = steady_now();
    return steady_now() - last_news > quiet;
  });
  settling_ = (last_news - began) * 5 / 4;
}

// A node may call a further service as it starts, and a worker may need what a node has set up. A
// program may also create its tables, so at first one copy of it starts alone.
void RunningService::start_nodes() {
  std::map<std::pair<int, bool>, std::vector<int>> rounds;
  std::vector<int> workers;
  for (int node = 1; node <= roster_.size(); ++node) {
    const auto& spec = roster_.program_of(node);
    if (is_running(node) || !roster_.is_in_use(node)) continue;
    const bool is_first_start = !own_ports_.contains(node);
    const int rank = spec.serves_http ? static_cast<int>(!roster_.is_process(node)) : 2;
    rounds[{rank, is_first_start && database() && roster_.copy_of(node) > 1}].push_back(node);
    if (!spec.serves_http) workers.push_back(node);
    if (is_first_start) own_ports_[node] = free_loopback_port();
    const bool knows_its_port = spec.is_told_its_port || !spec.serves_http;
    guard_.ports().expect(node, own_ports_.at(node), spec.port || !knows_its_port ? spec.port : 0);
  }
  for (const auto& [round, nodes] : rounds) {
    for (const int node : nodes) start_node(node);
    for (const int node : nodes) await_ready(node);
  }
  if (!rounds.empty())
    listener_.progress(std::ssize(ready_), roster_.size(), say("progress.nodes"));
  if (workers.empty()) return;
  // One that ends before it rests has not started.
  for (const int node : workers) ready_.erase(node);
  let_workers_settle(workers);
  await_rest();
  check_nodes();
  ready_.insert(workers.begin(), workers.end());
}

}  // namespace seckill::racing
