#include "sim/audit/verdict.h"

#include <algorithm>

namespace seckill {
namespace {

std::vector<Message> doubts_about(const Coverage& coverage) {
  auto doubts = coverage.driver_doubts;
  if (coverage.cut_short) doubts.push_back({"doubt.cut-short", {{"limit", *coverage.cut_short}}});
  if (const auto missed = coverage.faults_wanted - coverage.faults_fired; missed > 0)
    doubts.push_back(
        {"doubt.faults-missed", {{"missed", missed}, {"wanted", coverage.faults_wanted}}});
  if (coverage.faults_ruled_out) doubts.emplace_back("doubt.no-faults");
  for (const auto& fault : coverage.never_fired)
    doubts.push_back({"doubt.never-fired", {{"fault", fault.text()}}});
  for (const auto& [node, requests] : coverage.silent_nodes)
    doubts.push_back({"doubt.silent-node", {{"node", node}, {"requests", requests}}});
  if (coverage.seen.has(Seen::grant_without_key)) doubts.emplace_back("doubt.unknown-key");
  // A holder that dies at once has never renewed, so the crash could not show what that does.
  if (std::ranges::any_of(coverage.kinds_fired, kills_node) &&
      coverage.timing.odd_renewed_expiry > coverage.max_lockout)
    doubts.emplace_back("doubt.renewal-not-crashed");
  const bool ran_to_its_end = !coverage.cut_short && coverage.driver_doubts.empty();
  if (ran_to_its_end && coverage.order_was_due && !coverage.seen.has(Seen::order_placed))
    doubts.emplace_back("doubt.no-order");
  return doubts;
}

// The key of the message that says why this finding could not have shown; null if it could have.
const char* gap_for(Finding finding, const Coverage& coverage) {
  const auto saw = [&](Seen seen) { return coverage.seen.has(seen); };
  if (!coverage.has_history)
    return row_of(finding).needs == Needs::history ? "gap.no-history" : nullptr;
  const bool is_about_key = finding == Finding::foreign_unlock || finding == Finding::stuck_lock;
  if (is_about_key && saw(Seen::grant_without_key)) return "gap.unknown-key";
  if (is_about_key && !coverage.sees_ledger && !saw(Seen::redis_lock_used))
    return "gap.no-lock-key";
  if (finding == Finding::foreign_unlock && saw(Seen::redis_lock_used) && !saw(Seen::late_release))
    return "gap.no-late-release";
  const bool crashed = std::ranges::any_of(coverage.kinds_fired, kills_node);
  if (finding == Finding::stuck_lock && crashed && saw(Seen::redis_lock_used) &&
      !saw(Seen::holder_died))
    return "gap.no-holder-died";
  if (finding == Finding::duplicate_order && coverage.initial_stock < 2)
    return "gap.too-little-stock";
  if (finding == Finding::duplicate_order && !saw(Seen::buyer_raced)) return "gap.no-buyer-race";
  if (finding == Finding::oversold && !saw(Seen::last_unit_raced)) return "gap.no-last-unit-race";
  const bool needs_inside = finding == Finding::undersold || finding == Finding::outside_window;
  return needs_inside && !coverage.sees_ledger ? "gap.inside-service" : nullptr;
}

const char* reason_for_race_gap(std::string_view name) {
  if (name == "sql-races") return "gap.no-database";
  if (name == "same-node-races" || name == "timer-races" || name == "three-requests")
    return "gap.search-unfinished";
  if (name == "same-node-unlock") return "gap.no-rival-on-node";
  if (name == "some-pairs") return "gap.pairs-left";
  if (name == "giving-up") return "gap.still-waiting";
  if (name == "unseen-servers") return "gap.not-ours";
  if (name == "statement-races") return "gap.indivisible";
  if (name == "waiting-messages") return "gap.never-delivered";
  if (name == "unrestored-state") return "gap.not-undone";
  if (name == "background-work") return "gap.no-rest";
  if (find_named(fault_kinds, name)) return "gap.no-lease";
  if (name == name_of(Finding::undersold)) return "gap.no-sold-out-rule";
  if (name == name_of(Finding::outside_window)) return "gap.no-window";
  if (name == name_of(Finding::stuck_lock)) return "gap.no-plain-lock";
  return name == name_of(Finding::foreign_unlock) ? "gap.no-late-release" : "gap.race-not-run";
}

}  // namespace

Verdict Verdict::of(const Findings& found, const Coverage& coverage,
                    const Expectation& expectation) {
  Verdict verdict{{}, {}, doubts_about(coverage), {}, expectation, expectation.expected};
  for (const auto& row : findings) {
    const auto* gap = coverage.gaps_of_races ? nullptr : gap_for(row.value, coverage);
    if (!gap || found.contains(row.value)) continue;
    verdict.not_checked.emplace_back(row.name, Message(gap));
    const bool was_asked_for =
        expectation.expected.contains(row.value) || expectation.fail_on.contains(row.value);
    if (was_asked_for && !coverage.has_history)
      verdict.doubts.push_back({"doubt.needs-history", {{"finding", row.name}}});
  }
  const bool holders_could_meet =
      coverage.seen.has(Seen::buyer_overlapped) || !coverage.has_history || coverage.gaps_of_races;
  if (expectation.fail_on.contains(Finding::two_holders) && !holders_could_meet &&
      !found.contains(Finding::two_holders)) {
    verdict.not_checked.emplace_back(name_of(Finding::two_holders), Message("gap.no-buyer-race"));
    verdict.doubts.push_back(
        {"doubt.asked-and-not-checked", {{"findings", name_of(Finding::two_holders)}}});
  }
  for (const auto kind : coverage.kinds_fired) {
    if (only_expires(kind) && coverage.timing.hidden_expiry > Duration{})
      verdict.not_checked.emplace_back(name_of(kind), Message("gap.deadline-in-value"));
  }
  if (coverage.gaps_of_races) {
    for (const auto& name : *coverage.gaps_of_races) {
      const auto* row = find_named(findings, name);
      if (!row || !found.contains(row->value))
        verdict.not_checked.emplace_back(name, Message(reason_for_race_gap(name)));
    }
  } else if (!coverage.sees_ledger) {
    verdict.not_checked.emplace_back("sql-races", Message("gap.inside-service"));
  }
  for (const auto& [finding, evidence] : found) {
    const bool only_warns = is_warning(finding) && !expectation.fail_on.contains(finding);
    (only_warns ? verdict.warnings : verdict.violations)[finding] = evidence.count;
    verdict.missing.erase(finding);
  }
  return verdict;
}

std::set<Finding> Verdict::kinds() const {
  std::set<Finding> kinds;
  for (const auto& [finding, count] : violations) kinds.insert(finding);
  return kinds;
}

bool Verdict::checked(Finding finding) const {
  return std::ranges::none_of(not_checked,
                              [&](const auto& gap) { return gap.first == name_of(finding); });
}

int Verdict::exit_code() const {
  if (inconclusive()) return exit_code::inconclusive;
  const bool met = expectation.expected.empty() ? !violated() : missing.empty();
  return met ? exit_code::passed : exit_code::failed;
}

std::string Verdict::summary() const {
  std::string text(name());
  const char* separator = ": ";
  for (const auto& [finding, count] : violations) {
    text += fmt::format("{}{} ({})", separator, name_of(finding), count);
    separator = ", ";
  }
  if (inconclusive()) text += ": " + doubts.front().english();
  if (!missing.empty()) text += "; expected " + names_of(missing);
  if (violated() && expectation.expected.empty()) text += "; expected clean";
  return text;
}

std::string names_of(const std::set<Finding>& some) {
  std::string names;
  for (const auto finding : some) names.append(names.empty() ? "" : ", ").append(name_of(finding));
  return names;
}

}  // namespace seckill
