#include "sim/service/run/race_search.h"

#include "sim/service/run/idle.h"
#include "sim/service/search/strategies.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

// The buyers have run out, or a violation has been found.
Message stopped() { return Message("reason.stopped"); }

constexpr std::uint32_t checks_of_reduction = 3;

Message reason_in(const BoundedSearch::Obstacle& obstacle) {
  if (obstacle.trouble != Trouble::none) return reason_for(obstacle.trouble);
  if (!obstacle.parting) return Message("reason.unforeseen-calls");
  return Message("reason.not-repeatable", {{"parting", *obstacle.parting}});
}

Message preemptions_text(int bound) {
  if (bound == 1) return Message("reason.one-preemption");
  return bound == all_preemptions ? Message("reason.any-preemptions")
                                  : Message("reason.preemptions", {{"count", bound}});
}

}  // namespace

bool RaceSearch::goes_on() const {
  const auto& options = context_.options;
  return !run_.findings.has_violation() || options.keeps_going ||
         !std::ranges::includes(context_.found, options.expected);
}

std::optional<Message> RaceSearch::cover(BoundedSearch& search, const Lineup& lineup,
                                         const BoundedSearch::Bounds& bounds, Duration wall_limit) {
  const auto began = steady_now();
  const auto known = bounds.fault ? run_.violations() : 0;
  // The deeper schedules leave some time to the search on one node.
  const bool is_deep =
      bounds.preemptions > 1 && !bounds.fault && lineup.timers.empty() && run_.stage.restores();
  const auto time_limit =
      context_.options.time_limit -
      (is_deep && context_.running.roster().has_second_copy() ? time_for_addition() : Duration{});
  std::optional<Message> obstacle;
  search.cover(bounds, [&](Strategy& strategy, bool is_own) -> std::optional<ScheduleLog> {
    if (run_.spent() > time_limit || !has_time()) obstacle = Message("reason.time-limit");
    if (steady_now() - began > wall_limit) obstacle = Message("reason.share-of-time");
    if (run_.has_found_enough(known)) obstacle = stopped();
    if (obstacle) return std::nullopt;
    context_.listener.progress(
        run_.report.schedules, 0,
        say(lineup.is_on_one_node ? "progress.on-one-node" : "progress.schedules",
            {{"race", run_.race.name}, {"bound", preemptions_text(bounds.preemptions)}}));
    auto judged = run_.try_schedule(lineup, strategy, is_own);
    if (!judged)
      obstacle = run_.stage.restores() ? Message("reason.before-failed-again") : stopped();
    if (judged) longest_schedule_ = std::max(longest_schedule_, judged->ran.log.turns.size());
    return judged ? std::optional(std::move(judged->ran.log)) : std::nullopt;
  });
  if (obstacle != stopped()) run_.compare_waiting();
  if (obstacle) return obstacle;
  if (const auto& met = search.obstacle()) return reason_in(*met);
  if (!search.is_approximate()) return std::nullopt;
  return Message("reason.calls-differ");
}

bool RaceSearch::search(int bound) {
  const auto& options = context_.options;
  const BoundedSearch::Bounds bounds{
      .preemptions = bound, .shard = options.shard, .shards = options.shards};
  const auto limit = depth_.addition.empty() ? Duration::max() : time_for_addition();
  auto obstacle = cover(main_, Lineup::all_of(run_.race), bounds, limit);
  // A timer that we do not know yet makes schedules differ, and so do names that we cannot follow.
  const bool is_unsteady =
      (main_.obstacle() && main_.obstacle()->trouble == Trouble::none) || main_.is_approximate();
  if (is_unsteady && run_.stage.restores() && goes_on() && run_.spent() < options.time_limit &&
      has_time()) {
    const bool has_new_timer = listen_for(context_, 11s, true);
    if (has_new_timer || std::exchange(reduces_, false)) {
      main_ = BoundedSearch(reduces_);
      return search(bound);
    }
  }
  if (!obstacle) {
    run_.report.preemptions = bound;
    run_.report.exhaustive = bound == options.preemptions;
  } else if (obstacle != stopped()) {
    const int finished = std::max(run_.report.preemptions, depth_.finished);
    context_.gaps.push_back({Gap::Kind::unfinished,
                             Message("doubt.search-unfinished", {{"race", run_.race.name},
                                                                 {"bound", preemptions_text(bound)},
                                                                 {"why", *obstacle}}),
                             depth_.addition, finished});
  }
  return !obstacle;
}

void RaceSearch::seek_witness() {
  constexpr int most_tries = 6;
  for (int tries = 0; tries < most_tries && !run_.findings.has_violation(); ++tries) {
    const auto pair = run_.witnesses.missing();
    if (!pair) return;
    Lockstep in_turn(tries % 2 == 0 ? pair->first : pair->second);
    const auto judged =
        run_.try_schedule(Lineup::all_of(run_.race), in_turn, context_.options.shard == 0);
    if (!judged && run_.report.schedules == 0) return;
    if (!judged) break;
    main_.add(judged->ran.log);
  }
  const auto pair = run_.witnesses.missing();
  if (!pair || run_.findings.has_violation()) return;
  context_.gaps.push_back(
      {Gap::Kind::no_witness,
       Message("doubt.no-witness",
               {{"race", run_.race.name}, {"inner", pair->second + 1}, {"outer", pair->first + 1}}),
       depth_.addition});
}

// A few random schedules, which the reduction has not chosen, must give results that the search has
// seen.
bool RaceSearch::check_reduction() {
  const auto known = run_.results;
  const int preemptions = std::min(run_.report.preemptions, 8);
  for (std::uint32_t seed = 1; seed <= checks_of_reduction && preemptions > 0; ++seed) {
    RandomSwitches random(seed, preemptions, longest_schedule_ / 2 + 1);
    const auto judged = run_.try_schedule(Lineup::all_of(run_.race), random, false);
    if (judged && judged->ran.log.trouble == Trouble::none && !judged->ran.log.is_void &&
        !known.contains(RaceRun::result_of(*judged)))
      return false;
  }
  return true;
}

// The path on which a request gives up has bugs too, and no other schedule takes it.
void RaceSearch::let_rival_give_up() {
  if (std::ranges::includes(context_.endless_retries, run_.retries)) return;
  auto [lineup, moves] = run_.retry_opening;
  lineup.outwaits_rival = true;
  // In lockstep the holder has only just begun, so a rival that goes on without the lock meets it.
  Lockstep in_turn(0);
  Replay as_before(std::move(moves));
  for (auto* opening : std::array<Strategy*, 2>{&in_turn, &as_before}) {
    const auto began = steady_now();
    const auto waited_before = context_.waited;
    UntilRivalGivesUp strategy(*opening,
                               [&] { return steady_now() - began < longest_wait_for_rival; });
    const auto judged = run_.try_schedule(lineup, strategy, context_.options.shard == 0);
    context_.waited = waited_before + steady_now() - began;
    if (!judged) return;
    const auto& log = judged->ran.log;
    if (log.retry.empty()) continue;
    if (log.trouble == Trouble::none && steady_now() - began < longest_wait_for_rival) return;
    context_.endless_retries.insert(run_.retries.begin(), run_.retries.end());
    return context_.leave_out("giving-up");
  }
}

void RaceSearch::search_on_one_node() {
  auto& running = context_.running;
  auto lineup = Lineup::all_of(run_.race);
  lineup.is_on_one_node = true;
  // Otherwise another node's consumer would take the work at times.
  if (context_.has_consumers) running.use_single_copies(true);
  BoundedSearch search(reduces_);
  const auto& options = context_.options;
  const int bound = std::min(1, options.preemptions);
  const auto obstacle = cover(
      search, lineup, {.preemptions = bound, .shard = options.shard, .shards = options.shards},
      context_.keeps_memory || !depth_.addition.empty() ? time_for_addition() : Duration::max());
  if (obstacle && obstacle != stopped()) {
    context_.leave_out("same-node-races", Message("note.one-node-unfinished",
                                                  {{"race", run_.race.name}, {"why", *obstacle}}));
  } else if (obstacle || bound == 0) {
    context_.leave_out("same-node-races");
  }
  running.use_single_copies(false);
}

// A timer that touches what the requests do is one more racer, with one tick.
void RaceSearch::search_with_timers() {
  const auto& timers = context_.profile.habits().timers;
  auto numbers = context_.profile.timers_that(Timer::Part::writes);
  numbers.merge(context_.profile.timers_that(Timer::Part::watches));
  // The same timer may run on every node, or on one alone. We prefer a node beside the request's.
  std::map<std::string, std::size_t> by_opener;
  for (const auto number : numbers) {
    const auto& timer = timers.at(number);
    if (context_.running.roster().copy_of(timer.node) ==
        (timer.part == Timer::Part::watches ? 2 : 1))
      by_opener.erase(timer.opener);
    by_opener.try_emplace(timer.opener, number);
  }
  for (const auto& [opener, number] : by_opener) {
    if (timers.at(number).part == Timer::Part::writes) {
      search_with_timer(number, Lineup::all_of(run_.race), 2);
      continue;
    }
    // One that only reads cannot change what a rival sees, so it needs no rival.
    for (int request = 0; const auto& spec : run_.race.requests) {
      if (context_.raced_timers.insert(opener + kind_of(spec) + run_.race.reset.text).second)
        search_with_timer(number, {{request}}, 1);
      ++request;
    }
  }
}

void RaceSearch::search_with_timer(std::size_t timer, Lineup lineup, int preemptions) {
  if (!goes_on()) return;
  lineup.timers = {timer};
  BoundedSearch search(reduces_);
  const auto obstacle = cover(search, lineup, {std::min(preemptions, context_.options.preemptions)},
                              time_for_addition());
  if (!obstacle || obstacle == stopped()) return;
  context_.leave_out(
      "timer-races",
      Message("note.timer-unfinished", {{"race", run_.race.name},
                                        {"call", context_.profile.habits().timers.at(timer).label},
                                        {"why", *obstacle}}));
}

void RaceSearch::note_limits() {
  if (run_.race.is_discovered()) return;  // Nobody has said what it should change.
  const auto& name = run_.race.name;
  const auto rules_read = context_.invariants().reads_of(run_.race);
  if (!run_.race.stock && !run_.race.max_ok && !rules_read.empty() &&
      !rules_read.conflicts_with(run_.changed) && !run_.findings.has_violation())
    context_.gaps.push_back(
        {Gap::Kind::not_run, Message("doubt.invariants-untouched", {{"race", name}})});
  auto& serial = run_.serial;
  if (!serial || !has_no_rule(context_.service) || serial->varying_columns().empty()) return;
  const auto left_out = Message(
      "note.varying-columns",
      {{"race", name}, {"names", fmt::to_string(fmt::join(serial->varying_columns(), ", "))}});
  if (!serial->compares_no_change()) return context_.note(left_out);
  context_.gaps.push_back(
      {Gap::Kind::not_run, Message("doubt.nothing-compared", {{"ignored", left_out}})});
}

void RaceSearch::add_searches() {
  if (goes_on() && depth_.addition.empty()) let_rival_give_up();
  if (goes_on() && depth_.addition.empty() && context_.options.shard == 0) search_with_timers();
  const bool has_second_copy = context_.running.roster().has_second_copy();
  if (has_second_copy && goes_on()) {
    search_on_one_node();
  } else if (has_second_copy || run_.report.preemptions < 1) {
    context_.leave_out("same-node-races");
  }
}

void RaceSearch::search_all() {
  const auto& options = context_.options;
  // Restarts are slow, and one preemption is enough for a pass.
  const int preemptions =
      context_.keeps_memory ? std::min(1, depth_.preemptions) : depth_.preemptions;
  const auto deepen = [&] {
    // Past a few preemptions, little is gained by trying the schedules with fewer first.
    for (int bound = std::min(1, preemptions); search(bound) && bound < preemptions && goes_on();)
      bound = bound == 2 && preemptions == all_preemptions ? preemptions : bound + 1;
  };
  const auto began = steady_now();
  deepen();
  run_.report.search_time = steady_now() - began;
  // A search that counts as finished gets its check, even past the deadline.
  const bool is_due = has_time() || run_.report.preemptions == preemptions;
  if (reduces_ && goes_on() && !context_.keeps_memory && options.shards == 1 && is_due &&
      !check_reduction()) {
    context_.note(Message("note.reduction-failed", {{"race", run_.race.name}}));
    reduces_ = false;
    main_ = BoundedSearch(false);
    run_.report.preemptions = depth_.finished = -1;
    run_.report.exhaustive = false;
    deepen();
  }
  run_.report.all_orders =
      run_.report.preemptions == all_preemptions ||
      (run_.report.preemptions >= 0 && options.shards == 1 && main_.knows_all_orders());
  if (preemptions == options.preemptions || run_.report.all_orders)
    run_.report.exhaustive = run_.report.exhaustive || run_.report.all_orders;
  seek_witness();
  if (depth_.look != Depth::Look::first) add_searches();
  run_.compare_waiting();
  if (!run_.findings.has_violation()) run_.check_state();
  note_limits();
}

void RaceSearch::search_with(FaultReport& tally, const std::set<std::string>& places) {
  const auto before = run_.report.schedules;
  auto search = main_;
  const int bound = std::min(context_.options.preemptions, 16);
  const auto obstacle = cover(search, Lineup::all_of(run_.race), {bound, tally.fault, places});
  tally.schedules += run_.report.schedules - before;
  if (!obstacle || obstacle == stopped()) return;
  run_.report.exhaustive = false;
  context_.note(
      Message("note.fault-search-unfinished",
              {{"race", run_.race.name}, {"fault", tally.fault.text()}, {"why", *obstacle}}));
}

}  // namespace seckill::racing
