#include "sim/service/race_stage.h"

#include <numeric>

namespace seckill {
namespace {

using namespace std::chrono_literals;

std::vector<OrderRow> rows_added(std::vector<OrderRow> now, const std::vector<OrderRow>& earlier) {
  std::multiset<OrderRow> known(earlier.begin(), earlier.end());
  std::erase_if(now, [&](const OrderRow& row) { return !known.extract(row).empty(); });
  return now;
}

}  // namespace

std::vector<Promise> promises_in(const ScheduleLog& log, const RunningService& running) {
  std::vector<Promise> promises;
  promises.reserve(log.entrants.size());
  for (std::size_t i = 0; i < log.entrants.size(); ++i)
    promises.push_back({running.name_of_buyer(log.entrants[i].buyer), log.replies[i]});
  return promises;
}

bool was_written_twice(const ScheduleLog& log) {
  std::map<int, int> fetches;  // by request
  std::map<std::pair<int, std::string>, int>
      first_after;  // how many fetches, by request and INSERT
  for (const auto& entry : log.entries) {
    const auto* logged = std::get_if<LoggedCall>(&entry.what);
    if (!logged) continue;
    const auto& call = logged->call;
    const int count = fetches[entry.request] += logged->brings_work ? 1 : 0;
    const bool inserts = call.store == Store::sql && call.access == Access::write &&
                         call.effect.update == SqlEffect::Update::none && logged->result.rows > 0;
    if (inserts && count > 0 &&
        first_after.try_emplace({entry.request, call.signature}, count).first->second != count)
      return true;
  }
  return false;
}

std::vector<int> all_requests_of(const Race& race) {
  std::vector<int> requests(race.requests.size());
  std::iota(requests.begin(), requests.end(), 0);
  return requests;
}

std::optional<RanSchedule> RaceStage::run(const Race& race, const std::vector<int>& requests,
                                          Scheduler& scheduler, bool learns, int first_node) {
  const auto hook = std::exchange(before_next_schedule, {});
  const bool restarts = context_.state.must_restart() && !context_.keeps_memory;
  const auto began = steady_now();
  const auto from = start(race, requests);
  if (!from) return std::nullopt;
  const Duration restarting = restarts ? steady_now() - began : Duration{};
  if (hook) hook();
  std::vector<Entrant> entrants;
  for (const int request : requests) {
    const auto& spec = race.requests.at(static_cast<std::size_t>(request));
    entrants.push_back({&spec, spec.user + from->buyer_offset,
                        (request + first_node - 1) % context_.running.nodes() + 1});
  }
  RanSchedule ran{{}, from->rows.stock};
  ScheduleRunner runner(context_.running, context_.state, context_.learnt, context_.sale, entrants,
                        learns);
  ran.log = runner.run(scheduler, [&](const ScheduleLog& log) {
    auto patience = patience_after(log, learns);
    ran.was_hurried = patience < 5s && log.has_fault() && !log.tests_unlock();
    if (const auto left = log.has_fault() ? runner.await_consumers(patience) : std::nullopt) {
      if (!ran.was_hurried)
        (log.tests_unlock() ? context_.stuck_after_unlock : context_.unfinished_queue) =
            escaped_bytes(left->queue);
      // It would carry its work into the next schedule.
      if (left->is_still_tried || (log.tests_unlock() && restores()))
        context_.state.restart_at_next_restore();
      context_.note_wrong_rows(log);
      ran.awaits_claim = left->awaits_claim;
      patience = {};
    }
    if (race.stock) read_rows(log, *from, patience, ran);
  });
  ran.log.watched += restarting;
  context_.restart_time += ran.log.watched;
  if (!ran.log.kept_named_lock.empty())
    throw Inconclusive(context_.running.redact(fmt::format(
        "A request of the race {} ended{}, and its open connection still has this lock of the "
        "database: {}. That keeps later requests out, so we cannot go on. Release the lock on "
        "every path.",
        race.name, ran.log.has_fault() ? " after a fault" : "", ran.log.kept_named_lock)));
  end(race, ran);
  return ran;
}

Duration RaceStage::patience_after(const ScheduleLog& log, bool learns) const {
  const bool trails =
      std::ranges::any_of(context_.learnt.tails, [](const auto& row) { return row.second.trails; });
  const bool may_go_on =
      context_.writes_late || !context_.running.database() || learns || (trails && log.has_fault());
  // They get the full time until a schedule has shown that waiting does not mend them.
  const bool is_known_wrong = log.has_fault() ? context_.rows_stayed_wrong_after_fault
                                              : context_.rows_stayed_wrong && !context_.writes_late;
  if (!may_go_on) return trails ? 400ms : 100ms;
  if (is_known_wrong && !confirms) return 400ms;
  if (!log.has_fault() || !context_.learnt.has_consumers()) return 5s;
  if (log.tests_unlock()) return 3s;  // Only its release is judged, and that has run.
  // A node that was slow to start again, as on a busy machine, is slow at its first work too.
  return std::max<Duration>(longest_recovery, log.has_crash() ? log.watched : Duration{});
}

void RaceStage::read_rows(const ScheduleLog& log, const Start& from, Duration patience,
                          RanSchedule& ran) {
  const auto promises = promises_in(log, context_.running);
  int readings = 0;
  const auto is_complete = [&](const SaleRows& rows) {
    ++readings;
    const auto surplus =
        std::ssize(rows.orders) + rows.stock - std::ssize(from.rows.orders) - from.rows.stock;
    // No wait mends an order that was written twice.
    return all_have_rows(promises, rows_added(rows.orders, from.earlier)) &&
           (surplus == 0 || (surplus > 0 && was_written_twice(log)));
  };
  ran.rows = context_.state.settle(is_complete, patience);
  const bool were_late = readings > 1;
  if (!is_complete(ran.rows)) {
    context_.note_wrong_rows(log);
  } else if (were_late && !log.has_fault()) {
    context_.writes_late = true;
  }
  ran.new_rows = rows_added(ran.rows.orders, from.earlier);
  ran.rows.orders = rows_added(ran.rows.orders, from.rows.orders);
}

std::string RestoringStage::prepare(const Race& race) {
  auto& state = context_.state;
  auto& running = context_.running;
  state.reset(race.stock.value_or(context_.sale.stock), race.reset);
  if (context_.keeps_memory && !race.before.empty()) {
    state.remember();
    state.restart_nodes();
  }
  prepared_ = {};
  if (race.stock) prepared_.rows.stock = state.check_opening(*race.stock);
  for (const auto& step : race.before) {
    const auto response = running.send_and_remember(step, step.user);
    if (running.judge(response, step, 1).outcome != Outcome::succeeded)
      return fmt::format("`before` failed: {} {} gave {}", step.method, step.path,
                         running.describe(response));
  }
  if (!race.before.empty())
    running.let_pass(context_.writes_late ? 1s : 100ms);  // for work after the reply
  if (race.stock) prepared_.earlier = state.read_sale().orders;
  state.remember();
  return "";
}

std::optional<RaceStage::Start> RestoringStage::start(const Race& race,
                                                      const std::vector<int>& /*requests*/) {
  // Rows that only the file's own command can reset must be made anew.
  if (!context_.running.database() && !context_.service.reset.empty() && !prepare(race).empty())
    return std::nullopt;
  if (context_.keeps_memory) {
    const auto began = steady_now();
    context_.state.restart_nodes();
    context_.restart_time += steady_now() - began;
  }
  context_.state.restore();
  return prepared_;
}

void FreshBuyerStage::reserve(int buyers, std::int64_t stock) {
  reserved_buyers_ = buyers;
  reserved_stock_ = stock;
}

std::optional<RaceStage::Start> FreshBuyerStage::start(const Race& race,
                                                       const std::vector<int>& requests) {
  int buyers = 0;
  for (const int request : requests)
    buyers = std::max(buyers, race.requests.at(static_cast<std::size_t>(request)).user);
  // Each request must find a unit of its own, except where running out is the point.
  const auto units = std::ssize(race.before) +
                     std::min<std::int64_t>(std::ssize(requests), race.stock.value_or(0));
  if (buyers_used_ + buyers + reserved_buyers_ > context_.sale.users ||
      rows_.stock - units < reserved_stock_)
    return std::nullopt;
  Start from{buyers_used_, rows_, rows_.orders};
  buyers_used_ += buyers;
  for (const auto& step : race.before) {
    SerialScheduler alone;
    crowd_.count_in(ScheduleRunner(context_.running, context_.state, context_.learnt, context_.sale,
                                   {{&step, step.user + from.buyer_offset, 1}})
                        .run(alone));
  }
  if (!race.before.empty())
    from.earlier =
        context_.state
            .settle([&](const SaleRows& rows) { return crowd_.all_have_rows(rows.orders); }, 1s)
            .orders;
  return from;
}

void FreshBuyerStage::end(const Race& /*race*/, const RanSchedule& ran) {
  rows_.orders.insert(rows_.orders.end(), ran.rows.orders.begin(), ran.rows.orders.end());
  rows_.stock = ran.rows.stock;
  auto log = ran.log;
  if (excuses_ && ran.new_rows.size() > 1) {
    excused_.insert(excused_.end(), ran.new_rows.begin() + 1, ran.new_rows.end());
    bool has_kept = false;
    for (auto& reply : log.replies) {
      const bool is_of_kept_row =
          reply.order_id.empty() || reply.order_id == ran.new_rows.front().first;
      if (reply.outcome != Outcome::succeeded || !is_of_kept_row || std::exchange(has_kept, true))
        reply = {Outcome::refused};
    }
  }
  crowd_.count_in(log);
}

bool FreshBuyerStage::sell_down_to_last_unit() {
  const int most_each = std::min(context_.sale.attempts, context_.options.orders_per_user);
  const int spare_buyers = context_.sale.users - 2;
  if (rows_.stock - 1 > std::int64_t{spare_buyers - buyers_used_} * most_each) return false;
  const Race lone{.name = "", .requests = {context_.service.request}, .stock = 1};
  reserve(2, 1);
  for (auto before = rows_.stock + 1;
       rows_.stock > 1 && rows_.stock < before && buyers_used_ < spare_buyers;) {
    before = rows_.stock;
    // Half of what is left, so that a service which sells too much still stops short of the end.
    const auto wave = static_cast<int>(
        std::min<std::int64_t>((rows_.stock - 1) / (2 * std::int64_t{context_.sale.attempts}),
                               spare_buyers - buyers_used_));
    if (wave == 0) {
      SerialScheduler alone;
      run(lone, {0}, alone);
      continue;
    }
    crowd_.send(buyers_used_ + 1, buyers_used_ + wave);
    buyers_used_ += wave;
    rows_ = context_.state.settle(
        [&](const SaleRows& rows) { return crowd_.all_have_rows(rows.orders); },
        context_.writes_late ? 5s : 400ms);
  }
  reserve(0, 0);
  return rows_.stock == 1;
}

SaleRows FreshBuyerStage::without_excused(SaleRows rows) const {
  return {rows_added(std::move(rows.orders), excused_), rows.stock + std::ssize(excused_)};
}

}  // namespace seckill
