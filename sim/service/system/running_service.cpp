// How we wait for the service, and send it requests. Its nodes and its commands have files of their
// own.
#include "sim/service/system/running_service.h"

#include <poll.h>

#include <algorithm>
#include <future>

#include "sim/service/system/node_log.h"
#include "store/os/interrupt.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

constexpr auto command_timeout = 60s;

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
    const auto reply = judge_reply(response, spec);
    const bool is_only_queued = takes_202_for_queued_ && response.status == http_accepted &&
                                reply.outcome == Outcome::succeeded;
    return is_only_queued ? JudgedReply{.outcome = reply.outcome, .is_only_queued = true} : reply;
  } catch (const UsageError& cause) {
    throw UsageError(
        "error.bad-service-reply",
        {{"cause", cause.what()}, {"reply", describe(response)}, {"output", last_output_of(node)}});
  }
}

}  // namespace seckill::racing
