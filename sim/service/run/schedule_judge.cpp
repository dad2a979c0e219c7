#include "sim/service/run/schedule_judge.h"

#include "sim/service/judge/schedule_audit.h"

namespace seckill::racing {

Audit ScheduleJudge::audit(const RanSchedule& ran, const RunSummary& summary) const {
  return audit_of(ran, race_.stock.has_value(), context_.options.orders_per_user, summary,
                  context_.locks, context_.running);
}

std::optional<Judged> ScheduleJudge::attempt(const Lineup& lineup, Strategy& strategy) {
  auto ran = stage_.run(race_, lineup, strategy);
  if (!ran) return std::nullopt;
  Judged judged{lineup, std::move(*ran)};
  const auto& log = judged.ran.log;
  RunSummary summary{.max_lockout = context_.sale.max_lockout};
  if (log.has_fault() && lineup.is_patient) await_recovery(judged);
  check_invariants(judged);
  if (!judged.broken_invariants.empty())
    summary.found_by_driver["invariant"] = std::ssize(judged.broken_invariants);
  judged.audit = audit(judged.ran, summary);
  if (judged.ran.may_come_due) {
    // What is missing may still come. The run is inconclusive for the unfinished work.
    for (const auto finding : {Finding::lost_order, Finding::stock_leak, Finding::invariant})
      judged.audit.found.erase(finding);
    return judged;
  }
  if (!serial_ || log.trouble != Trouble::none || lineup.is_trial) return judged;
  const auto is_clean = [&] {
    return std::ranges::all_of(judged.audit.found,
                               [](const auto& row) { return is_warning(row.first); });
  };
  if (!log.has_fault()) judged.outcome = serial_->outcome_of(judged.ran, lineup);
  if (is_clean()) send_one_more_buyer(judged, summary);
  // Where a rule is broken, that says more. A fault may rightly give what no serial run does.
  judged.awaits_comparison = is_clean() && !log.has_fault();
  if (lineup.is_patient || context_.is_violation(Finding::not_serial) ||
      context_.is_violation(Finding::race_error))
    compare_with_serial_runs(judged);
  return judged;
}

void ScheduleJudge::compare_with_serial_runs(Judged& judged) {
  if (!std::exchange(judged.awaits_comparison, false)) return;
  RunSummary summary{.max_lockout = context_.sale.max_lockout};
  if (auto difference = serial_->difference_of(judged.outcome)) {
    const bool gets_hint = !race_.is_discovered();  // `discover` prints the very line.
    judged.details[Finding::not_serial] = {
        gets_hint ? Message("detail.with-hint", {{"difference", difference->text}})
                  : difference->text};
    judged.unlike_serial = std::move(*difference);
  }
  // A request that we have kept waiting until it gave up may well fail.
  if (const auto error = judged.lineup.outwaits_rival
                             ? std::nullopt
                             : serial_->new_error_in(judged.ran, judged.lineup))
    judged.details[Finding::race_error] = {*error};
  for (const auto& [finding, texts] : judged.details)
    summary.found_by_driver[std::string(name_of(finding))] = 1;
  if (!judged.details.empty()) judged.audit = audit(judged.ran, summary);
}

// A stock in Redis may have drifted from the database's. That shows when the last units are left.
void ScheduleJudge::send_one_more_buyer(Judged& judged, const RunSummary& summary) {
  constexpr int newcomer = 3;
  auto& ran = judged.ran;
  if (!race_.stock || *race_.stock > 2 || ran.rows.stock <= 0 || context_.sale.users < newcomer)
    return;
  // A timer may mend what a fault has left, so it gets its time before the finding counts.
  if (ran.log.has_fault() && !judged.lineup.is_patient) ran.log.was_hurried = true;
  if (ran.log.has_fault() && judged.lineup.is_patient) {
    give_time_to_recover([] { return false; });
    if (context_.state.read_sale().stock <= 0) return;
  }
  auto after = stage_.run_alone({&race_.requests.front(), newcomer, 1});
  const auto& response = after.responses.front();
  const auto& known = context_.sold_out_reply;
  if (known && !context_.service.request.sold_out && response.status == known->status &&
      response.body == known->body)
    after.replies.front().outcome = Outcome::sold_out;
  if (after.replies.front().outcome != Outcome::sold_out) return;
  auto both = ran;
  const auto end = ran.log.entries.back().at;
  for (auto entry : after.log.entries) {
    entry.at += end;
    if (entry.request != no_request) entry.request = static_cast<int>(ran.entrants.size());
    both.log.entries.push_back(std::move(entry));
  }
  both.entrants.push_back(after.entrants.front());
  both.responses.push_back(response);
  both.replies.push_back(after.replies.front());
  judged.audit = audit(both, summary);
}

// After a fault, a timer may still be on its way to mend what an invariant looks at.
void ScheduleJudge::await_recovery(Judged& judged) {
  const auto all_hold = [&] { return context_.invariants().broken_in(race_).empty(); };
  if (all_hold() || !context_.has_background()) return;
  give_time_to_recover(all_hold);
  judged.ran.log.was_hurried = false;
}

// A process that dies of the fault meanwhile is started again, and gets that time anew.
void ScheduleJudge::give_time_to_recover(const std::function<bool()>& has_recovered) {
  constexpr auto interval = std::chrono::milliseconds(50);
  auto& running = context_.running;
  const auto began = steady_now();
  for (int restarts = 0; restarts <= running.roster().size(); ++restarts) {
    running.await(longest_debt, [&] { return running.lacks_nodes() || has_recovered(); }, interval);
    if (!running.lacks_nodes()) break;
    running.start_nodes();
  }
  context_.waited += steady_now() - began;
}

void ScheduleJudge::check_invariants(Judged& judged) const {
  const auto note = [&](const std::string& name, const Message& what) {
    judged.broken_invariants.insert(name);
    judged.details[Finding::invariant].push_back(
        Message("detail.of-invariant", {{"name", name}, {"what", what}}));
  };
  const auto successes =
      std::ranges::count(judged.ran.replies, Outcome::succeeded, &JudgedReply::outcome);
  if (race_.max_ok && successes > *race_.max_ok)
    note(race_.name,
         Message("detail.too-many-successes", {{"count", successes}, {"most", *race_.max_ok}}));
  for (const auto& [name, what] : context_.invariants().broken_in(race_)) {
    note(name, what);
    if (judged.ran.log.has_fault() && !judged.lineup.is_patient) judged.ran.log.was_hurried = true;
  }
}

}  // namespace seckill::racing
