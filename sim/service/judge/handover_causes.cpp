#include "sim/service/judge/handover_causes.h"

namespace seckill::racing {
namespace {

bool is_to(const PlacedCall& one, Store store, std::string_view verb) {
  return one.call.sent.store == store && one.call.sent.verb == verb;
}

bool is_delivery(const PlacedCall& one) {
  return one.call.sent.store == Store::broker && one.entry.ran()->brings_work;
}

bool has_lasting_effect(const PlacedCall& one) {
  return one.writes() && one.call.effect.has_written && one.call.sent.store != Store::broker;
}

// A rule that looks only at replies, or at rows that we do not see, may depend on anything.
bool counts_for_rule(const Failure& failure, const PlacedCall& one) {
  return has_lasting_effect(one) &&
         (failure.rule_reads.empty() || one.has_changed().conflicts_with(failure.rule_reads));
}

Shown shown_by(std::string_view id, const char* why, const char* advice, const PlacedCall& about,
               Calls calls) {
  return {{id, {why, {{"who", name_of_sender(about)}, {"what", about.subject()}}}, {{{advice}}}},
          std::move(calls)};
}

// The struck request's calls, and the fault among them.
class BrokenHandover {
 public:
  BrokenHandover(const Failure& failure, const Turn& struck)
      : failure_(failure),
        request_(struck.move.request),
        struck_(failure.order.place_of(struck.call.get())),
        fault_(*std::ranges::find_if(failure.ran.log.entries, &LogEntry::is<Struck>)) {}

  std::optional<Shown> find() const {
    const auto finding = failure_.finding;
    const bool is_general = finding == Finding::invariant;
    const bool has_too_little = finding == Finding::lost_order || finding == Finding::stock_leak ||
                                finding == Finding::undersold;
    const bool has_too_much = finding == Finding::duplicate_order || finding == Finding::oversold ||
                              finding == Finding::stock_surplus || finding == Finding::stock_leak;
    std::optional<Shown> shown;
    if (is_general || has_too_much) shown = called_again();
    if (!shown && (is_general || has_too_much)) shown = worked_again();
    if (!shown && (is_general || has_too_little)) shown = publish_lost();
    if (!shown && (is_general || has_too_little)) shown = settled_too_soon();
    return shown;
  }

 private:
  template <class Test>
  Calls its_calls_that(Test test) const {
    return failure_.order.all_that(
        [&](const PlacedCall& one) { return one.entry.request == request_ && test(one); });
  }

  // The caller heard nothing, and called again.
  std::optional<Shown> called_again() const {
    if (!struck_ || !struck_->call.reply_was_lost) return std::nullopt;
    const bool is_stub = struck_->call.sent.store == Store::stub;
    if (!is_stub && struck_->call.sent.store != Store::peer) return std::nullopt;
    const auto again = its_calls_that([&](const PlacedCall& one) {
      return &one != struck_ && one.entry.at > time_ && one.call.form == struck_->call.form &&
             (!is_stub || counts_for_rule(failure_, one));
    });
    const auto twice = repeated_write();
    if (again.empty() || (!is_stub && twice.empty())) return std::nullopt;
    Calls calls{struck_, again.front()};
    calls.insert(calls.end(), twice.begin(), twice.end());
    return shown_by("done-twice", "why.called-again", "advice.retry-with-same-key", *struck_,
                    calls);
  }

  // Two of the request's consumers made the same write, one of them after the fault.
  Calls repeated_write() const {
    const auto writes =
        its_calls_that([&](const PlacedCall& one) { return counts_for_rule(failure_, one); });
    for (const auto* second : writes) {
      for (const auto* first : writes) {
        if (first < second && second->entry.at > time_ && first->call.form == second->call.form &&
            !first->is_by_same_actor_as(*second))
          return {first, first->end, second};
      }
    }
    return {};
  }

  std::optional<Shown> worked_again() const {
    auto calls = repeated_write();
    if (calls.empty()) return std::nullopt;
    const auto delivery_before = [&](const PlacedCall* write) {
      return failure_.order.last_that([&](const PlacedCall& one) {
        return &one < write && one.is_by_same_actor_as(*write) && is_delivery(one);
      });
    };
    const auto *write = calls.front(), *first = delivery_before(write),
               *second = delivery_before(calls.back());
    if (!first || !second) return std::nullopt;
    calls.insert(calls.end(), {first, second});
    const bool is_one_message = first->call.effect.item == second->call.effect.item;
    return shown_by("done-twice", is_one_message ? "why.message-came-again" : "why.published-again",
                    write->call.sent.store == Store::stub ? "advice.key-from-message"
                                                          : "advice.skip-known-message",
                    *write, calls);
  }

  std::optional<Shown> publish_lost() const {
    if (!struck_ || !is_to(*struck_, Store::broker, "publish") || !struck_->call.effect.failed)
      return std::nullopt;
    const auto is_resent = [&](const PlacedCall& one) {
      return one.call.form == struck_->call.form && one.call.effect.has_written;
    };
    if (!its_calls_that(is_resent).empty()) return std::nullopt;
    auto calls = its_calls_that(has_lasting_effect);
    calls.insert(calls.begin(), struck_);
    return shown_by("not-retried", "why.publish-lost", "advice.confirm-and-resend", *struck_,
                    calls);
  }

  // The broker had let go of the message before the fault, and the work was not yet done.
  std::optional<Shown> settled_too_soon() const {
    const auto* delivery = failure_.order.last_that([&](const PlacedCall& one) {
      return is_delivery(one) && one.entry.request == request_ && one.entry.column == fault_.column;
    });
    const auto comes_again = [&](const PlacedCall& one) {
      return &one > delivery && is_delivery(one) && one.call.form == delivery->call.form;
    };
    if (!delivery || !its_calls_that(comes_again).empty()) return std::nullopt;
    const auto* settled =
        delivery->call.result.settles ? delivery : failure_.order.first_that([&](const auto& one) {
          return is_to(one, Store::broker, "ack") && one.entry.at < time_ &&
                 one.call.effect.item == delivery->call.effect.item;
        });
    if (!settled) return std::nullopt;
    return shown_by("marked-before-work",
                    settled == delivery ? "why.acknowledged-on-delivery" : "why.acknowledged-early",
                    "advice.acknowledge-last", *delivery, {delivery, settled});
  }

  const Failure& failure_;
  int request_;
  const PlacedCall* struck_;  // null if it never ran
  const LogEntry& fault_;
  Duration time_ = fault_.at;
};

}  // namespace

std::optional<Shown> cause_of_broken_handover(const Failure& failure) {
  const auto* turn = failure.ran.log.struck_turn();
  if (!turn || !turn->move.strike || stalls(turn->move.strike->fault.kind)) return std::nullopt;
  return BrokenHandover(failure, *turn).find();
}

std::optional<Shown> work_before_commit(const Failure& failure) {
  const auto& order = failure.order;
  for (const auto* miss : order.all_that([](const PlacedCall& one) {
         return one.is_sql() && one.entry.column > 0 && !one.call.ends_transaction &&
                (one.call.result.rows == 0 || one.call.effect.failed);
       })) {
    const auto is_producers = [&](const PlacedCall& one) {
      return one.entry.request == miss->entry.request && one.entry.column < miss->entry.column;
    };
    const auto* write = order.first_that([&](const PlacedCall& one) {
      return is_producers(one) && one.is_sql() && has_lasting_effect(one) && one.end > miss &&
             one.subject() == miss->subject();
    });
    const auto* publish = order.last_that([&](const PlacedCall& one) {
      return write && &one < miss && one.is_by_same_actor_as(*write) && !one.is_sql() &&
             one.writes();
    });
    const auto has_made_up_for_it = [&](const PlacedCall& one) {
      return &one > miss && one.entry.request == miss->entry.request && one.entry.column > 0 &&
             counts_for_rule(failure, one);
    };
    // A check that there is no such row yet finds none in every order.
    const auto finds_row = [&](const ScheduleLog& passing) {
      const auto* twin = order.twin_in(passing, *miss);
      return twin && twin->result.rows > 0;
    };
    if (!write || !publish ||
        (order.first_that(has_made_up_for_it) &&
         std::ranges::none_of(failure.neighbours.passing, finds_row)))
      continue;
    return Shown{{"published-before-commit",
                  {"why.published-before-commit",
                   {{"writer", name_of_sender(*write)}, {"table", miss->subject()}}},
                  {{{"advice.publish-after-commit"}}}},
                 {write, publish, miss, write->end}};
  }
  return std::nullopt;
}

std::optional<Shown> call_before_refusal(const Failure& failure) {
  const auto& order = failure.order;
  for (const auto* call : order.all_that([&](const PlacedCall& one) {
         return one.call.sent.store == Store::stub && one.entry.request != no_request &&
                !failure.rule_reads.empty() && counts_for_rule(failure, one);
       })) {
    const auto own_calls_after = [&](auto test) {
      return order.all_that([&](const PlacedCall& one) {
        return &one > call && one.entry.request == call->entry.request && test(one);
      });
    };
    auto checks = own_calls_after([](const PlacedCall& one) {
      return (one.is_sql() || one.is_redis()) && !one.is_on_lock && !one.call.ends_transaction &&
             !has_lasting_effect(one);
    });
    const auto work =
        own_calls_after([&](const PlacedCall& one) { return counts_for_rule(failure, one); });
    const bool is_refused = call->entry.column > 0 ||
                            !failure.ran.succeeded(static_cast<std::size_t>(call->entry.request));
    // After a write that its own condition has refused, it may still record that refusal.
    const auto refusal = std::ranges::find_if(checks, [](const PlacedCall* one) {
      return one->call.sent.effect.update == SqlEffect::Update::guarded && !one->call.effect.failed;
    });
    if (checks.empty() || !is_refused || (!work.empty() && refusal == checks.end())) continue;
    return shown_by("not-undone", "why.called-then-refused", "advice.claim-then-call", *call,
                    {call, refusal == checks.end() ? checks.back() : *refusal});
  }
  return std::nullopt;
}

}  // namespace seckill::racing
