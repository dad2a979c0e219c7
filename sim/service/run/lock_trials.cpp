#include "sim/service/run/lock_trials.h"

#include "sim/service/search/strategies.h"
#include "sim/service/stores/key_names.h"

namespace seckill::racing {
namespace {

// The request stops once it has the key, and the same request comes again on the next node.
bool try_with_rival(RaceRun& run, const Race& twice, const KnownLocks::Candidate& candidate) {
  const auto has_made_it = [&](const Position& position, const Option&) {
    return std::ranges::any_of(position.log.entries, [&](const LogEntry& entry) {
      return entry.ran() &&
             std::ranges::any_of(entry.ran()->call->keys, [&](const KeyReading& one) {
               return one.change.took_key() &&
                      pattern_of(one.key.second) == pattern_of(candidate.key.second);
             });
    });
  };
  VictimFirst strategy({has_made_it});
  const auto ran =
      run.has_rival()
          ? run.stage.run(twice, {.requests = {0, 1}, .is_trial = run.stage.restores()}, strategy)
          : std::nullopt;
  return ran && run.context.locks.judge(candidate, ran->log, 1);
}

// A consumer's lock, or one within another, is never met by a rival. So we put its key there.
bool try_with_planted_key(RaceRun& run, const Race& twice, const KnownLocks::Candidate& candidate) {
  if (!run.stage.restores()) return false;
  Serial alone;
  const auto ran =
      run.stage.run(twice, {.requests = {0}, .is_trial = true, .planted = candidate}, alone);
  return ran && run.context.locks.judge(candidate, ran->log, 0);
}

// Where the holder stands still while we end its lease. If requests share a connection, a rival's
// call waits behind a held release, so only a stall at a SQL statement lets it in.
enum class Stall : std::uint8_t { at_release, at_sql };

// Returns whether the release ran while the lock was another's.
bool try_unlock(RaceRun& run, const KnownLocks::Candidate& lock, Lineup lineup, int victim,
                Stall where = Stall::at_release) {
  if (where == Stall::at_sql && !run.context.running.database()) return false;
  const auto is_this_lock = [&](const auto& row) {
    return pattern_of(row.first.second) == pattern_of(lock.key.second);
  };
  const auto is_at_stall = [&](const Position& position, const Option& option) {
    const auto standing = run.standing_of(position, option);
    if (where == Stall::at_sql)
      return standing.at_sql &&
             std::ranges::any_of(locks_of(victim, position.log, run.context.locks), is_this_lock);
    return standing.has_lock && standing.step == Step::release &&
           option.call->sent.signature == lock.release;
  };
  const auto has_victims_lock = [&](const Position& position, const Option& option) {
    const auto victims = locks_of(victim, position.log, run.context.locks);
    return option.move.request != no_request &&
           std::ranges::any_of(locks_of(option.move.request, position.log, run.context.locks),
                               [&](const auto& row) { return victims.contains(row.first); });
  };
  const auto stall = [&](const Position& position, const Option& option) {
    return Strike{{FaultKind::slow, run.standing_of(position, option).step},
                  true,
                  lineup.requests.size() == 1};
  };
  VictimFirst strategy({is_at_stall, has_victims_lock, stall, victim});
  lineup.is_trial = true;
  const auto judged = run.judge.attempt(lineup, strategy);
  if (!judged || !judged->ran.log.has_fault()) return false;
  run.findings.consider(*judged, Finding::foreign_unlock);
  if (!judged->ran.pending_in.empty())
    run.context.note(
        Message("note.pending-after-unlock-test", {{"queues", judged->ran.pending_in}}));
  return judged->audit.coverage.seen.has(Seen::late_release);
}

}  // namespace

void learn_locks(RaceRun& run, const std::vector<RanSchedule>& lone) {
  auto& locks = run.context.locks;
  for (const auto& ran : lone) {
    auto twice = run.race;
    twice.requests = std::vector(2, *ran.entrants.front().spec);
    if (run.stage.restores())
      twice.requests[0].user = twice.requests[1].user = ran.entrants.front().buyer;
    for (const auto& candidate : locks.candidates_in(ran.log)) {
      const auto is_its_script = [&](const LogEntry& entry) {
        return entry.ran() && entry.ran()->call->sent.runs_script &&
               entry.ran()->call->sent.signature == candidate.acquire;
      };
      // A job with an id of the user's keeps its twin out of the queue, and nobody holds it.
      const bool is_job = !candidate.has_expiry &&
                          run.context.running.stores().is_of_job_queue(candidate.key) &&
                          std::ranges::any_of(ran.log.entries, is_its_script);
      if (is_job ||
          (!try_with_rival(run, twice, candidate) && !try_with_planted_key(run, twice, candidate)))
        locks.leave_open(candidate);
    }
  }
  for (const auto& lock : locks.all()) {
    if (lock.has_deadline_as_value)
      run.context.running.redis().take_value_for_deadline(pattern_of(lock.key.second));
  }
}

void judge_locks_in(RaceRun& run, const RanSchedule& lone) {
  const auto audit = run.judge.audit(lone, {.max_lockout = run.context.sale.max_lockout});
  run.findings.consider({{{0}}, lone, audit}, Finding::stuck_lock, false);
}

std::vector<ContestedLock> try_the_unlocks(RaceRun& run) {
  auto& tested = run.context.tested_releases.at_release;
  auto& contested = run.context.tested_releases.with_rival;
  std::vector<ContestedLock> found;
  std::set<std::string> tried;
  for (const auto& lock : run.context.locks.all()) {
    if (lock.release.empty() || !tried.insert(lock.release).second) continue;
    const int victims = run.race.stock ? 1 : static_cast<int>(run.race.requests.size());
    for (int victim = 0; victim < victims && !contested.contains(lock.release); ++victim) {
      const bool has_rival = run.has_rival() && victim < 2;
      const bool has_met_rival = has_rival && try_unlock(run, lock, {{0, 1}}, victim);
      if (has_met_rival || (!tested.contains(lock.release) && try_unlock(run, lock, {{victim}}, 0)))
        tested.insert(lock.release);
      if (has_met_rival || (has_rival && try_unlock(run, lock, {{0, 1}}, victim, Stall::at_sql))) {
        contested.insert(lock.release);
        found.push_back({lock, victim});
      }
    }
  }
  return found;
}

void try_the_unlocks_on_one_node(RaceRun& run, const std::vector<ContestedLock>& contested) {
  auto& context = run.context;
  const bool has_second_copy = context.running.roster().has_second_copy();
  const Lineup lineup{.requests = {0, 1}, .is_on_one_node = true};
  for (const auto& [lock, victim] : contested) {
    if (run.findings.found().contains(Finding::foreign_unlock)) return;
    if (context.has_consumers && run.stage.restores()) context.running.use_single_copies(true);
    // With one copy of each process, the rival has already come from the holder's node.
    if (!has_second_copy || try_unlock(run, lock, lineup, victim) ||
        try_unlock(run, lock, lineup, victim, Stall::at_sql))
      context.tested_releases.on_one_node.insert(lock.release);
    context.running.use_single_copies(false);
  }
}

}  // namespace seckill::racing
