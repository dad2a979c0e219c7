#include "sim/service/run/unseen_sale.h"

#include <deque>

#include "sim/service/run/fault_trial.h"
#include "sim/service/run/lock_trials.h"
#include "sim/service/run/trace_replay.h"
#include "sim/service/search/strategies.h"

namespace seckill::racing {
namespace {

constexpr int places_for_each_fault = 14;

// Whether the race has the nodes and the buyers that it needs. If not, it says so.
bool can_search(Context& context, const Race& race) {
  const bool lacks_buyers =
      race.requests.back().user > context.sale.users ||
      (race.requests[1].user == 1 && context.sale.attempts < 1 + context.options.orders_per_user);
  if (lacks_buyers && context.running.nodes() > 1) context.leave_out(finding_behind(race));
  return !lacks_buyers && context.running.nodes() > 1;
}

// These leave so many buyers, and so much stock, to what comes later.
void search_while_buyers_last(const UnseenSale& sale, std::deque<RaceRun>& runs, int kept_buyers,
                              std::int64_t kept_stock) {
  auto& context = sale.context;
  const int last_bound = std::min(context.options.preemptions, 16);
  const int first_bound = std::min(1, last_bound);
  std::deque<RaceSearch> searches;
  for (auto& run : std::ranges::subrange(runs.begin(), runs.begin() + 2))
    searches.emplace_back(run);
  sale.stage.reserve(kept_buyers, kept_stock);
  for (int bound = first_bound; bound <= last_bound; ++bound) {
    // The deeper schedules leave half of the sale to the crowd.
    if (bound > first_bound)
      sale.stage.reserve(std::max(kept_buyers, context.sale.users / 2),
                         std::max(kept_stock, sale.stock / 2));
    for (std::size_t i = 0; i < searches.size(); ++i) {
      auto& run = runs[i];
      const bool has_come_so_far = bound == first_bound || run.report.preemptions == bound - 1;
      if (!sale.is_wanted(run.race) || !has_come_so_far || !can_search(context, run.race)) continue;
      run.start_clock();
      // The buyers seldom last for two preemptions. The witness shows most bugs that need them.
      if (bound == first_bound) searches[i].seek_witness();
      if (!searches[i].search(bound) && bound == first_bound && !run.findings.has_violation())
        context.leave_out(finding_behind(run.race));
    }
  }
}

void spend_buyers(const UnseenSale& sale, std::deque<RaceRun>& runs, int kept_buyers,
                  int kept_stock) {
  const auto& [context, stage, races, stock, is_wanted] = sale;
  auto& same_buyer = runs.front();
  const int faults = static_cast<int>(context.faults.size());
  stage.reserve(kept_buyers, kept_stock);
  stage.excuse_extra_orders(true);
  const auto contested = try_the_unlocks(same_buyer);
  stage.excuse_extra_orders(false);
  if (context.state.must_restart()) throw Inconclusive(Message("doubt.endless-retries"));
  // Each place of a fault takes a buyer, and the faults get up to half of them.
  const int for_faults =
      std::max(0, std::min(places_for_each_fault * faults, context.sale.users / 2) - faults);
  const auto stock_for_faults = std::min<std::int64_t>(2 * std::int64_t{for_faults}, stock / 2);
  search_while_buyers_last(sale, runs, kept_buyers + for_faults, kept_stock + stock_for_faults);
  stage.reserve(kept_buyers + for_faults, kept_stock + stock_for_faults);
  stage.excuse_extra_orders(true);
  try_the_unlocks_on_one_node(same_buyer, contested);
  stage.excuse_extra_orders(false);
  RaceSearch search(same_buyer);
  for (int fault = 0; fault < faults; ++fault) {
    const int later = faults - 1 - fault;
    stage.reserve(kept_buyers - faults + later + for_faults * later / faults,
                  kept_stock - 2 * (fault + 1));
    try_fault(same_buyer, search, context.faults[static_cast<std::size_t>(fault)]);
  }
}

void sell(const UnseenSale& sale, std::deque<RaceRun>& runs,
          const std::optional<ServiceTrace>& replay, ServiceReport& report) {
  auto& context = sale.context;
  auto& stage = sale.stage;
  auto& same_buyer = runs[0];
  auto& last_unit = runs[2];
  const int faults = static_cast<int>(context.faults.size());
  const bool races_for_last_unit =
      sale.is_wanted(last_unit.race) && can_search(context, last_unit.race) && sale.stock >= 1 &&
      sale.stock < context.sale.users && (sale.stock > 2 * std::int64_t{faults} || faults == 0);
  const int kept_buyers = faults + (races_for_last_unit ? 2 : 0);
  const int kept_stock = 2 * faults + (races_for_last_unit ? 1 : 0);
  // After the first lone request, a buyer and two units are kept for each of two trials: whether
  // a key is a lock, which `lock-keys` can answer too, and whether the unlock is safe.
  const auto keep_for_trials = [&](int trials) {
    stage.reserve(kept_buyers + trials, kept_stock + 2 * trials);
  };
  keep_for_trials(0);
  stage.before_next_schedule = [&] { keep_for_trials(2); };
  const auto lone = same_buyer.warm_up.run(nullptr);
  stage.before_next_schedule = {};
  keep_for_trials(context.service.lock_keys.empty() ? 0 : 1);
  learn_locks(same_buyer, lone);
  if (!lone.empty()) judge_locks_in(same_buyer, lone.front());
  stage.reserve(0, 0);
  for (auto& run : runs) {
    if (replay && sale.is_wanted(run.race)) replay_trace(run, *replay, report);
  }
  if (replay || (!lone.empty() && !lone.front().succeeded(0))) return;
  spend_buyers(sale, runs, kept_buyers, kept_stock);
  stage.reserve(0, 0);
  Lockstep in_turn(0);
  if (races_for_last_unit && stage.sell_down_to_last_unit())
    last_unit.try_schedule(Lineup::all_of(last_unit.race), in_turn);
  if (last_unit.report.schedules == 0) context.leave_out(name_of(Finding::oversold));
}

}  // namespace

std::string_view finding_behind(const Race& race) {
  if (race.name == "three-requests") return race.name;
  if (race.name == "two-buyers") return name_of(Finding::stock_surplus);
  return name_of(race.name == "last-unit" ? Finding::oversold : Finding::duplicate_order);
}

void UnseenSale::run(const std::optional<ServiceTrace>& replay, ServiceReport& report,
                     RunSummary& summary) const {
  std::deque<RaceRun> runs;
  for (const auto& race : std::span(races).first(3)) runs.emplace_back(context, stage, race);
  context.leave_out("same-node-races");
  if (std::ranges::count(context.options.races, "three-requests") > 0)
    context.gaps.push_back({Gap::Kind::not_run, Message("doubt.three-requests-need-database")});
  if (is_wanted(races.back())) context.leave_out(finding_behind(races.back()));
  const auto hand_over = [&] {
    for (auto& run : runs) run.hand_over(report, summary);
  };
  try {
    sell(*this, runs, replay, report);
  } catch (...) {
    hand_over();
    throw;
  }
  hand_over();
}

}  // namespace seckill::racing
