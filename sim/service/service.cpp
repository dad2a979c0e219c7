#include <algorithm>

#include "sim/service/service_fault_target.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;
using Stop = TrackedRequest::Stop;

constexpr auto longest_standstill = 5s;
constexpr auto longest_settling = 60s;

class ServiceRun {
 public:
  ServiceRun(const Service& service, const Sale& sale, const std::string& redis_server,
             const Buyers::Progress& progress)
      : service_(service),
        sale_(sale),
        redact_(service.tokens),
        history_(workspace_->path() / "history.jsonl", redact_),
        watch_(sale, history_),
        running_(service, sale, *workspace_, redis_server, redact_, watch_),
        buyers_(service, sale, running_, watch_, history_, redact_, ids_, progress) {}

  RunRecord run() {
    running_.open();
    auto state = opening_ledger_state();
    buyers_.await(200ms, [] { return false; });  // to hear what the nodes send when idle
    play_scenes(state.initial_stock);
    buyers_.send_crowd();
    buyers_.await_replies();
    settle(state);
    buyers_.await_quiet();
    buyers_.end_scene();
    read_state(state);
    if (!watch_.saw_lock()) {
      notes_.push_back(
          fmt::format("No lock key was seen: nothing under lock-keys ({}) was ever set, so no "
                      "fault could be aimed.",
                      service_.lock_keys));
    }
    buyers_.assess(summary_.doubts, notes_);
    summary_.run_id = state.run_id = unique_id();
    summary_.max_lockout = sale_.max_lockout;
    auto labels = ids_.labels();
    for (auto& [number, label] : labels) label = redact_(label);
    return {std::move(state), history_.close(summary_), workspace_, {}, notes_, labels};
  }

 private:
  // A verdict on the stock is only as good as the state that it starts from.
  LedgerState opening_ledger_state() {
    if (const auto left = running_.read_orders(ids_).size(); left > 0) {
      throw UsageError("before the sale, `orders` already prints {} rows; `reset` must remove them",
                       left);
    }
    const auto stock = running_.read_stock();
    if (stock != sale_.stock && service_.reset.find("{stock}") != std::string::npos) {
      throw UsageError("before the sale, `stock` prints {}, though `reset` was to make it {}",
                       stock, sale_.stock);
    }
    if (stock != sale_.stock)
      notes_.push_back(
          fmt::format("`reset` has no {{stock}}, so the stock was its own, {}.", stock));
    return {.voucher = {stock}, .initial_stock = stock};
  }

  // Each scene needs a buyer of its own, and a unit of stock for each request. Where there are too
  // few, the user's faults come before our own scenes.
  void play_scenes(std::int64_t stock) {
    const auto faults = std::ssize(sale_.faults);
    const bool lone = sale_.users > faults && stock > 2 * faults;
    if (lone) send_one_alone();
    if (sale_.users > faults + 1 && stock > 2 * faults + 2 && sale_.attempts > 1) {
      try_the_lock();
    } else {
      notes_.push_back(
          fmt::format("The unlock was not tried under slow@release, which needs {} buyers, a stock "
                      "of {} and 2 attempts.",
                      faults + 2, 2 * faults + 3));
    }
    for (const auto& fault : sale_.faults) {
      const auto step = fault.step.value_or(Step::commit);
      if (sale_.users < faults || stock < 2 * faults || (step == Step::release && !lone)) {
        summary_.doubts.push_back(
            fmt::format("{} was not aimed: give at least {} buyers and a stock of {}", fault.text(),
                        faults + 1, 2 * faults + 1));
        continue;
      }
      ++summary_.faults_wanted;
      if (step == Step::release ? !watch_.learnt().release.empty() : watch_.saw_lock() || !lone)
        inject({fault.kind, step}, sale_.stall);
    }
  }

  void send_one_alone() {
    const auto& lone = buyers_.send_alone(user_++ * sale_.attempts, Stop::nowhere);
    buyers_.await(30s, [&] { return lone.replied != never; });
    buyers_.await(500ms,
                  [&] { return lone.granted; });  // A consumer may take the lock after the reply.
    buyers_.await_quiet();
    watch_.learn_from(lone);
    buyers_.end_scene();
  }

  void try_the_lock() {
    if (!watch_.learnt().release.empty()) {
      if (inject({FaultKind::slow, Step::release})) {
        ++summary_.faults_wanted;
      } else {
        notes_.emplace_back(
            "The unlock was not tried under slow@release: the second buyer never reached it.");
      }
    } else if (!watch_.saw_lock() && watch_.learnt().commands > 0) {
      line_up_a_race();
    }
  }

  // Holds two requests at their last Redis command. If both get there, nothing keeps them apart.
  void line_up_a_race() {
    const int first = user_++ * sale_.attempts;
    const std::array requests{&buyers_.send_alone(first, Stop::last_command),
                              &buyers_.send_alone(first + 1, Stop::last_command)};
    buyers_.await(1s, [&] {
      return std::ranges::all_of(requests, [](const TrackedRequest* request) {
        return request->is_held() || request->replied != never;
      });
    });
    for (auto* request : requests) request->let_go();
    buyers_.await_quiet();
    buyers_.end_scene();
  }

  bool inject(AimedFault fault, std::optional<Duration> stall = {}) {
    ServiceFaultTarget target({sale_, running_, buyers_, watch_, history_, summary_.doubts},
                              ++user_, stall);
    std::vector faults{fault};
    inject_faults(target, faults);
    if (faults.empty()) notes_.push_back(redact_(target.account()) + ".");
    return faults.empty();
  }

  void read_state(LedgerState& state) {
    state.orders = running_.read_orders(ids_);
    state.voucher.stock = running_.read_stock();
  }

  // An asynchronous service may still be writing. Reads until the rows add up, or stop changing.
  void settle(LedgerState& state) {
    const auto deadline = steady_now() + longest_settling;
    for (auto changed = steady_now(); steady_now() - changed < longest_standstill;
         buyers_.await(100ms, [] { return false; })) {
      const auto before = std::pair(state.orders.size(), state.voucher.stock);
      read_state(state);
      const bool all_there = std::ranges::all_of(buyers_.promised(), [&](auto id) {
        return std::ranges::binary_search(state.orders, id, {}, &Order::id);
      });
      if (all_there && std::ssize(state.orders) + state.voucher.stock == state.initial_stock)
        return;
      if (before != std::pair(state.orders.size(), state.voucher.stock)) changed = steady_now();
      if (steady_now() > deadline) {
        throw EnvironmentError(
            "the service was still writing orders 60 s after its last reply, so there is no "
            "verdict. Try fewer --users");
      }
    }
  }

  const Service& service_;
  const Sale& sale_;
  std::shared_ptr<Workspace> workspace_ = std::make_shared<Workspace>();
  TokenRedactor redact_;
  Ids ids_;
  RedactedHistory history_;
  LockWatch watch_;
  RunningService running_;
  Buyers buyers_;
  RunSummary summary_;
  std::vector<std::string> notes_;
  int user_ = 0;  // the last that has had a scene
};

}  // namespace

RunRecord run_service(const Service& service, const Sale& sale, const std::string& redis_server,
                      const std::function<void(int finished, int requests)>& progress) {
  return ServiceRun(service, sale, redis_server, progress).run();
}

}  // namespace seckill
