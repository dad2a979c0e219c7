// The order of a run: the races, then the faults, then the crowd.
#include <deque>

#include "sim/service/race_search.h"
#include "sim/service/run_limits.h"
#include "sim/service/warm_up.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;

constexpr int places_for_each_fault = 14;

std::vector<Race> races_of_sale(const Service& service, const Sale& sale, int orders_per_user) {
  const auto by = [&](int buyer) {
    auto request = service.request;
    request.user = buyer;
    return request;
  };
  const auto ample = std::max<std::int64_t>(sale.stock, orders_per_user + 3);
  const std::vector all_but_one(static_cast<std::size_t>(orders_per_user - 1), by(1));
  std::vector<Race> races{
      {.name = "same-buyer",
       .before = all_but_one,
       .requests = {by(1), by(1)},
       .stock = ample,
       .is_symmetric = true},
      {.name = "two-buyers", .requests = {by(1), by(2)}, .stock = ample, .is_symmetric = true},
      {.name = "last-unit", .requests = {by(1), by(2)}, .stock = 1, .is_symmetric = true}};
  if (sale.nodes >= 3)
    races.push_back({.name = "three-requests", .requests = {by(1), by(1), by(2)}, .stock = 2});
  return races;
}

// The finding that only this race of a sale can be relied on to show.
std::string_view finding_behind(const Race& race) {
  if (race.name == "two-buyers") return name_of(Finding::stock_surplus);
  return name_of(race.name == "last-unit" ? Finding::oversold : Finding::duplicate_order);
}

int nodes_for(const Service& service, const Sale& sale, const ServiceOptions& options) {
  int nodes = sale.nodes;
  for (const auto& race : service.races)
    nodes = std::max(nodes, static_cast<int>(race.requests.size()));
  return options.nodes_given ? sale.nodes : nodes;
}

class ServiceRun {
 public:
  ServiceRun(const Service& service, const Sale& sale, const ServiceOptions& options,
             const ServiceListener& listener)
      : service_(service),
        sale_(sale),
        options_(options),
        running_(service, sale, options, nodes_for(service, sale, options), *workspace_, listener),
        state_(running_),
        context_{
            service, sale, options, listener, running_, state_, {KnownLocks(service.lock_keys)}},
        crowd_(running_, sale, listener),
        restoring_(context_) {
    if (service.is_sale()) sale_races_ = races_of_sale(service, sale, options.orders_per_user);
    summary_.races.emplace();
    for (const auto& fault : sale.faults) context_.faults.push_back({fault});
  }

  ServiceReport run() {
    const bool replays_last_unit = options_.replay && options_.replay->race == "last-unit";
    if (replays_last_unit) running_.set_stock(1);
    state_.open();
    listen_while_idle(running_, context_.learnt, 200ms);
    if (running_.database() || !service_.races.empty()) state_.remember_start();
    try {
      if (service_.is_sale() && !running_.database())
        sell_without_restoring(replays_last_unit ? 1 : sale_.stock);
      for (const auto* races : {&std::as_const(sale_races_), &service_.races}) {
        for (const auto& race : *races) {
          if (running_.database() || !race.stock) search_with_restoring(race);
        }
      }
      if (service_.is_sale() && running_.database() && wants_crowd()) run_crowd_on_fresh_state();
    } catch (const Inconclusive& reason) {
      summary_.doubts.emplace_back(reason.what());
    }
    return finish();
  }

 private:
  bool wants_crowd() const {
    return options_.races.empty() && !options_.replay && options_.shard == 0;
  }
  bool is_wanted(const Race& race) const {
    return options_.replay
               ? options_.replay->race == race.name
               : options_.races.empty() || std::ranges::count(options_.races, race.name) > 0;
  }
  void leave_unchecked(std::string_view name) { unchecked_.emplace(name); }

  // Whether the race has the nodes and the buyers that it needs. If not, it says so.
  bool can_search(const Race& race) {
    if (std::ssize(race.requests) > running_.nodes()) {
      leave_unchecked("same-node-races");
      return false;
    }
    if (!race.stock) return true;
    const bool lacks_buyers = race.requests.back().user > sale_.users ||
                              (!running_.database() && race.requests[1].user == 1 &&
                               sale_.attempts < 1 + options_.orders_per_user);
    if (lacks_buyers) leave_unchecked(finding_behind(race));
    return !lacks_buyers;
  }

  void search_with_restoring(const Race& race) {
    if (!is_wanted(race) ||
        (race.stock && race.requests.back().user > sale_.users && !can_search(race)))
      return;
    const auto began = steady_now();
    std::optional<RaceSearch> search;
    const auto known_before = std::pair(sale_is_warm_, context_.learnt.locks);
    while (!try_race(race, search.emplace(context_, restoring_, race))) {
      std::tie(sale_is_warm_, context_.learnt.locks) = known_before;
      context_.keeps_memory = true;
      report_.record.notes.emplace_back(
          "The service keeps something in memory that changes its answers, so from the race " +
          race.name + " on its nodes were restarted before each schedule.");
    }
    search->hand_over(report_, summary_);
    report_.search_time += steady_now() - began;
  }

  // Returns false if the race must be run again with restarts, since restoring the stores is not
  // enough.
  bool try_race(const Race& race, RaceSearch& search) {
    const auto doubt = [&](const std::string& why) {
      summary_.doubts.push_back(fmt::format("The race {} was not run: {}.", race.name, why));
      return true;
    };
    if (race.stock && *race.stock <= 2 && !state_.can_set_stock()) {
      leave_unchecked(finding_behind(race));
      return true;
    }
    if (const auto obstacle = restoring_.prepare(race); !obstacle.empty()) return doubt(obstacle);
    const bool is_first_of_its_kind = !race.stock || !std::exchange(sale_is_warm_, true);
    const auto lone = is_first_of_its_kind
                          ? warm_up(context_, restoring_, race, report_.record.notes)
                          : std::nullopt;
    if (lone && race.stock && !lone->succeeded(0)) throw Inconclusive(refusal_in(*lone));
    if (lone) search.learn_locks(*lone);
    if (lone && running_.nodes() == 1) search.judge_locks_in(*lone);
    const bool is_searched = can_search(race);
    if (is_searched && !search.compare_with_serial_runs()) {
      // An earlier schedule may have left a mark in the nodes' memory.
      const bool may_be_memory = !context_.keeps_memory && (!lone || lone->succeeded(0));
      return may_be_memory ? false
                           : doubt(lone ? refusal_in(*lone) : "no request succeeds even alone");
    }
    if (!search.state_is_restored())
      return context_.keeps_memory && doubt("the same serial run gave two results");
    if (const auto broken = search.broken_request()) return doubt(running_.redact(*broken));
    if (options_.replay) {
      report_.replayed = search.replay(*options_.replay);
      return true;
    }
    // Restarts are slow, and one preemption is enough for a pass.
    const int last_bound =
        context_.keeps_memory ? std::min(1, options_.preemptions) : options_.preemptions;
    for (int bound = std::min(1, last_bound);
         is_searched && bound <= last_bound && search.search(bound) && !search.has_violation();)
      ++bound;
    if (!search.state_is_restored())
      return context_.keeps_memory && doubt("the same serial run gave two results");
    search.note_limits();
    if (lone && context_.learnt.locks.any_is_released())
      unlock_was_tried_ = search.try_the_unlock() || unlock_was_tried_;
    if (is_searched || lone) inject_faults(search);
    return true;
  }

  std::string refusal_in(const ScheduleLog& lone) const {
    const auto& response = lone.responses.front();
    return fmt::format(
        "No request succeeds even alone. The first got {}{}\nIts node's last output:{}",
        running_.describe(response),
        response.status == 401 ? ": check `headers`, `tokens` and `seed-redis`" : "",
        running_.last_output_of(1));
  }

  void inject_faults(RaceSearch& search) {
    for (auto& tally : context_.faults) search.inject(tally);
  }

  // Buyers and stock are used up as it goes, so the most telling schedules come first.
  void sell_without_restoring(std::int64_t wanted_stock) {
    const auto began = steady_now();
    opening_stock_ = state_.check_opening(wanted_stock);
    FreshBuyerStage stage(context_, crowd_, opening_stock_);
    std::deque<RaceSearch> searches;
    for (const auto& race : sale_races_) searches.emplace_back(context_, stage, race);
    auto& same_buyer = searches[0];
    auto& last_unit = searches[2];
    if (std::ranges::count(options_.races, "three-requests") > 0)
      summary_.doubts.emplace_back("The race three-requests was not run: it needs a [database].");
    const int faults = static_cast<int>(sale_.faults.size());
    const bool races_for_last_unit = is_wanted(last_unit.race()) && can_search(last_unit.race()) &&
                                     opening_stock_ >= 1 && opening_stock_ < sale_.users &&
                                     (opening_stock_ > 2 * std::int64_t{faults} || faults == 0);
    const int kept_buyers = faults + (races_for_last_unit ? 2 : 0);
    const int kept_stock = 2 * faults + (races_for_last_unit ? 1 : 0);
    // After the first lone request, a buyer and two units are kept for each of two trials: whether
    // a key is a lock, which `lock-keys` can answer too, and whether the unlock is safe.
    const auto keep_for_trials = [&](int trials) {
      stage.reserve(kept_buyers + trials, kept_stock + 2 * trials);
    };
    keep_for_trials(0);
    stage.before_next_schedule = [&] { keep_for_trials(2); };
    const auto lone = warm_up(context_, stage, same_buyer.race(), report_.record.notes);

    const bool sells = !lone || lone->succeeded(0);
    keep_for_trials(service_.lock_keys.empty() ? 0 : 1);
    if (lone) same_buyer.learn_locks(*lone);
    if (lone) same_buyer.judge_locks_in(*lone);
    stage.reserve(0, 0);
    if (options_.replay) {
      for (auto& search : searches) {
        if (is_wanted(search.race())) report_.replayed = search.replay(*options_.replay);
      }
    } else if (sells) {
      stage.reserve(kept_buyers, kept_stock);
      if (context_.learnt.locks.any_is_released()) {
        stage.excuse_extra_orders(true);
        unlock_was_tried_ = same_buyer.try_the_unlock();
        stage.excuse_extra_orders(false);
      }
      if (state_.must_restart()) {
        same_buyer.hand_over(report_, summary_);
        throw Inconclusive(
            "After our test of the unlock, a consumer kept retrying the same work, so later orders "
            "would wait behind it. Add a [database], which lets us start afresh.");
      }
      // Each place of a fault takes a buyer, and the faults get up to half of them.
      const int for_faults =
          std::max(0, std::min(places_for_each_fault * faults, sale_.users / 2) - faults);
      const auto stock_for_faults =
          std::min<std::int64_t>(2 * std::int64_t{for_faults}, opening_stock_ / 2);
      stage.reserve(kept_buyers + for_faults, kept_stock + stock_for_faults);
      search_while_buyers_last(searches, stage, kept_buyers + for_faults,
                               kept_stock + stock_for_faults);
      for (int fault = 0; fault < faults; ++fault) {
        const int later = faults - 1 - fault;
        stage.reserve(kept_buyers - faults + later + for_faults * later / faults,
                      kept_stock - 2 * (fault + 1));
        same_buyer.inject(context_.faults[static_cast<std::size_t>(fault)]);
      }
      stage.reserve(0, 0);
      if (races_for_last_unit && stage.sell_down_to_last_unit()) last_unit.run_in_lockstep();
      if (last_unit.report().schedules == 0) leave_unchecked(name_of(Finding::oversold));
    }
    for (const auto& search : searches) search.hand_over(report_, summary_);
    report_.search_time += steady_now() - began;
    if (wants_crowd()) run_crowd(&stage);
  }

  void search_while_buyers_last(std::deque<RaceSearch>& searches, FreshBuyerStage& stage,
                                int kept_buyers, std::int64_t kept_stock) {
    const int first_bound = std::min(1, options_.preemptions);
    for (int bound = first_bound; bound <= options_.preemptions; ++bound) {
      // The deeper schedules leave half of the sale to the crowd.
      if (bound > first_bound)
        stage.reserve(std::max(kept_buyers, sale_.users / 2),
                      std::max(kept_stock, opening_stock_ / 2));
      for (auto& search : std::ranges::subrange(searches.begin(), searches.begin() + 2)) {
        const bool has_come_so_far =
            bound == first_bound || search.report().preemptions == bound - 1;
        if (!is_wanted(search.race()) || !has_come_so_far || !can_search(search.race())) continue;
        if (!search.search(bound) && bound == first_bound && !search.has_violation())
          leave_unchecked(finding_behind(search.race()));
        // The buyers seldom last for two preemptions. This one schedule shows most bugs that need
        // them.
        if (bound == 1 && options_.preemptions > 1 && options_.shard == 0 &&
            !search.has_violation())
          search.run_in_lockstep();
      }
    }
  }

  void run_crowd_on_fresh_state() {
    state_.reset(sale_.stock);
    if (context_.keeps_memory) {
      state_.remember();
      state_.restart_nodes();
    }
    opening_stock_ = state_.check_opening(sale_.stock);
    run_crowd(nullptr);
  }

  void run_crowd(const FreshBuyerStage* stage) {
    crowd_.send(1, sale_.users);
    const auto own_rows = [&](const SaleRows& rows) {
      return stage ? stage->without_excused(rows) : rows;
    };
    const auto is_complete = [&](const SaleRows& rows) {
      return crowd_.all_have_rows(rows.orders) &&
             std::ssize(rows.orders) + rows.stock == opening_stock_;
    };
    // Once a race has shown that the rows can be wrong, they are not waited for so long.
    const bool is_known_wrong = !report_.counterexamples.empty() && !context_.writes_late;
    const auto rows = own_rows(state_.settle(is_complete, is_known_wrong ? 500ms : 5s));
    Ids ids;
    report_.record.final_state = {.voucher = {rows.stock},
                                  .initial_stock = opening_stock_,
                                  .orders = orders_of(rows.orders, ids),
                                  .orders_per_user = options_.orders_per_user};
    crowd_.write(history_, rows.orders, ids);
    for (const auto& [number, label] : ids.labels())
      report_.record.labels[number] = running_.redact(label);
    if (opening_stock_ != sale_.stock)
      report_.record.notes.push_back(
          fmt::format("`reset` has no {{stock}}, so the stock was its own, {}.", opening_stock_));
    crowd_.assess(summary_.doubts, report_.record.notes);
    report_.had_crowd = true;
  }

  ServiceReport finish() {
    if (!options_.replay) report_.faults = context_.faults;
    unchecked_.merge(describe_limits(context_, unlock_was_tried_, report_, summary_));
    if (!running_.database()) leave_unchecked("sql-races");
    if (service_.is_sale()) leave_unchecked(name_of(Finding::outside_window));
    if (service_.is_sale() && !service_.request.sold_out)
      leave_unchecked(name_of(Finding::undersold));
    if (options_.replay && !report_.replayed && summary_.doubts.empty())
      summary_.doubts.emplace_back(
          "The trace's race could not be run: give more buyers and stock.");
    if (report_.races.empty() && !report_.had_crowd && summary_.doubts.empty())
      summary_.doubts.emplace_back("No race could be run. Give more --nodes, buyers or stock.");
    if (summary_.races) summary_.races->not_checked.assign(unchecked_.begin(), unchecked_.end());
    summary_.run_id = report_.record.final_state.run_id = unique_id();
    summary_.max_lockout = sale_.max_lockout;
    report_.record.history = history_.close(summary_);
    report_.record.workspace = workspace_;
    if (running_.database()) report_.database = running_.database()->version();
    return std::move(report_);
  }

  const Service& service_;
  const Sale& sale_;
  const ServiceOptions& options_;
  std::shared_ptr<Workspace> workspace_ = std::make_shared<Workspace>();
  RunningService running_;
  ServiceState state_;
  ServiceContext context_;
  Crowd crowd_;
  RestoringStage restoring_;
  HistoryWriter history_{workspace_->path() / "history.jsonl"};
  std::vector<Race> sale_races_;
  ServiceReport report_{{{}, History::in_memory("")}};
  RunSummary summary_;
  std::set<std::string> unchecked_;

  std::int64_t opening_stock_ = 0;
  bool sale_is_warm_ = false, unlock_was_tried_ = false;
};

}  // namespace

ServiceReport run_service(const Service& service, const Sale& sale, const ServiceOptions& options,
                          const ServiceListener& listener) {
  return ServiceRun(service, sale, options, listener).run();
}

}  // namespace seckill
