#include "sim/service/run/fault_trial.h"

#include <numeric>

#include "sim/service/faults/fault_rule.h"
#include "sim/service/search/strategies.h"

namespace seckill::racing {
namespace {

// A request that loops could offer new places for ever.
constexpr std::size_t most_places = 200;
constexpr int most_tries_at_a_place = 3;
// A client may take seconds to get over a fault. Such a place is not combined with preemptions.
constexpr auto longest_quick_schedule = std::chrono::milliseconds(700);

// Each needs a node or Redis to start again, which takes seconds.
bool is_costly(FaultKind kind) { return kills_node(kind) || strikes_redis(kind); }
bool takes_lock_away(FaultKind kind) { return !strikes_call(kind) && !kills_node(kind); }

// One fault in one race.
class FaultTrial {
 public:
  FaultTrial(RaceRun& run, FaultReport& tally) : run_(run), context_(run.context), tally_(tally) {}

  void run(RaceSearch& search);

 private:
  using Suits = std::function<bool(const Standing&)>;
  // Where the victim is struck: at the first place that suits and has not been tried.
  struct Aim {
    Suits suits;
    Suits stops_rival = [](const Standing&) { return false; };
    std::optional<Fault> fault = {};
    int victim = 0;
    bool rivals_go_first = false, finish_together = false;
  };

  // Returns false if the fault found no new place, or the buyers have run out.
  bool strike_once(const Aim& aim);
  bool is_new_and_ours(const std::string& round, const std::string& place);
  void note_lack_of_buyers();
  void strike_each_place();
  void strike_inside_lock();
  void strike_after_cache();
  void strike_renewal();

  RaceRun& run_;
  Context& context_;
  FaultReport& tally_;
  std::size_t known_violations_ = run_.violations();
  std::set<std::string> tried_, quick_places_;
  std::map<std::string, int> failures_;  // by place
  int slow_places_ = 0;
  bool must_stop_ = false;
};

bool FaultTrial::is_new_and_ours(const std::string& round, const std::string& place) {
  if (!tried_.insert(round + place).second) return false;
  const auto& options = context_.options;
  const auto letters = std::accumulate(place.begin(), place.end(), 0U);
  const bool is_ours =
      letters % static_cast<unsigned>(options.shards) == static_cast<unsigned>(options.shard);
  tally_.is_anothers_part = tally_.is_anothers_part || !is_ours;
  return is_ours;
}

void FaultTrial::note_lack_of_buyers() {
  must_stop_ = true;
  if (tally_.places.empty()) {
    tally_.doubts.insert(Message("reason.not-aimed"));
    return;
  }
  context_.note(Message("note.buyers-ran-out",
                        {{"fault", tally_.fault.text()}, {"count", tally_.places.size()}}));
}

bool FaultTrial::strike_once(const Aim& aim) {
  const auto fault = aim.fault.value_or(tally_.fault);
  const bool hits_renewal = fault.step == Step::renew;
  const auto round = fmt::format("{} {} {} ", aim.victim, aim.rivals_go_first, hits_renewal);
  if (tried_.size() >= most_places && !std::exchange(must_stop_, true))
    context_.note(
        Message("note.more-places",
                {{"fault", fault.text()}, {"count", most_places}, {"race", run_.race.name}}));
  if (must_stop_ || (run_.stage.restores() && run_.has_found_enough(known_violations_)))
    return false;
  context_.listener.progress(
      std::ssize(tally_.places), 0,
      say("progress.places", {{"fault", fault.text()}, {"race", run_.race.name}}));
  std::string place;
  const auto stops_victim = [&](const Position& position, const Option& option) {
    const auto standing = run_.standing_of(position, option);
    if (is_open_to(fault, standing) && aim.suits(standing) && is_new_and_ours(round, option.place))
      place = option.place;
    return !place.empty();
  };
  const auto stops_rival = [&](const Position& position, const Option& option) {
    return aim.stops_rival(run_.standing_of(position, option));
  };
  VictimFirst strategy({stops_victim, stops_rival,
                        [&](const Position&, const Option&) { return Strike{fault}; }, aim.victim,
                        aim.rivals_go_first, aim.finish_together});
  const auto began = steady_now();
  const auto lineup = run_.has_rival() ? Lineup::all_of(run_.race) : Lineup{{0}};
  const auto judged = run_.judge.attempt(lineup, strategy);
  if (!judged) note_lack_of_buyers();
  if (!judged) return false;
  const auto& log = judged->ran.log;
  const bool was_quick =
      steady_now() - began - log.waited < longest_quick_schedule && log.missing.empty();
  if (const auto& doubt = judged->ran.fault_doubt) {
    if (log.has_fault() && hits_renewal) run_.findings.consider(*judged);
    must_stop_ = true;
    tally_.doubts.insert(*doubt);
    return false;
  }
  if (!log.has_fault() && (hits_renewal || log.trouble == Trouble::none)) return false;
  // A request may give up during a real wait. What we waited to learn is known at the next try.
  if (!log.has_fault() || log.trouble != Trouble::none) {
    if (++failures_[round + place] < most_tries_at_a_place && log.trouble == Trouble::gave_up) {
      tried_.erase(round + place);
      return true;
    }
    tally_.doubts.insert(
        Message("reason.before-place",
                {{"place", place.empty() ? Message("reason.next-place") : Message::verbatim(place)},
                 {"trouble", reason_for(log.trouble)}}));
    return !place.empty();
  }
  tally_.places.insert(log.struck_place);
  tally_.met_lease = tally_.met_lease || judged->ran.met_lease;
  ++tally_.schedules;
  if (was_quick) quick_places_.insert(log.struck_place);
  if (!was_quick && !hits_renewal) ++slow_places_;
  run_.take_in(*judged);
  // The result is inconclusive now, and each further place would take the same long wait.
  must_stop_ = must_stop_ || judged->ran.may_come_due;
  tally_.has_broken_it = tally_.has_broken_it || run_.violations() > known_violations_;
  return true;
}

// The most telling place comes first, since buyers may run out. It is also where `slow` learns
// whether the lock is renewed, and a SQL client waits longer than a Redis one.
void FaultTrial::strike_inside_lock() {
  const bool restores = run_.stage.restores();
  if (restores && strike_once({[](const Standing& at) { return at.within_lock && at.at_sql; }}))
    return;
  if (strike_once({&Standing::within_lock}) || restores || must_stop_) return;
  // The check and the write are out of sight, so we can only let both holders go at once.
  if (tally_.fault.kind != FaultKind::slow)
    strike_once({.suits = &Standing::has_lock,
                 .stops_rival = &Standing::has_lock,
                 .fault = Fault{tally_.fault.kind},
                 .finish_together = true});
  if (!tally_.is_anothers_part) tally_.doubts.insert(Message("reason.never-inside-lock"));
}

void FaultTrial::strike_each_place() {
  const auto& fault = tally_.fault;
  const int requests = static_cast<int>(run_.race.requests.size());
  // Two crashes leave the same state if nothing that lasts was done between their places.
  const auto is_telling = [&](const Standing& at) {
    return !kills_node(fault.kind) || fault.step || at.has_news;
  };
  const auto stops_rival = [&](const Standing& at) {
    return fault.step == Step::release && at.has_lock;
  };
  for (int victim = 0; victim < (run_.race.stock || !run_.has_rival() ? 1 : requests); ++victim) {
    while (strike_once({is_telling, stops_rival, {}, victim})) {
    }
  }
  if (tally_.places.empty() && kills_node(fault.kind)) strike_once({&Standing::is_place});
  // A request that comes second, and is refused, takes another way out.
  while (run_.stage.restores() && !is_costly(fault.kind) && !context_.keeps_memory &&
         strike_once({.suits = is_telling, .victim = requests - 1, .rivals_go_first = true})) {
  }
}

// A unit that a request has taken from a stock in Redis is missed only when it is the last.
void FaultTrial::strike_after_cache() {
  const auto has_taken_unit = [](const Standing& at) {
    return at.has_changed_cache && at.has_news && !at.is_after_reply;
  };
  while (run_.race.stock == 1 && run_.stage.restores() && tally_.fault.step != Step::renew &&
         !strikes_redis(tally_.fault.kind) && !run_.findings.has_violation() &&
         strike_once({has_taken_unit})) {
  }
}

// Each try is a real wait. Other places than the write matter only if the lock turns out to be
// lost.
void FaultTrial::strike_renewal() {
  const Fault fault{tally_.fault.kind, Step::renew};
  const auto may_wait = [&](const Standing& at) {
    return at.at_sql || !context_.running.database();
  };
  const auto before = tried_.size();
  const bool has_fired = strike_once({.suits = &Standing::at_work, .fault = fault});
  if (!has_fired && tried_.size() > before) return;  // Nothing renews it.
  const auto lock_is_lost = [&] {
    return run_.findings.found().contains(Finding::two_holders) && !run_.findings.has_violation();
  };
  for (bool goes_on = !has_fired; goes_on || lock_is_lost(); goes_on = false) {
    if (!strike_once({.suits = may_wait, .fault = fault})) return;
  }
}

void FaultTrial::run(RaceSearch& search) {
  const auto fault = tally_.fault;
  const bool is_first_race = tally_.schedules == 0 && !tally_.is_anothers_part;
  // A victim runs alone until it is struck, so it does the same in every race of a sale.
  const bool is_slow_to_try =
      is_costly(fault.kind) || context_.keeps_memory || fault.step == Step::renew;
  const bool is_repeat = run_.race.stock && !is_first_race;
  if (!tally_.doubts.empty() || (is_repeat && tally_.has_broken_it)) return;
  if (is_repeat && is_slow_to_try) return strike_after_cache();
  const bool has_lock = context_.locks.any();
  if (takes_lock_away(fault.kind) && fault.step.value_or(Step::commit) == Step::commit &&
      is_first_race) {
    if (has_lock) strike_inside_lock();
    // With few buyers no lone request has shown us the lock, and we know it only by its name.
    if (!has_lock && !run_.stage.restores()) strike_once({&Standing::within_lock});
  }
  if (fault.step != Step::renew) strike_each_place();
  if (has_lock && is_first_race && fault.target.empty() &&
      (fault.step ? fault.step == Step::renew : row_of(fault.kind).seeks_renewals))
    strike_renewal();
  if (!run_.stage.restores() || is_slow_to_try || must_stop_ || context_.options.preemptions < 2 ||
      (run_.findings.has_violation() && !context_.options.keeps_going))
    return;
  // Without a lease to lose, a stall is no more than a preemption, and those have been searched.
  const auto is_renewed = [](const auto& row) {
    return row.second == LeaseFacts::Renewal::renewed;
  };
  const auto& renewals = context_.leases.renewals;
  if (stalls(fault.kind) && !has_lock) return;
  if (fault.kind == FaultKind::slow && !renewals.empty() &&
      std::ranges::all_of(renewals, is_renewed))
    return;
  search.search_with(tally_, quick_places_);
  if (slow_places_ == 0) return;
  run_.report.exhaustive = false;
  context_.note(
      Message("note.slow-recovery",
              {{"race", run_.race.name}, {"fault", fault.text()}, {"count", slow_places_}}));
}

}  // namespace

void try_fault(RaceRun& run, RaceSearch& search, FaultReport& tally) {
  FaultTrial(run, tally).run(search);
}

}  // namespace seckill::racing
