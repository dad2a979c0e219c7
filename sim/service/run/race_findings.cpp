#include "sim/service/run/race_findings.h"

#include "sim/service/search/replay.h"

namespace seckill::racing {
namespace {

// The fewest faults first, then the fewest preemptions, then the fewest moves.
auto complexity_of(const Judged& judged) {
  const auto& log = judged.ran.log;
  return std::tuple(log.has_fault(), judged.lineup.is_on_one_node, log.preemptions,
                    log.turns.size());
}

// No fault is better, then a node for each request, and then no other violation, whose cause might
// otherwise pass for this one's.
bool is_better_than_reported(const Context& context, const Judged& judged, Finding finding,
                             const ServiceReport& report) {
  const auto reported = report.counterexamples.find(finding);
  if (reported == report.counterexamples.end()) return true;
  const auto& earlier = reported->second;
  const auto has_fault = [](const Move& move) { return move.strike.has_value(); };
  const auto shows_more = [&](const Audit& audit) {
    return std::ranges::any_of(audit.found, [&](const auto& row) {
      return row.first != finding && context.is_violation(row.first);
    });
  };
  return std::tuple(judged.ran.log.has_fault(), judged.lineup.is_on_one_node,
                    shows_more(judged.audit)) <
         std::tuple(std::ranges::any_of(earlier.trace.moves, has_fault),
                    earlier.trace.is_on_one_node, shows_more(earlier.audit));
}

// How long we listen for work that would mend a finding.
Duration time_to_mend(Finding finding) {
  using namespace std::chrono_literals;
  if (finding == Finding::lost_order || finding == Finding::stock_leak) return 3s;
  const bool may_be_mended = finding == Finding::invariant || finding == Finding::undersold ||
                             finding == Finding::stuck_lock || finding == Finding::stock_surplus;
  return may_be_mended ? 500ms : 0ms;
}

}  // namespace

void RaceFindings::consider(const Judged& judged, std::optional<Finding> only, bool can_replay) {
  seen_.add(judged.audit.coverage.seen);
  std::set<Finding> shown_again;
  for (const auto& [finding, evidence] : judged.audit.found) {
    if (only && finding != only) continue;
    const bool is_new = !best_.contains(finding);
    const bool is_simpler = is_new || complexity_of(judged) < complexity_of(best_.at(finding));
    const bool breaks_more = finding == Finding::invariant &&
                             !std::ranges::includes(broken_invariants_, judged.broken_invariants);
    // A replay is dear where it uses up buyers or takes a real wait, so there the first one serves.
    const bool is_dear =
        !stage_.restores() || judged.ran.log.has_fault() || !judged.ran.log.missing.empty();
    if (!breaks_more && (!is_simpler || (!is_new && is_dear))) continue;
    // Without a restore nothing is artificial: the rows are in the ledger, whatever a replay shows.
    const bool needs_replay = can_replay && stage_.restores() && !shown_again.contains(finding) &&
                              finding != Finding::two_holders &&
                              finding != Finding::unreported_order;
    const auto confirmed = needs_replay ? confirm(judged, finding, shown_again) : Confirmed::yes;
    if (confirmed == Confirmed::no) unconfirmed_.insert(finding);
    if (confirmed != Confirmed::yes) continue;
    if (is_new && context_.is_violation(finding)) {
      if (needs_replay) check_state_();
      if (context_.found.insert(finding).second) context_.listener.found(race_.name, finding);
    }
    if (finding == Finding::invariant)
      broken_invariants_.insert(judged.broken_invariants.begin(), judged.broken_invariants.end());
    if (is_simpler) best_.insert_or_assign(finding, judged);
  }
}

RaceFindings::Confirmed RaceFindings::confirm(const Judged& judged, Finding finding,
                                              std::set<Finding>& shown_again) {
  constexpr int most_replays = 5;
  auto lineup = judged.lineup;
  lineup.is_patient = true;
  if (!best_.contains(finding) && judged.ran.log.missing.empty())
    lineup.linger = time_to_mend(finding);
  for (int tries = 0; tries < most_replays; ++tries) {
    Replay replay(judged.ran.log.moves());
    const auto again = judge_.attempt(lineup, replay);
    if (!again) continue;
    const auto& log = again->ran.log;
    if (log.trouble != Trouble::none && !lineup.is_trial) continue;
    for (const auto& [shown, evidence] : again->audit.found) {
      if (time_to_mend(shown) <= lineup.linger || !log.missing.empty()) shown_again.insert(shown);
    }
    if (again->audit.found.contains(finding)) return Confirmed::yes;
    const bool has_done_more = log.moves().size() > judged.ran.log.moves().size();
    // More work cannot take back a second order or a unit too many.
    const bool is_final = finding == Finding::duplicate_order || finding == Finding::oversold ||
                          finding == Finding::foreign_unlock;
    if (!replay.parting() && !is_final && (judged.ran.log.was_hurried || has_done_more))
      return Confirmed::was_too_early;
  }
  return Confirmed::no;
}

std::set<Finding> RaceFindings::found() const {
  std::set<Finding> kinds;
  for (const auto& [finding, judged] : best_) kinds.insert(finding);
  return kinds;
}

bool RaceFindings::has_violation() const {
  return std::ranges::any_of(best_,
                             [&](const auto& row) { return context_.is_violation(row.first); });
}

void RaceFindings::explain(const ServiceReport& report, int preemptions) {
  for (const auto& [finding, judged] : best_) {
    if (!context_.is_violation(finding) ||
        !is_better_than_reported(context_, judged, finding, report))
      continue;
    const bool needs_one_node =
        judged.lineup.is_on_one_node && preemptions >= judged.ran.log.preemptions;
    explained_.emplace(finding, explainer_.explain(judged, finding, needs_one_node, true));
  }
}

void RaceFindings::hand_over(ServiceReport& report, RunSummary& summary) {
  auto& races = summary.races ? *summary.races : summary.races.emplace();
  for (const auto& [finding, judged] : best_) {
    if (!is_better_than_reported(context_, judged, finding, report)) continue;
    report.counterexamples.insert_or_assign(
        finding, explained_.contains(finding) ? explained_.at(finding)
                                              : explainer_.explain(judged, finding, false, false));
    races.found[std::string(name_of(finding))] = judged.audit.found.at(finding).count;
  }
  for (const auto finding : unconfirmed_) {
    if (best_.contains(finding) || !context_.is_violation(finding)) continue;
    context_.gaps.push_back(
        {Gap::Kind::unconfirmed,
         Message("doubt.not-repeated", {{"race", race_.name}, {"finding", name_of(finding)}})});
  }
  report.broken_invariants.insert(broken_invariants_.begin(), broken_invariants_.end());
  if (!report.broken_invariants.empty())
    races.found["invariant"] = std::ssize(report.broken_invariants);
  report.seen.add(seen_);
}

}  // namespace seckill::racing
