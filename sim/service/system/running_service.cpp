#include "sim/service/system/running_service.h"

#include <poll.h>

#include <algorithm>
#include <future>

#include "sim/service/stores/key_names.h"
#include "sim/service/system/node_log.h"
#include "store/base/text.h"
#include "store/base/text_file.h"
#include "store/os/interrupt.h"
#include "store/os/loopback.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

constexpr auto command_timeout = 60s;

std::string with_spaces_before(const std::vector<Message>& sentences) {
  std::string text;
  for (const auto& sentence : sentences) text += " " + sentence.text();
  return text;
}

}  // namespace

RunningService::RunningService(const Service& service, const Sale& sale,
                               const ServiceOptions& options, int nodes, const Workspace& workspace,
                               const ServiceListener& listener)
    : service_(service),
      sale_(sale),
      workspace_(workspace),
      listener_(listener),
      buyers_(service),
      roster_(service, nodes),
      stores_(service, options, workspace, roster_,
              [this](int node) { return http_port_of(node); }),
      guard_(service),
      rest_(workspace.run_mark()),
      stock_(sale.stock) {}

RunningService::~RunningService() {
  nodes_.clear();
  try {
    for (int node = 1; node <= roster_.size(); ++node) {
      if (std::filesystem::exists(log_of(node)))
        listener_.keep_log(node, redact(read_log(log_of(node))));
    }
  } catch (const std::exception&) {
    (void)std::fputs("seckill-sim: could not keep the nodes' logs\n", stderr);
  }
}

std::vector<int> RunningService::descriptors() const {
  auto all = guard_.descriptors();
  all.push_back(stores_.relay().descriptor());
  return all;
}

// Returns whether anything has moved.
bool RunningService::serve() {
  const bool has_ruled = guard_.serve();
  for (const auto& refusal : guard_.take_refusals()) {
    const bool has_request = std::ranges::count(nodes_of_tickets_, refusal.node,
                                                [](const auto& row) { return row.second; }) > 0;
    if (!ready_.contains(refusal.node)) {
      refusals_.add(refusal, Refusals::Time::starting);
    } else {
      refusals_.add(refusal, has_request || is_schedule_running_ ? Refusals::Time::serving
                                                                 : Refusals::Time::idle);
    }
  }
  return relay().serve() || has_ruled;
}

bool RunningService::await(Duration limit, const std::function<bool()>& holds, Duration interval) {
  for (const auto deadline = steady_now() + limit;; http_.wait(descriptors(), interval)) {
    serve();
    http_.poll();
    if (holds()) return true;
    check_now_and_then();
    if (steady_now() > deadline) return false;
  }
}

void RunningService::check_now_and_then() {
  if (steady_now() < next_check_) return;
  next_check_ = steady_now() + 10ms;
  check_interrupt();
  check_needs();
  check_nodes();
  listener_.still_at_work();
}

void RunningService::await_rest(const std::function<bool()>& stores_rest,
                                const std::function<void()>& gather) {
  // This much silence stands in for rest where the kernel cannot tell us.
  constexpr auto silence = 15ms;
  std::set<int> running;
  for (const auto& [node, group] : nodes_) running.insert(node);
  std::vector<pollfd> work;
  for (const int descriptor : descriptors()) work.push_back({descriptor, POLLIN, 0});
  const auto has_moved = [&] {
    const bool http_has_moved = http_.has_work();
    http_.poll();
    gather();
    return serve() || http_has_moved;
  };
  bool are_stores_at_rest = false;
  for (auto last_heard = steady_now();; check_now_and_then()) {
    if (has_moved()) {
      last_heard = steady_now();
      are_stores_at_rest = false;
      rest_.note_traffic();
      continue;
    }
    are_stores_at_rest = are_stores_at_rest || stores_rest();
    // Within a schedule, only what passes through the relay can set the broker going.
    const auto stirs = stores_.count_at(stores_.broker(), &Relay::Traffic::stirs);
    if (stores_.broker() && (stirs != broker_rested_at_ || !is_schedule_running_))
      running.insert(RabbitServer::part_of_mark);
    const auto state = are_stores_at_rest ? rest_.read(running) : RestWatch::State::at_work;
    const bool is_guess = state == RestWatch::State::unknown && steady_now() - last_heard > silence;
    if (state == RestWatch::State::at_rest || is_guess) {
      has_guessed_rest_ = has_guessed_rest_ || is_guess;
      broker_rested_at_ = stirs;
      if (!has_moved()) return;
      rest_.note_traffic();
      last_heard = steady_now();
      are_stores_at_rest = false;
    } else if (state != RestWatch::State::has_worked) {
      const auto nap = std::clamp<Duration>((steady_now() - last_heard) / 4, 100us, 3ms);
      const timespec time{0, std::chrono::nanoseconds(nap).count()};
      ppoll(work.data(), work.size(), &time, nullptr);
    }
  }
}

void RunningService::let_pass(Duration duration) {
  await(duration, [] { return false; });
}

bool RunningService::run_own_work(const std::function<void()>& work) {
  const auto calls = [&] { return stores_.count_at(database(), &Relay::Traffic::calls); };
  const auto calls_before = calls();
  auto done = std::async(std::launch::async, work);
  const auto ends_within = [&](Duration time) {
    return done.wait_for(time) == std::future_status::ready;
  };
  // Most of our SQL is quick, and is best run while the nodes stand still.
  if (!ends_within(20ms)) await(command_timeout, [&] { return ends_within(0s); }, 1ms);
  done.get();
  return calls() > calls_before;
}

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

std::set<RedisKey> RunningService::streams() const {
  std::set<RedisKey> keys;
  for (const auto& [key, command] : stores_.redis_queues()) {
    if (command.starts_with('X')) keys.insert(key);
  }
  return keys;
}

std::int64_t RunningService::claims() const {
  std::int64_t count = 0;
  for (int node = 1; node <= roster_.size(); ++node) count += stores_.redis_traffic(node).claims;
  return count;
}

std::string RunningService::last_output_of(int node) const { return redact(tail_of(log_of(node))); }

void RunningService::check_nodes() {
  for (const int node : excused_) {
    if (is_running(node) && ready_.contains(node) && process(node).ending()) kill_node(node);
  }
  for (const auto& [node, group] : nodes_) {
    if (const auto ports = guard_.ports().candidates_of(node); ports.size() > 1)
      throw UsageError("error.several-ports",
                       {{"ports", fmt::to_string(fmt::join(ports, ", "))}, {"port", ports.back()}});
    if (const auto ending = group.child.ending())
      fail(node, say("node.ended",
                     {{"what", ready_.contains(node) ? say("node.died") : say("node.ended-early")},
                      {"ending", *ending}}));
  }
}

void RunningService::excuse_deaths_of(std::set<int> nodes) {
  for (const int node : std::exchange(excused_, std::move(nodes))) {
    if (is_running(node) && process(node).ending()) kill_node(node);
  }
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

std::string RunningService::fill(std::string_view text, int node) const {
  Placeholders values{{"node", std::to_string(node)},
                      {"stock", std::to_string(stock_)},
                      {"users", std::to_string(sale_.users)}};
  if (node != 0) values["port"] = std::to_string(own_ports_.at(node));
  values.merge(stores_.addresses_for(node));
  return filled(text, values);
}

Program RunningService::program(const std::string& command, int node,
                                const std::string& name) const {
  Program result{{"/bin/sh", "-c", fill(command, node)},
                 service_.folder,
                 workspace_.path() / (name + ".out"),
                 workspace_.path() / (name + ".log")};
  result.mark = {workspace_.run_mark(), node};
  for (const auto& [variable, value] : roster_.program_of(node).environment)
    result.environment.push_back(variable + "=" + fill(value, node));
  return result;
}

std::string RunningService::run(std::string_view key, const std::string& command, Duration limit) {
  if (command.empty()) return "";
  const auto state = program(command, 0, "state");
  std::filesystem::remove(state.output);
  std::filesystem::remove(state.errors);
  const bool is_guarded = key == "setup";
  // What such a command leaves running, as a server of the user's own, ends with the run.
  const auto child = is_guarded ? start_guarded(0, state) : Child::spawn(state);
  await(limit, [&] { return child.ending().has_value(); }, 1ms);
  guard_.forget(0);
  if (const auto refused = refusals_.last_of(0); refused && is_guarded && !child.succeeded())
    throw UsageError("error.setup-refused",
                     {{"address", refused->text()}, {"remedy", remedy_for(*refused)}});
  if (!child.succeeded()) {
    const bool spoke = std::filesystem::file_size(state.errors) > 0;
    throw EnvironmentError(
        "error.command-failed",
        {{"command", key},
         {"ending", child.ending().value_or(say(
                        "error.no-end", {{"seconds", fmt::format("{:g}", in_seconds(limit))}}))},
         {"output", redact(tail_of(spoke ? state.errors : state.output))}});
  }
  return read_text_file(state.output, 512 * megabyte);
}

std::string RunningService::last_printed() const {
  return redact(tail_of(workspace_.path() / "state.out"));
}

int RunningService::send(const RequestSpec& spec, int buyer, int node) {
  const auto values = spec.is_recorded ? Placeholders{} : buyers_.values_for(buyer);
  buyers_.secrets().learn_from(spec, values);
  const int ticket =
      http_.send(spec, values, spec.is_recorded ? Placeholders{} : buyers_.cookies_of(buyer),
                 http_port_of(node));
  nodes_of_tickets_[ticket] = node;
  return ticket;
}

std::optional<Response> RunningService::take(int ticket) {
  auto response = http_.take(ticket);
  if (!response) return response;
  nodes_of_tickets_.erase(ticket);
  buyers_.secrets().learn_from(*response);
  return response;
}

Response RunningService::exchange(const RequestSpec& spec, int buyer, int node) {
  const int ticket = send(spec, buyer, node);
  std::optional<Response> response;
  await(1h, [&] { return (response = take(ticket)).has_value(); });
  return response.value_or(Response{});
}

JudgedReply RunningService::judge(const Response& response, const RequestSpec& spec,
                                  int node) const {
  try {
    return judge_reply(response, spec);
  } catch (const UsageError& cause) {
    throw UsageError(
        "error.bad-service-reply",
        {{"cause", cause.what()}, {"reply", describe(response)}, {"output", last_output_of(node)}});
  }
}

}  // namespace seckill::racing
