// Trying a fault at every place of a race.
#include <numeric>

#include "sim/service/race_search.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;

// A request that loops could offer new places for ever.
constexpr std::size_t most_places = 200;
constexpr int most_tries_at_a_place = 3;
// A client may take seconds to get over a fault. Such a place is not combined with preemptions.
constexpr auto longest_quick_schedule = 700ms;

// Each needs a node or Redis to start again, which takes seconds.
bool is_costly(FaultKind kind) { return kills_node(kind) || strikes_redis(kind); }
bool takes_lock_away(FaultKind kind) { return !strikes_call(kind) && !kills_node(kind); }

}  // namespace

struct RaceSearch::FaultTrial {
  FaultReport& tally;
  std::set<std::string> tried = {}, quick_places = {};
  std::map<std::string, int> failures = {};  // by place
  int slow_places = 0;
  bool must_stop = false;
};

bool RaceSearch::strike_once(FaultTrial& trial, VictimScheduler::Plan plan) {
  auto& tally = trial.tally;
  const auto fault = plan.fault.value_or(tally.fault);
  const auto& options = context_.options;
  const auto round =
      fmt::format("{} {} {} ", plan.victim, plan.rivals_go_first, fault.step == Step::renew);
  plan.fault = fault;
  std::string place;
  plan.stops_victim = [&, suits = plan.stops_victim](const Racer& racer) {
    if (!racer.is_open_to(fault) || !suits(racer) ||
        !trial.tried.insert(round + racer.place).second)
      return false;
    const auto letters = std::accumulate(racer.place.begin(), racer.place.end(), 0U);
    const bool is_ours =
        letters % static_cast<unsigned>(options.shards) == static_cast<unsigned>(options.shard);
    tally.is_anothers_part = tally.is_anothers_part || !is_ours;
    if (is_ours) place = racer.place;
    return is_ours;
  };
  if (trial.tried.size() >= most_places && !std::exchange(trial.must_stop, true))
    notes_.push_back(
        fmt::format("{} was tried at the first {} places of the race {}, and there are more.",
                    fault.text(), most_places, race_.name));
  if (trial.must_stop) return false;
  context_.listener.progress(std::ssize(tally.places), 0,
                             fmt::format("places tried with {} in {}", fault.text(), race_.name));
  const bool has_rival = victim_and_rival().size() > 1;
  const auto began = steady_now();
  VictimScheduler scheduler(plan);
  const auto judged = attempt(scheduler, has_rival ? all_requests_of(race_) : std::vector{0});
  if (!judged) {
    trial.must_stop = true;
    if (tally.places.empty())
      tally.doubts.insert("it was not aimed: give more buyers, and a stock of 3 or more");
    if (!tally.places.empty())
      notes_.push_back(fmt::format(
          "The buyers or the stock ran out when {} had been tried at {} places. There may be more.",
          fault.text(), tally.places.size()));
    return false;
  }
  const auto& log = judged->log;
  if (!log.doubt.empty()) {
    if (log.has_fault() && fault.step == Step::renew) consider(*judged);
    trial.must_stop = true;
    tally.doubts.insert(log.doubt);
    return false;
  }
  if (!log.has_fault() && (fault.step == Step::renew || (!log.diverged && log.trouble.empty())))
    return false;
  // A request may give up during a real wait. What we waited to learn is known at the next try.
  if (!log.has_fault() || !log.trouble.empty()) {
    if (++trial.failures[round + place] < most_tries_at_a_place && fault.step != Step::renew) {
      trial.tried.erase(round + place);
      return true;
    }
    tally.doubts.insert(
        fmt::format("before {}, {}", place.empty() ? "its next place" : place,
                    log.trouble.empty() ? "the service did not repeat itself" : log.trouble));
    return !place.empty();
  }
  tally.places.insert(log.struck_place);
  ++tally.schedules;
  ++report_.schedules;
  if (steady_now() - began - log.watched < longest_quick_schedule) {
    trial.quick_places.insert(log.struck_place);
  } else if (fault.step != Step::renew) {
    ++trial.slow_places;
  }
  const auto known = report_.found;
  consider(*judged);
  tally.has_broken_it = tally.has_broken_it || std::ranges::any_of(report_.found, [&](Finding one) {
                          return !known.contains(one) && !is_warning(one);
                        });
  return true;
}

// The most telling place comes first, since buyers may run out. It is also where `slow` learns
// whether the lock is renewed, and a SQL client waits longer than a Redis one.
void RaceSearch::strike_inside_lock(FaultTrial& trial) {
  auto& tally = trial.tally;
  const auto in_sql = [](const Racer& racer) { return racer.within_lock && racer.at_sql; };
  if (stage_.restores() && strike_once(trial, {in_sql})) return;
  if (strike_once(trial, {&Racer::within_lock}) || stage_.restores() || trial.must_stop) return;
  // The check and the write are out of sight, so we can only let both holders go at once.
  if (tally.fault.kind != FaultKind::slow)
    strike_once(trial, {.stops_victim = &Racer::has_lock,
                        .stops_rival = &Racer::has_lock,
                        .fault = Fault{tally.fault.kind},
                        .finish_together = true});
  if (!tally.is_anothers_part)
    tally.doubts.insert(
        "it never fired between a check and its write, since no request sent Redis a command while "
        "it held its lock. Add a [database]");
}

void RaceSearch::strike_each_place(FaultTrial& trial) {
  const auto& fault = trial.tally.fault;
  // Two crashes leave the same state if nothing that lasts was done between their places.
  const auto is_telling = [&](const Racer& racer) {
    return !kills_node(fault.kind) || fault.step || racer.has_news;
  };
  const auto stops_rival = [&](const Racer& racer) {
    return fault.step == Step::release && racer.has_lock;
  };
  const int victims =
      race_.stock || victim_and_rival().size() == 1 ? 1 : static_cast<int>(race_.requests.size());
  for (int victim = 0; victim < victims; ++victim) {
    while (strike_once(trial, {is_telling, stops_rival, {}, victim})) {
    }
  }
  if (trial.tally.places.empty() && kills_node(fault.kind)) strike_once(trial, {&Racer::can_move});
  // A request that comes second, and is refused, takes another way out.
  while (stage_.restores() && !is_costly(fault.kind) && !context_.keeps_memory &&
         strike_once(trial, {.stops_victim = is_telling,
                             .victim = static_cast<int>(race_.requests.size()) - 1,
                             .rivals_go_first = true})) {
  }
}

// A unit that a request has taken from a stock in Redis is missed only when it is the last.
void RaceSearch::strike_after_cache(FaultTrial& trial) {
  const auto has_taken_unit = [&](const Racer& racer) {
    return racer.has_changed_cache && racer.has_news &&
           !context_.learnt.places_after_reply.contains(racer.place);
  };
  while (race_.stock == 1 && stage_.restores() && trial.tally.fault.step != Step::renew &&
         !strikes_redis(trial.tally.fault.kind) && !has_violation() &&
         strike_once(trial, {has_taken_unit})) {
  }
}

// Each try is a real wait. Other places than the write matter only if the lock turns out to be
// lost.
void RaceSearch::strike_renewal(FaultTrial& trial) {
  const Fault fault{trial.tally.fault.kind, Step::renew};
  const auto may_wait = [&](const Racer& racer) {
    return racer.at_sql || !context_.running.database();
  };
  const auto before = trial.tried.size();
  const bool has_fired = strike_once(trial, {.stops_victim = &Racer::at_work, .fault = fault});
  if (!has_fired && trial.tried.size() > before) return;  // Nothing renews it.
  for (bool goes_on = !has_fired;
       goes_on || (report_.found.contains(Finding::two_holders) && !has_violation());
       goes_on = false) {
    if (!strike_once(trial, {.stops_victim = may_wait, .fault = fault})) return;
  }
}

void RaceSearch::inject(FaultReport& tally) {
  const auto fault = tally.fault;
  const bool is_first_race = tally.schedules == 0 && !tally.is_anothers_part;
  // A victim runs alone until it is struck, so it does the same in every race of a sale.
  const bool is_slow_to_try =
      is_costly(fault.kind) || context_.keeps_memory || fault.step == Step::renew;
  const bool is_repeat = race_.stock && !is_first_race;
  if (!tally.doubts.empty() || (is_repeat && tally.has_broken_it)) return;
  FaultTrial trial{tally};
  if (is_repeat && is_slow_to_try) return strike_after_cache(trial);
  const bool has_lock = context_.learnt.locks.any();
  if (takes_lock_away(fault.kind) && fault.step.value_or(Step::commit) == Step::commit &&
      is_first_race) {
    if (has_lock) strike_inside_lock(trial);
    // With few buyers no lone request has shown us the lock, and we know it only by its name.
    if (!has_lock && !stage_.restores()) strike_once(trial, {&Racer::within_lock});
  }
  if (fault.step != Step::renew) strike_each_place(trial);
  if (has_lock && is_first_race &&
      (fault.step ? fault.step == Step::renew : row_of(fault.kind).seeks_renewals)) {
    strike_renewal(trial);
  }
  const auto& options = context_.options;
  if (!stage_.restores() || is_slow_to_try || trial.must_stop || options.preemptions < 2 ||
      has_violation())
    return;
  // Without a lease to lose, a stall is no more than a preemption, and those have been searched.
  const auto is_renewed = [](const auto& row) {
    return row.second == LearntBehaviour::Renewal::renewed;
  };
  const auto& renewals = context_.learnt.renewals;
  if (stalls(fault.kind) && !has_lock) return;
  if (fault.kind == FaultKind::slow && !renewals.empty() &&
      std::ranges::all_of(renewals, is_renewed))
    return;
  auto obstacle =
      run_all({options.preemptions, race_.is_symmetric, fault, trial.quick_places}, &tally);
  if (obstacle.empty() && trial.slow_places > 0)
    obstacle = fmt::format("at {} places the service is slow to get over it", trial.slow_places);
  if (obstacle.empty() || obstacle == stopped_on_purpose) return;
  report_.exhaustive = false;
  notes_.push_back(
      fmt::format("In the race {}, {} was tried at each place, and not with every preemption: {}.",
                  race_.name, fault.text(), obstacle));
}

}  // namespace seckill
