#include "sim/service/run_limits.h"

namespace seckill {
namespace {

void describe_locks(const ServiceContext& context, bool unlock_was_tried, ServiceReport& report,
                    RunSummary& summary, std::set<std::string>& unchecked) {
  const auto& locks = context.learnt.locks;
  auto& notes = report.record.notes;
  if (const auto missed = locks.missed_by_glob(); !missed.empty())
    summary.doubts.push_back(context.running.redact(
        fmt::format("`lock-keys` ({}) matches none of the service's locks, which "
                    "are keys such as: {}. Correct it, or leave it out.",
                    context.service.lock_keys, fmt::join(missed, ", "))));
  for (const auto& key : locks.kept_claims())
    notes.push_back(context.running.redact(
        fmt::format("The key {} is claimed and never removed. If it is a lock, "
                    "and no idempotency key, name it in `lock-keys`.",
                    key)));
  const bool has_lock = locks.any() || report.seen.has(Seen::redis_lock_used);
  if (!has_lock && !context.service.lock_keys.empty())
    notes.push_back(
        fmt::format("No lock key was seen: nothing under lock-keys ({}) kept a rival out.",
                    context.service.lock_keys));
  if (has_lock && !unlock_was_tried) unchecked.emplace(name_of(Finding::foreign_unlock));
}

void describe_consumers(const ServiceContext& context, ServiceReport& report, RunSummary& summary) {
  const auto& learnt = context.learnt;
  auto& notes = report.record.notes;
  const auto our_wait = fmt::format(
      "After a fault we give consumers {} s. If yours take longer to pick up unfinished work, "
      "shorten that time for the test.",
      longest_recovery.count());
  const bool recovers = learnt.has_consumers() && !context.sale.faults.empty();
  if (!learnt.late_write.empty()) {
    summary.doubts.push_back(context.running.redact(fmt::format(
        "A write came from a node that had no request, so the service either works for longer "
        "than we waited after a schedule, or has a consumer whose fetch we do not see: {}{}",
        learnt.late_write, recovers ? ". " + our_wait : "")));
  } else if (!learnt.stray_write.empty()) {
    notes.push_back(context.running.redact(
        fmt::format("A write came from a node that had no request. If it is a consumer's, we did "
                    "not see its fetch, and did not search the orders of its calls: {}",
                    learnt.stray_write)));
  }
  const bool has_violation = std::ranges::any_of(
      report.counterexamples, [](const auto& row) { return !is_warning(row.first); });
  if (!context.unfinished_queue.empty() && !has_violation)
    summary.doubts.push_back(context.running.redact(
        fmt::format("Some work stayed pending in {} after a fault, so we could not see what "
                    "happens when a consumer takes it again. {}",
                    context.unfinished_queue, our_wait)));
  if (!context.stuck_after_unlock.empty() && context.unfinished_queue.empty())
    notes.push_back(context.running.redact(fmt::format(
        "To test the unlock, we ended a lease just before its release. The consumer's work was "
        "still pending in {} when we stopped waiting. That test judges only the release, so this "
        "is no finding. If your unlock throws, catch that, or make the work safe to do again.",
        context.stuck_after_unlock)));
  for (const auto& stream : context.running.streams()) {
    if (!learnt.never_emptied.contains(stream) || context.running.claims() == 0 || has_violation)
      continue;
    summary.doubts.push_back(context.running.redact(fmt::format(
        "An entry of {} stayed unacknowledged when its work was done, and the service claims old "
        "entries. So it may do every piece of work again, later than we waited.",
        escaped_bytes(stream.second))));
  }
  if (recovers && report.counterexamples.contains(Finding::lost_order)) notes.push_back(our_wait);
  if (report.counterexamples.contains(Finding::undersold) && !context.sale.faults.empty())
    notes.push_back(
        fmt::format("After a fault we wait {} s before the next buyer comes. If a timer of yours "
                    "takes longer to mend the stock, shorten that time for the test.",
                    longest_recovery.count()));
  if (std::ranges::any_of(learnt.idle_calls, [](const auto& row) { return row.second.is_shared; }))
    notes.emplace_back(
        "Two nodes' polls can fetch the same work. We let those nodes do it one after the other, "
        "and did not search the orders of their calls.");
}

void describe_faults(const ServiceContext& context, bool unlock_was_tried, ServiceReport& report,
                     RunSummary& summary, std::set<std::string>& unchecked) {
  auto& fired = (summary.races ? *summary.races : summary.races.emplace()).faults;
  if (unlock_was_tried) fired.emplace_back(name_of(FaultKind::slow));
  for (const auto& tally : report.faults) {
    const auto& fault = tally.fault;
    const bool met_no_lock = !tally.places.empty() && !context.learnt.locks.any();
    if (met_no_lock && kills_node(fault.kind)) unchecked.emplace(name_of(Finding::stuck_lock));
    if (kills_node(fault.kind) && context.learnt.locks.any_has_deadline_as_value() &&
        unchecked.emplace(name_of(Finding::stuck_lock)).second)
      report.record.notes.emplace_back(
          "A lock has its deadline in its value, and no expiry. We deleted it after a crash, so "
          "the code that takes over such a lock did not run.");
    if (met_no_lock && stalls(fault.kind) && !context.sale.stall && context.running.database())
      report.record.notes.push_back(fmt::format(
          "{} ended no lease, because we found no lock in Redis. If you keep a lease elsewhere, "
          "such as in a table, give a longer --stall, for which we really wait.",
          fault.text()));
    if (!tally.places.empty()) fired.emplace_back(name_of(fault.kind));
    for (const auto& doubt : tally.doubts)
      summary.doubts.push_back(fmt::format("{} was not carried through: {}.", fault.text(), doubt));
    if (!tally.places.empty() || !tally.doubts.empty() || tally.is_anothers_part) continue;
    const bool needs_lock = strikes_key(fault.kind) || (fault.step && fault.step != Step::commit);
    const auto* why = fault.step == Step::renew ? "nothing renewed a lock"
                                                : "no request made a call that it could strike";
    summary.doubts.push_back(fmt::format(
        "{} never fired: {}.", fault.text(),
        needs_lock && !context.learnt.locks.any() ? "no request took a lock in Redis" : why));
  }
}

}  // namespace

std::set<std::string> describe_limits(const ServiceContext& context, bool unlock_was_tried,
                                      ServiceReport& report, RunSummary& summary) {
  std::set<std::string> unchecked;
  describe_locks(context, unlock_was_tried, report, summary, unchecked);
  describe_consumers(context, report, summary);
  describe_faults(context, unlock_was_tried, report, summary, unchecked);
  return unchecked;
}

}  // namespace seckill
