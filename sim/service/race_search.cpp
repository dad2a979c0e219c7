#include "sim/service/race_search.h"

#include "sim/service/schedule_history.h"

namespace seckill {
namespace {

// A database may give a freed row to either of two waiters, so a schedule can depart from its path.
constexpr int most_tries = 4;

// A request may have written its order and then failed, as when its unlock throws.
void claim_unreported_rows(const RanSchedule& ran, const RunningService& running, Ids& ids,
                           std::vector<BuyerReply>& told) {
  for (const auto& [order, buyer] : ran.new_rows) {
    const auto id = ids.number_of(order);
    if (std::ranges::count(told, id, &BuyerReply::order_id) > 0) continue;
    std::vector<std::size_t> failed;
    for (std::size_t i = 0; i < told.size(); ++i) {
      if (!is_answer(told[i].outcome) && told[i].order_id == 0) failed.push_back(i);
    }
    if (failed.size() > 1)
      std::erase_if(failed, [&, &name = buyer](std::size_t i) {
        return running.name_of_buyer(ran.log.entrants[i].buyer) != name;
      });
    if (!failed.empty()) told[failed.front()].order_id = id;
  }
}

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
    VictimScheduler scheduler({has_made_it});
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
  Judged judged{.log = ran->log, .audit = {}, .was_hurried = ran->was_hurried};
  RunSummary summary{.max_lockout = context_.sale.max_lockout};
  if (!race_.stock && ran->log.has_fault()) await_recovery(judged);
  check_invariants(judged);
  if (!judged.broken_invariants.empty())
    summary.found_by_driver["invariant"] = std::ssize(judged.broken_invariants);
  judged.audit = audit_of(*ran, summary);
  if (ran->awaits_claim) {
    // What is missing may still come. The run is inconclusive for the unfinished work.
    for (const auto finding : {Finding::lost_order, Finding::stock_leak, Finding::invariant})
      judged.audit.found.erase(finding);
    return judged;
  }
  // Where a rule is broken, that says more. A fault may rightly give what no serial run does.
  const bool is_clean = std::ranges::all_of(judged.audit.found,
                                            [](const auto& row) { return is_warning(row.first); });
  if (!serial_ || !is_clean || !ran->log.trouble.empty()) return judged;
  auto& serial = *serial_;
  const auto outcome = serial.outcome_of(ran->log, requests);
  send_one_more_buyer(*ran, summary, judged);
  if (ran->log.has_fault() || judged.audit.found.contains(Finding::undersold)) return judged;
  if (const auto difference = serial.difference_of(outcome)) {
    judged.details = {*difference, "If a table is only a log of attempts, name it in `ignore`."};
    summary.found_by_driver["not-serial"] = 1;
    judged.audit = audit_of(*ran, summary);
  }
  return judged;
}

// A stock in Redis may have drifted from the database's. That shows when the last units are left.
void RaceSearch::send_one_more_buyer(const RanSchedule& ran, const RunSummary& summary,
                                     Judged& judged) {
  constexpr int newcomer = 3;
  if (!race_.stock || *race_.stock > 2 || ran.rows.stock <= 0 || context_.sale.users < newcomer)
    return;
  // A timer may mend what a fault has left, so it gets its time before the finding counts.
  judged.was_hurried = judged.was_hurried || (ran.log.has_fault() && !stage_.confirms);
  if (ran.log.has_fault() && stage_.confirms) {
    context_.running.let_pass(longest_recovery);
    context_.restart_time += longest_recovery;
    if (context_.state.read_sale().stock <= 0) return;
  }
  SerialScheduler alone;
  auto after = ScheduleRunner(context_.running, context_.state, context_.learnt, context_.sale,
                              {{&race_.requests.front(), newcomer, 1}})
                   .run(alone);
  const auto& response = after.responses.front();
  const auto& known = context_.sold_out_reply;
  if (known && !context_.service.request.sold_out && response.status == known->status &&
      response.body == known->body)
    after.replies.front().outcome = Outcome::sold_out;
  if (after.replies.front().outcome != Outcome::sold_out) return;
  auto both = ran;
  const auto end = ran.log.entries.back().at;
  for (auto entry : after.entries) {
    entry.at += end;
    entry.request = static_cast<int>(ran.log.entrants.size());
    if (auto* logged = std::get_if<LoggedCall>(&entry.what)) {
      for (auto& reading : logged->keys)
        reading.change.place.sequence += std::ssize(ran.log.entries) * 100;
    }
    both.log.entries.push_back(std::move(entry));
  }
  both.log.entrants.push_back(after.entrants.front());
  both.log.responses.push_back(response);
  both.log.replies.push_back(after.replies.front());
  judged.audit = audit_of(both, summary);
}

// After a fault, a consumer may still be on its way to mend what an invariant looks at.
void RaceSearch::await_recovery(Judged& judged) {
  const auto patience = stage_.patience_after(judged.log);
  const auto all_hold = [&] {
    Judged now{.log = judged.log, .audit = {}};
    check_invariants(now);
    return now.broken_invariants.empty();
  };
  context_.running.allow_more_time(patience);
  context_.running.await(patience, all_hold, std::chrono::milliseconds(50));
  if (all_hold()) return;
  judged.was_hurried = patience < std::chrono::seconds(5);
  context_.note_wrong_rows(judged.log);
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
  claim_unreported_rows(ran, context_.running, ids, told);
  HistoryWriter writer;
  write_schedule(writer, ran.log, told, context_.learnt.locks, context_.running);
  const auto history = writer.close(summary);
  auto audited = audit(state, &history, Excerpts::whole);
  // The orders that `before` placed were told to their buyers, in requests that are not shown here.
  if (ran.new_rows.empty()) audited.found.erase(Finding::unreported_order);
  return audited;
}

void RaceSearch::consider(const Judged& judged, std::optional<Finding> only, bool can_replay) {
  seen_.add(judged.audit.coverage.seen);
  std::set<Finding> shown_again;
  for (const auto& [finding, evidence] : judged.audit.found) {
    if (only && finding != only) continue;
    const bool is_simpler = !best_.contains(finding) ||
                            complexity_of(judged.log) < complexity_of(best_.at(finding).log);
    const bool breaks_more = finding == Finding::invariant &&
                             !std::ranges::includes(broken_invariants_, judged.broken_invariants);
    // Replays use up buyers where state is not restored, so there the first schedule serves.
    if (!breaks_more && (!is_simpler || (best_.contains(finding) &&
                                         (!stage_.restores() || judged.log.has_fault()))))
      continue;
    const bool needs_replay =
        can_replay && finding != Finding::two_holders && finding != Finding::unreported_order;
    if (const auto again = needs_replay ? confirms(judged, finding, shown_again) : true;
        again != true) {
      if (!again || !judged.was_hurried) unconfirmed_.insert(finding);
      continue;
    }
    if (finding == Finding::invariant)
      broken_invariants_.insert(judged.broken_invariants.begin(), judged.broken_invariants.end());
    if (is_simpler) best_.insert_or_assign(finding, judged);
    report_.found.insert(finding);
  }
}

std::optional<bool> RaceSearch::confirms(const Judged& judged, Finding finding,
                                         std::set<Finding>& shown_again) {
  auto requests = all_requests_of(race_);
  requests.resize(judged.log.entrants.size());
  // Without a restore nothing is artificial: the rows are in the ledger, whatever a replay shows.
  if (!stage_.restores() || shown_again.contains(finding)) return true;
  for (int tries = 0; tries < most_tries; ++tries) {
    ReplayScheduler scheduler(judged.log.moves);
    stage_.confirms = true;
    const auto again = attempt(scheduler, requests);
    stage_.confirms = false;
    if (!again) continue;
    for (const auto& row : again->audit.found) shown_again.insert(row.first);
    if (shown_again.contains(finding)) return true;
    if (!again->log.diverged && again->log.trouble.empty()) return false;
  }
  return std::nullopt;
}

std::string RaceSearch::run_all(const BoundedSearch::Bounds& bounds, FaultReport* tally) {
  const auto began = steady_now() - context_.restart_time - spent_;
  BoundedSearch scheduler(bounds);
  std::string obstacle;
  for (int tries = 1;; ++tries) {
    spent_ = steady_now() - context_.restart_time - began;
    if (spent_ > context_.options.time_limit) {
      obstacle = "it was cut short by --time-limit";
      break;
    }
    context_.listener.progress(
        report_.schedules, 0,
        fmt::format("schedules of {}, at up to {} preemptions", race_.name, bounds.preemptions));
    const auto judged = attempt(scheduler, all_requests_of(race_));
    if (!judged && !stage_.restores()) return std::string(stopped_on_purpose);
    if (!judged) {
      obstacle = "its `before` failed when it was run again";
      break;
    }
    if (judged->log.trouble.empty()) consider(*judged);
    for (std::size_t i = 0; i < judged->log.replies.size() && error_met_.empty() && !tally; ++i) {
      if (judged->log.replies[i].outcome == Outcome::error)
        error_met_ = context_.running.describe(judged->log.responses[i]);
    }

    const bool was_run =
        judged->log.trouble.empty() && !judged->log.diverged && scheduler.was_followed();
    const bool is_enough = has_violation() && (tally || !stage_.restores());
    if (!was_run && tries < most_tries && !is_enough) {
      scheduler.repeat();
      continue;
    }
    if (scheduler.was_its_own()) ++report_.schedules;
    if (scheduler.was_its_own() && tally) ++tally->schedules;
    if (is_enough) return std::string(stopped_on_purpose);
    if (!was_run)
      obstacle = judged->log.trouble.empty()
                     ? "the service did not repeat itself when a schedule was run again"
                     : judged->log.trouble;
    tries = 0;
    if (!scheduler.advance()) break;
  }
  return obstacle;
}

bool RaceSearch::search(int bound) {
  const auto& options = context_.options;
  const auto obstacle = run_all({.preemptions = bound,
                                 .is_symmetric = race_.is_symmetric,
                                 .shard = options.shard,
                                 .shards = options.shards},
                                nullptr);
  if (obstacle == stopped_on_purpose) return false;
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
  const auto frees_key = [](const Racer& racer) { return racer.at_release() && racer.has_lock; };
  VictimScheduler::Plan plan{frees_key, &Racer::has_lock, Fault{FaultKind::slow, Step::release}};
  for (const auto& requests : {victim_and_rival(), std::vector{0}}) {
    plan.tests_unlock = true;
    plan.with_stand_in = requests.size() == 1;
    VictimScheduler scheduler(plan);
    const auto judged = attempt(scheduler, requests);
    if (!judged || !judged->log.has_fault()) return false;
    consider(*judged, Finding::foreign_unlock);
    if (judged->audit.coverage.seen.has(Seen::late_release)) return true;
  }
  return false;
}

std::optional<Audit> RaceSearch::replay(const ServiceTrace& trace) {
  auto requests = all_requests_of(race_);
  std::erase_if(requests, [&](int request) {
    return std::ranges::count(trace.moves, request, &ServiceMove::request) == 0;
  });
  // Whether the lock is renewed must be learnt with no rival waiting.
  const auto is_slow = [](const ServiceMove& move) {
    return move.fault == FaultKind::slow && !move.tests_unlock;
  };
  VictimScheduler alone(
      {.stops_victim = [](const Racer& racer) { return racer.within_lock && racer.at_sql; },
       .fault = Fault{FaultKind::slow}});
  if (stage_.restores() && std::ranges::any_of(trace.moves, is_slow)) stage_.run(race_, {0}, alone);
  stage_.confirms = true;
  for (int tries = 1;; ++tries) {
    ReplayScheduler scheduler(trace.moves);
    auto judged = attempt(scheduler, requests);
    if (!judged) return std::nullopt;
    ++report_.schedules;
    const bool was_followed = !judged->log.diverged && scheduler.is_finished() &&
                              judged->log.trouble.empty() && judged->log.doubt.empty();
    if (!was_followed && !judged->audit.found.contains(trace.finding) && tries < most_tries &&
        stage_.restores())
      continue;
    if (!was_followed)
      doubts_.emplace_back(
          "The replay diverged: the service now does something else than it did in the trace.");
    // Our own test of the unlock says nothing about the orders.
    const bool is_unlock_test = std::ranges::any_of(trace.moves, &ServiceMove::tests_unlock);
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
  if (report_.schedules > 0 || report_.preemptions >= 0) report.races.push_back(report_);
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
}

}  // namespace seckill
