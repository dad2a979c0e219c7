#include "sim/service/race_search.h"

#include "sim/service/bounded_search.h"
#include "sim/service/schedule_history.h"

namespace seckill {
namespace {

// A database may give a freed row to either of two waiters, so a schedule can depart from its path.
constexpr int most_tries = 4;

bool never_stops(const Racer& /*racer*/) { return false; }

// The fewest faults first, then the fewest preemptions, then the fewest moves.
auto complexity_of(const ScheduleLog& log) {
  return std::tuple(log.has_fault(), log.preemptions, log.moves.size());
}

}  // namespace

std::vector<int> RaceSearch::victim_and_rival() const {
  return context_.sale.attempts > 1 || stage_.restores() ? std::vector{0, 1} : std::vector{0};
}

void RaceSearch::learn_locks(const ScheduleLog& lone) {
  auto& locks = context_.learnt.locks;
  for (const auto& candidate : locks.candidates_in(lone)) {
    const auto has_made_it = [&](const Racer& racer) {
      return std::ranges::any_of(racer.keys_made, [&](const RedisKey& key) {
        return family_of(key.second) == family_of(candidate.key.second);
      });
    };
    VictimScheduler scheduler(has_made_it, never_stops);
    const auto ran =
        victim_and_rival().size() > 1 ? stage_.run(race_, {0, 1}, scheduler) : std::nullopt;
    ran ? locks.judge(candidate, ran->log) : locks.assume(candidate);
  }
}

bool RaceSearch::compare_with_serial_runs() {
  return serial_.emplace(context_, stage_, race_).any_succeeds();
}

bool RaceSearch::state_is_restored() { return !serial_ || serial_->still_holds(); }

void RaceSearch::note_limits() {
  if (!error_met_.empty())
    notes_.push_back(
        fmt::format("In some schedules of the race {} a request failed with {}. A deadlock that is "
                    "not retried does that; --out keeps the nodes' logs.",
                    race_.name, error_met_));
  if (!serial_ || !has_no_rule(context_.service) || serial_->varying_columns().empty()) return;
  const auto left_out =
      fmt::format("In the race {}, not-serial left out what differs from run to run: {}.",
                  race_.name, fmt::join(serial_->varying_columns(), ", "));
  if (serial_->compares_no_change()) {
    doubts_.push_back(left_out + " The requests wrote nothing else, so give an [[invariant]].");
  } else {
    notes_.push_back(left_out);
  }
}

std::optional<RaceSearch::Judged> RaceSearch::attempt(Scheduler& scheduler,
                                                      const std::vector<int>& requests) {
  const auto ran = stage_.run(race_, requests, scheduler);
  if (!ran) return std::nullopt;
  Judged judged{ran->log, {}};
  RunSummary summary{.max_lockout = context_.sale.max_lockout};
  check_invariants(judged);
  if (!judged.broken_invariants.empty())
    summary.found_by_driver["invariant"] = std::ssize(judged.broken_invariants);
  judged.audit = audit_of(*ran, summary);
  // Where a rule is broken, that says more. A fault may rightly give what no serial run does.
  const bool is_clean = std::ranges::all_of(judged.audit.found,
                                            [](const auto& row) { return is_warning(row.first); });
  if (!serial_ || !is_clean || ran->log.has_fault() || !ran->log.trouble.empty()) return judged;
  if (const auto difference = serial_->difference_of(serial_->outcome_of(ran->log, requests))) {
    judged.details = {*difference, "If a table is only a log of attempts, name it in `ignore`."};
    summary.found_by_driver["not-serial"] = 1;
    judged.audit = audit_of(*ran, summary);
  }
  return judged;
}

void RaceSearch::check_invariants(Judged& judged) const {
  const auto note = [&](const std::string& name, const std::string& what) {
    judged.broken_invariants.insert(name);
    judged.details.push_back(context_.running.redact(fmt::format("\"{}\": {}", name, what)));
  };
  const auto successes =
      std::ranges::count(judged.log.replies, Outcome::succeeded, &JudgedReply::outcome);
  if (race_.max_ok && successes > *race_.max_ok)
    note(race_.name,
         fmt::format("{} requests succeeded, and max-ok is {}", successes, *race_.max_ok));
  for (const auto& invariant : context_.service.invariants) {
    if (!invariant.races.empty() && std::ranges::count(invariant.races, race_.name) == 0) continue;
    if (const auto what = context_.state.violation_of(invariant)) note(invariant.name, *what);
  }
}

Audit RaceSearch::audit_of(const RanSchedule& ran, const RunSummary& summary) const {
  Ids ids;
  const LedgerState state{.voucher = {ran.rows.stock},
                          .initial_stock = ran.stock_before,
                          .orders = orders_of(ran.rows.orders, ids),
                          .orders_per_user = context_.options.orders_per_user};
  auto told = match_with_rows(promises_in(ran.log, context_.running), ran.new_rows, ids);
  for (std::size_t i = 0; i < told.size() && !race_.stock; ++i)
    told[i] = {ran.log.replies[i].outcome};
  HistoryWriter writer;
  write_schedule(writer, ran.log, told, context_.learnt.locks, context_.running);
  const auto history = writer.close(summary);
  return audit(state, &history, Excerpts::whole);
}

void RaceSearch::consider(const Judged& judged, std::optional<Finding> only, bool can_replay) {
  seen_.add(judged.audit.coverage.seen);
  for (const auto& [finding, evidence] : judged.audit.found) {
    if (only && finding != only) continue;
    const bool is_simpler = !best_.contains(finding) ||
                            complexity_of(judged.log) < complexity_of(best_.at(finding).log);
    const bool breaks_more = finding == Finding::invariant &&
                             !std::ranges::includes(broken_invariants_, judged.broken_invariants);
    // Replays use up buyers where state is not restored, so there the first schedule serves.
    if (!breaks_more && (!is_simpler || (best_.contains(finding) && !stage_.restores()))) continue;
    if (can_replay && finding != Finding::two_holders && !confirms(judged, finding)) {
      unconfirmed_.insert(finding);
      continue;
    }
    if (finding == Finding::invariant)
      broken_invariants_.insert(judged.broken_invariants.begin(), judged.broken_invariants.end());
    if (is_simpler) best_.insert_or_assign(finding, judged);
    report_.found.insert(finding);
  }
}

bool RaceSearch::confirms(const Judged& judged, Finding finding) {
  auto requests = all_requests_of(race_);
  requests.resize(judged.log.entrants.size());
  // Without a restore nothing is artificial: the rows are in the ledger, whatever a replay shows.
  if (!stage_.restores()) return true;
  for (int tries = 0; tries < most_tries; ++tries) {
    ReplayScheduler scheduler(judged.log.moves);
    const auto again = attempt(scheduler, requests);
    if (again && again->audit.found.contains(finding)) return true;
    if (again && !again->log.diverged && again->log.trouble.empty()) break;
  }
  return false;
}

bool RaceSearch::search(int bound) {
  const auto began = steady_now() - context_.restart_time - spent_;
  BoundedSearch scheduler(bound, race_.is_symmetric);
  std::string obstacle;
  for (int tries = 1;; ++tries) {
    spent_ = steady_now() - context_.restart_time - began;
    if (spent_ > context_.options.time_limit) {
      obstacle = "it was cut short by --time-limit";
      break;
    }
    context_.listener.progress(
        report_.schedules, 0,
        fmt::format("schedules of {}, at up to {} preemptions", race_.name, bound));
    const auto judged = attempt(scheduler, all_requests_of(race_));
    if (!judged && !stage_.restores()) return false;
    if (!judged) {
      obstacle = "its `before` failed when it was run again";
      break;
    }
    ++report_.schedules;
    if (judged->log.trouble.empty()) consider(*judged);
    for (std::size_t i = 0; i < judged->log.replies.size() && error_met_.empty(); ++i) {
      if (judged->log.replies[i].outcome == Outcome::error)
        error_met_ = context_.running.describe(judged->log.responses[i]);
    }
    if (!stage_.restores() && has_violation()) return false;
    const bool was_run =
        judged->log.trouble.empty() && !judged->log.diverged && scheduler.was_followed();
    if (!was_run && tries < most_tries) {
      scheduler.repeat();
      continue;
    }
    if (!was_run)
      obstacle = judged->log.trouble.empty()
                     ? "the service did not repeat itself when a schedule was run again"
                     : judged->log.trouble;
    tries = 0;
    if (!scheduler.advance()) break;
  }
  if (obstacle.empty()) {
    report_.preemptions = bound;
    report_.exhaustive = bound == context_.options.preemptions;
    return true;
  }
  // Nearly every known bug needs just one preemption, so a search that has finished those has
  // passed.
  auto& where = report_.preemptions >= 1 ? notes_ : doubts_;
  where.push_back(fmt::format("The race {} did not finish its schedules with {} preemptions: {}.",
                              race_.name, bound, obstacle));
  return false;
}

void RaceSearch::run_in_lockstep() {
  LockstepScheduler scheduler;
  const auto judged = attempt(scheduler, all_requests_of(race_));
  if (!judged || !judged->log.trouble.empty()) return;
  ++report_.schedules;
  consider(*judged, {}, false);
}

bool RaceSearch::try_the_unlock() {
  VictimScheduler scheduler(&Racer::at_release, &Racer::has_lock, FaultKind::slow, Step::release);
  const auto judged = victim_and_rival().size() > 1 ? attempt(scheduler, {0, 1}) : std::nullopt;
  if (!judged || !judged->log.has_fault()) return false;
  faults_fired_.emplace_back(name_of(FaultKind::slow));
  consider(*judged, Finding::foreign_unlock);
  return judged->audit.coverage.seen.has(Seen::late_release);
}

bool RaceSearch::inject(const Fault& fault) {
  const auto step = fault.step.value_or(Step::commit);
  const auto stops_rival = [&](const Racer& racer) {
    return step == Step::release ? racer.has_lock : racer.at_work || racer.at_release;
  };
  VictimScheduler scheduler(step == Step::release ? &Racer::at_release : &Racer::at_work,
                            stops_rival, fault.kind, step);
  const auto judged = attempt(scheduler, victim_and_rival());
  const auto name = Fault{fault.kind, step}.text();
  if (!judged) {
    doubts_.push_back(name + " was not aimed: give more buyers, and a stock of 3 or more.");
    return true;
  }
  const auto& log = judged->log;
  const auto struck = std::ranges::find_if(
      log.moves, [](const ServiceMove& move) { return move.fault.has_value(); });
  if (struck == log.moves.end()) return false;
  if (!log.doubt.empty() || !log.trouble.empty()) {
    doubts_.push_back(
        fmt::format("{} was not carried through: {}.", name, log.doubt + log.trouble));
    return true;
  }
  faults_fired_.emplace_back(name_of(fault.kind));
  notes_.push_back(
      fmt::format("{} struck a request of the race {} before: {}", name, race_.name, struck->at));
  consider(*judged);
  return true;
}

std::optional<Audit> RaceSearch::replay(const ServiceTrace& trace) {
  auto requests = all_requests_of(race_);
  std::erase_if(requests, [&](int request) {
    return std::ranges::count(trace.moves, request, &ServiceMove::request) == 0;
  });
  for (int tries = 1;; ++tries) {
    ReplayScheduler scheduler(trace.moves);
    auto judged = attempt(scheduler, requests);
    if (!judged) return std::nullopt;
    ++report_.schedules;
    const bool was_followed =
        !judged->log.diverged && scheduler.is_finished() && judged->log.trouble.empty();
    if (!was_followed && !judged->audit.found.contains(trace.finding) && tries < most_tries &&
        stage_.restores())
      continue;
    if (!was_followed)
      doubts_.emplace_back(
          "The replay diverged: the service now does something else than it did in the trace.");
    // Our own test of the unlock says nothing about the orders.
    const bool is_unlock_test = trace.finding == Finding::foreign_unlock && judged->log.has_fault();
    consider(*judged, is_unlock_test ? std::optional(trace.finding) : std::nullopt, false);
    return std::move(judged->audit);
  }
}

bool RaceSearch::has_violation() const {
  return std::ranges::any_of(report_.found, [&](Finding finding) {
    return !is_warning(finding) ||
           (finding == Finding::not_serial && has_no_rule(context_.service));
  });
}

void RaceSearch::hand_over(ServiceReport& report, RunSummary& summary) const {
  auto& races = summary.races ? *summary.races : summary.races.emplace();
  if (report_.schedules > 0) report.races.push_back(report_);
  for (const auto& [finding, judged] : best_) {
    const auto earlier = report.counterexamples.find(finding);
    const auto has_fault = [](const ServiceMove& move) { return move.fault.has_value(); };
    if (earlier != report.counterexamples.end() &&
        (judged.log.has_fault() || std::ranges::none_of(earlier->second.trace.moves, has_fault)))
      continue;
    report.counterexamples.insert_or_assign(
        finding,
        Counterexample{{finding, race_.name, judged.log.moves}, judged.audit, judged.details});
    races.found[std::string(name_of(finding))] = judged.audit.found.at(finding).count;
  }
  for (const auto finding : unconfirmed_) {
    if (best_.contains(finding) || (is_warning(finding) && !has_no_rule(context_.service)))
      continue;
    summary.doubts.push_back(
        fmt::format("The race {} showed {} once, and not again when that schedule was replayed.",
                    race_.name, name_of(finding)));
  }
  report.broken_invariants.insert(broken_invariants_.begin(), broken_invariants_.end());
  if (!report.broken_invariants.empty())
    races.found["invariant"] = std::ssize(report.broken_invariants);
  report.seen.add(seen_);
  summary.doubts.insert(summary.doubts.end(), doubts_.begin(), doubts_.end());
  report.record.notes.insert(report.record.notes.end(), notes_.begin(), notes_.end());
  races.faults.insert(races.faults.end(), faults_fired_.begin(), faults_fired_.end());
}

}  // namespace seckill
