#include "sim/service/judge/diagnosis.h"

#include "sim/service/judge/handover_causes.h"

namespace seckill::racing {
namespace {

constexpr std::size_t most_deciding_calls = 8;

Duration time_of_fault(const ScheduleLog& log) {
  return std::ranges::find_if(log.entries, &LogEntry::is<Struck>)->at;
}

// The writes that the broken rule can see, the latest first. Failing those, all writes, or all
// calls.
Calls writes_behind(const Failure& failure) {
  auto calls = failure.order.all_that([&](const PlacedCall& one) {
    return one.writes() && one.has_changed().conflicts_with(failure.rule_reads);
  });
  if (calls.empty()) calls = failure.order.all_that(&PlacedCall::writes);
  if (calls.empty()) calls = failure.order.all_that([](const PlacedCall&) { return true; });
  std::ranges::reverse(calls);
  return calls;
}

Calls calls_that_changed_locks(const Failure& failure) {
  return failure.order.all_that(
      [](const PlacedCall& one) { return one.is_on_lock && one.call.effect.has_written; });
}

// What the evidence points at, whatever the cause.
Calls telling_calls(const Failure& failure, const std::vector<StaleRead>& stale) {
  const auto finding = failure.finding;
  if (finding == Finding::foreign_unlock || finding == Finding::stuck_lock ||
      finding == Finding::two_holders)
    return calls_that_changed_locks(failure);
  auto calls = failure.order.all_that([&](const PlacedCall& one) {
    return failure.is_pivot(one) || (finding == Finding::race_error && one.call.effect.failed);
  });
  auto more = stale.empty() ? writes_behind(failure) : calls_around(failure, stale.front());
  // What follows an error, such as its line in a log, has not caused it.
  const auto* failed =
      failure.order.last_that([](const PlacedCall& one) { return one.call.effect.failed; });
  if (finding == Finding::race_error && failed) {
    std::erase_if(more, [&](const PlacedCall* one) { return one > failed; });
    if (failed->call.ends_statement) calls.push_back(failed->start);
  }
  calls.insert(stale.empty() ? calls.end() : calls.begin(), more.begin(), more.end());
  // Without the SQL, the lock is all that we see.
  if (!failure.dialect)
    std::ranges::copy(calls_that_changed_locks(failure), std::back_inserter(calls));
  return calls;
}

std::optional<Shown> serial_failure(const Failure& failure) {
  if (!failure.fails_serially) return std::nullopt;
  if (auto shown = call_before_refusal(failure)) {
    shown->cause.id = "fails-serially";
    shown->cause.why.key = "why.always-called-then-refused";
    return shown;
  }
  return Shown{{"fails-serially", {"why.fails-serially"}, {{{"advice.mend-without-a-lock"}}}},
               writes_behind(failure)};
}

// A request that did not succeed changed a value that the rule reads, and only once: a second write
// may have undone the first. An insert may be a log's.
std::optional<Shown> write_left_behind(const Failure& failure) {
  const auto* write = failure.order.first_that([&](const PlacedCall& one) {
    const auto is_alike = [&](const PlacedCall& other) {
      return other.entry.request == one.entry.request && other.writes() &&
             other.subject() == one.subject();
    };
    return one.writes() && one.call.effect.has_written && one.entry.request != no_request &&
           !failure.ran.succeeded(static_cast<std::size_t>(one.entry.request)) &&
           one.call.sent.effect.update != SqlEffect::Update::none &&
           one.has_changed().conflicts_with(failure.rule_reads) &&
           failure.order.all_that(is_alike).size() == 1;
  });
  if (!write) return std::nullopt;
  return Shown{{"not-undone",
                {"why.write-left-behind", {{"table", write->subject()}}},
                {{{"advice.write-in-transaction"}}}},
               {write, write->end}};
}

// The fault came after one of its request's writes had been committed, and no other followed.
std::optional<Shown> interruption(const Failure& failure) {
  const auto* turn = failure.ran.log.struck_turn();
  const bool has_done_too_much =
      failure.finding == Finding::duplicate_order || failure.finding == Finding::oversold;
  if (!turn || !turn->move.strike || has_done_too_much) return std::nullopt;
  const auto kind = turn->move.strike->fault.kind;
  if (!strikes_call(kind) && !kills_node(kind)) return std::nullopt;
  const auto* write = failure.order.last_that([&](const PlacedCall& one) {
    return one.entry.request == turn->move.request && one.writes() && one.call.effect.has_written;
  });
  if (!write || (write->end->entry.at > time_of_fault(failure.ran.log) &&
                 &write->end->call != turn->call.get()))
    return std::nullopt;
  const auto* advice = write->is_sql() ? "advice.commit-together" : "advice.both-in-one-script";
  if ((turn->call && turn->call->sent.store != write->call.sent.store) ||
      !(write->is_sql() || write->is_redis()))
    advice = "advice.record-the-second-step";
  return Shown{
      {"interrupted",
       {"why.interrupted",
        {{"who", name_of_sender(*write)}, {"table", write->subject()}, {"fault", name_of(kind)}}},
       {{{advice}}}},
      {write, write->end}};
}

std::optional<Shown> deadlock(const Failure& failure) {
  const auto& order = failure.order;
  const auto* victim =
      order.first_that([](const PlacedCall& one) { return one.call.result.is_deadlock(); });
  if (!victim || failure.finding != Finding::race_error) return std::nullopt;
  // The other transaction's call was on its way when the victim's failed, so it comes next.
  const auto* rival = order.first_that([&](const PlacedCall& one) {
    return &one > victim && one.is_sql() && !one.is_by_same_actor_as(*victim) && one.start < victim;
  });
  Calls calls{victim, rival};
  for (const auto* waiter : Calls(calls)) {
    calls.push_back(order.last_that([&](const PlacedCall& one) {
      return waiter && &one < waiter && one.start == waiter->start && !one.has_changed().empty();
    }));
  }
  return Shown{{"deadlock",
                {"why.deadlock", {{"who", name_of_sender(*victim)}}},
                {{{"advice.lock-in-one-order"}}}},
               calls};
}

// No known cause fits, so this says only what the experiments have shown.
Cause plain_order(const Failure& failure) {
  const auto* failed =
      failure.order.first_that([](const PlacedCall& one) { return one.call.effect.failed; });
  if (failure.finding == Finding::race_error && failed)
    return {"order-of-calls",
            {"why.call-failed",
             {{"who", name_of_sender(*failed)}, {"error", failed->call.result.reply}}},
            {{{"advice.handle-the-error"}}}};
  const auto* why =
      failure.dialect || !failure.is_sale ? "why.order-of-calls" : "why.order-out-of-sight";
  return {"order-of-calls",
          {failure.ran.log.has_fault() ? "why.order-after-fault" : why},
          {{{"advice.read-marked-calls"}}}};
}

Shown cause_behind(const Failure& failure, const Cause& audits_cause) {
  const auto stale = stale_reads_in(failure);
  const bool has_fault = failure.ran.log.has_fault();
  auto shown = cause_of_broken_handover(failure);
  if (shown) return *shown;
  if (audits_cause.id != "unknown") return {audits_cause, telling_calls(failure, stale)};
  if (failure.finding == Finding::stock_leak) shown = write_left_behind(failure);
  if (!shown) shown = serial_failure(failure);
  if (!shown) shown = deadlock(failure);
  if (!shown && failure.needs_one_node)
    shown = {{"shared-memory", {"why.shared-memory"}, {{{"advice.keep-state-in-request"}}}},
             telling_calls(failure, stale)};
  if (!shown) shown = interruption(failure);
  if (!shown && !has_fault) shown = work_before_commit(failure);
  if (!shown && !has_fault) shown = call_before_refusal(failure);
  // A missing lock shows without a fault, and without the SQL we cannot know what else is locked.
  const bool can_blame_read =
      !has_fault && failure.finding != Finding::race_error && (failure.dialect || !failure.is_sale);
  if (!shown && can_blame_read) shown = cause_of_stale_read(failure, stale);
  if (!shown && !failure.is_sale) shown = write_left_behind(failure);
  return shown.value_or(Shown{plain_order(failure), telling_calls(failure, stale)});
}

}  // namespace

Diagnosis diagnosis_of(const Failure& failure, const Cause& audits_cause) {
  auto [cause, placed] = cause_behind(failure, audits_cause);
  if (placed.empty()) placed = writes_behind(failure);
  const auto& log = failure.ran.log;
  std::map<Duration, const Call*> calls;
  // After a crash, the call that was struck never ran.
  if (const auto* turn = log.struck_turn(); turn && turn->call) {
    const auto* ran = failure.order.place_of(turn->call.get());
    calls[ran ? ran->entry.at : time_of_fault(log)] = turn->call.get();
  }
  for (const auto* one : placed) {
    if (one && !one->call.ends_statement && calls.size() < most_deciding_calls)
      calls[one->entry.at] = &one->call;
  }
  Diagnosis diagnosis{std::move(cause), {}};
  for (const auto& [at, call] : calls) diagnosis.calls.push_back(call);
  return diagnosis;
}

}  // namespace seckill::racing
