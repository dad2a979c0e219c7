#include "sim/service/run/run_limits.h"

#include "sim/service/stores/key_names.h"

namespace seckill::racing {
namespace {

void describe_locks(Context& context, const ServiceReport& report) {
  const auto& locks = context.locks;
  if (const auto missed = locks.missed_by_glob(); !missed.empty())
    context.gaps.push_back(
        {Gap::Kind::not_run,
         Message("doubt.wrong-lock-keys", {{"pattern", context.service.lock_keys},
                                           {"keys", fmt::to_string(fmt::join(missed, ", "))}})});
  for (const auto& key : locks.kept_claims())
    context.note(Message("note.kept-claim", {{"key", key}}));
  const bool has_lock = locks.any() || report.seen.has(Seen::redis_lock_used);
  if (!has_lock && !context.service.lock_keys.empty())
    context.note(Message("note.no-lock-key", {{"pattern", context.service.lock_keys}}));
  const auto is_tested = [&](const KnownLocks::Candidate& lock) {
    return context.tested_releases.at_release.contains(lock.release);
  };
  const bool all_are_tested = locks.any() ? std::ranges::all_of(locks.all(), is_tested) : !has_lock;
  if (!all_are_tested || locks.has_open_candidate() || !locks.kept_claims().empty())
    context.leave_out(name_of(Finding::foreign_unlock));
  for (const auto& lock : locks.all()) {
    if (is_tested(lock) && !context.tested_releases.on_one_node.contains(lock.release) &&
        !context.found.contains(Finding::foreign_unlock))
      context.leave_out(
          "same-node-unlock",
          Message("note.no-rival-on-one-node", {{"key", context.running.redact(lock.key.second)}}));
  }
}

void describe_consumers(Context& context, const ServiceReport& report) {
  for (const auto& stream : context.running.streams()) {
    if (!context.never_emptied.contains(stream) || context.running.claims() == 0) continue;
    context.gaps.push_back(
        {Gap::Kind::work_owed,
         Message("doubt.never-acknowledged", {{"stream", escaped_bytes(stream.second)}})});
  }
  const auto* broker = context.running.stores().broker();
  if (broker && !broker->undelivered().empty()) {
    const auto queues = fmt::to_string(fmt::join(broker->undelivered(), ", "));
    context.leave_out("waiting-messages",
                      Message("note.waiting-messages", {{"queues", escaped_bytes(queues)}}));
  }
  for (const auto& process : context.copies_get_same_work) {
    if (!context.found.empty())
      context.note(Message("note.copies-get-same-work", {{"process", process}}));
  }
  if (context.needs_priming) context.note(Message("note.primed"));
  if (context.sale.faults.empty()) return;
  if (context.has_background() && report.counterexamples.contains(Finding::lost_order))
    context.note(Message("note.wait-for-consumers"));
  if (report.counterexamples.contains(Finding::undersold))
    context.note(Message("note.wait-for-timers", {{"seconds", longest_debt.count()}}));
}

void describe_network(Context& context) {
  auto& running = context.running;
  const auto texts_of = [](const auto& addresses) {
    std::vector<std::string> texts;
    std::ranges::transform(addresses, std::back_inserter(texts), &SocketAddress::text);
    return fmt::format("{}", fmt::join(texts, ", "));
  };
  if (const auto& unseen = running.guard().unseen(); !unseen.empty())
    context.leave_out("unseen-servers",
                      Message("note.unseen-servers", {{"servers", texts_of(unseen)}}));
  if (const auto refused = running.refusals().all(); !refused.empty())
    context.note(Message("note.idle-refusals", {{"servers", texts_of(refused)}}));
  if (!context.service.network.is_guarded || running.has_unseen_node())
    context.note(Message("note.unguarded",
                         {{"why", running.has_unseen_node() ? Message("reason.not-our-processes")
                                                            : Message("reason.guard-off")}}));
}

void describe_fault(Context& context, const FaultReport& tally) {
  const auto& fault = tally.fault;
  const auto& locks = context.locks;
  const bool has_fired = !tally.places.empty();
  if (has_fired && !locks.any() && kills_node(fault.kind))
    context.leave_out(name_of(Finding::stuck_lock));
  if (kills_node(fault.kind) &&
      std::ranges::any_of(locks.all(), &KnownLocks::Candidate::has_deadline_as_value))
    context.leave_out(name_of(Finding::stuck_lock), Message("note.deadline-in-value"));
  if (has_fired && stalls(fault.kind) && !tally.met_lease && !tally.has_broken_it) {
    const bool may_be_elsewhere = !locks.any() && !context.sale.stall && context.running.database();
    context.leave_out(name_of(fault.kind),
                      may_be_elsewhere
                          ? std::optional(Message("note.no-lease-ended", {{"fault", fault.text()}}))
                          : std::nullopt);
  }
  for (const auto& doubt : tally.doubts)
    context.gaps.push_back(
        {Gap::Kind::fault_missed,
         Message("doubt.fault-not-carried-through", {{"fault", fault.text()}, {"why", doubt}})});
  if (has_fired || !tally.doubts.empty() || tally.is_anothers_part) return;
  const bool needs_lock = strikes_key(fault.kind) || (fault.step && fault.step != Step::commit);
  const auto why = fault.step == Step::renew ? Message("reason.no-renewal")
                                             : Message("reason.no-call-to-strike");
  context.gaps.push_back(
      {Gap::Kind::fault_missed,
       Message("doubt.fault-never-fired",
               {{"fault", fault.text()},
                {"why", needs_lock && !locks.any() ? Message("reason.no-lock-taken") : why}})});
}

}  // namespace

void describe_limits(Context& context, const ServiceReport& report) {
  if (context.running.has_guessed_rest())
    context.leave_out("background-work", Message("note.rest-unseen"));
  if (context.has_unsplit_write) context.leave_out("statement-races");
  if (const auto& call = context.lasting_change; !call.empty())
    context.leave_out("unrestored-state", Message("note.lasting-change", {{"call", call}}));
  describe_network(context);
  describe_locks(context, report);
  describe_consumers(context, report);
  for (const auto& tally : report.faults) describe_fault(context, tally);
}

}  // namespace seckill::racing
