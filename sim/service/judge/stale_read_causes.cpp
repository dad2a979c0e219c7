#include "sim/service/judge/stale_read_causes.h"

#include "sim/service/wire/sql_parts.h"

namespace seckill::racing {
namespace {

// One stale read, and the questions that tell its causes apart.
class StaleReadCauses {
 public:
  StaleReadCauses(const Failure& failure, const std::vector<StaleRead>& all)
      : failure_(failure),
        all_(all),
        read_(*all.front().read),
        missed_(*all.front().missed),
        write_(all.front().relying.empty() ? nullptr : all.front().relying.front()) {}

  std::optional<Shown> find() const {
    if (read_.entry.column > 0 && missed_.entry.request == read_.entry.request &&
        missed_.entry.column == 0)
      return early_consumer();
    if (auto shown = call_on_stale_check()) return shown;
    if (auto shown = failed_condition()) return shown;
    if (!write_ || !(write_->is_sql() || write_->is_redis())) return std::nullopt;
    if (write_ == &read_) return within_statement();
    const auto writers_locks = failure_.order.locks_before(missed_);
    for (const auto& [name, taken] : failure_.order.locks_before(*write_)) {
      if (writers_locks.contains(name)) return under_lock(*writers_locks.at(name), *taken);
    }
    if (const auto* update = row_lock_before_read(); update && early_snapshot())
      return stale_snapshot(*update);
    return without_lock();
  }

 private:
  Shown shown(std::string_view id, const char* why, const char* advice,
              const Calls& more = {}) const {
    // Two consumers of one request are told apart by their numbers.
    const bool is_one_request =
        read_.entry.request == missed_.entry.request && missed_.entry.column > 0;
    const auto name_for = [&](const PlacedCall& one) {
      return name_of_sender(one) + (is_one_request ? fmt::format(".{}", one.entry.column) : "");
    };
    const std::vector<Message::Argument> names{{"table", read_.subject()},
                                               {"written", write_ ? write_->subject() : ""},
                                               {"reader", name_for(read_)},
                                               {"writer", name_for(missed_)}};
    auto calls = calls_around(failure_, all_.front());
    calls.insert(calls.begin() + std::min<std::ptrdiff_t>(4, std::ssize(calls)), more.begin(),
                 more.end());
    return {{id, {why, names}, {{{advice}}}}, calls};
  }

  bool has_succeeded(const PlacedCall& one) const {
    return one.entry.request != no_request &&
           failure_.ran.succeeded(static_cast<std::size_t>(one.entry.request));
  }

  std::optional<Shown> early_consumer() const {
    const auto* fetch = failure_.order.last_that([&](const PlacedCall& one) {
      return &one <= &read_ && one.is_by_same_actor_as(read_) && one.entry.ran()->brings_work;
    });
    const auto* publish = failure_.order.last_that([&](const PlacedCall& one) {
      return &one < &read_ && one.is_by_same_actor_as(missed_) && !one.is_sql() &&
             one.call.may_write && !one.is_on_lock && (!fetch || &one < fetch);
    });
    if (!missed_.is_sql() || !publish) return std::nullopt;
    return shown("published-before-commit", "why.published-before-commit",
                 "advice.publish-after-commit", {publish});
  }

  // No condition or rollback can take back a call on an outside service.
  std::optional<Shown> call_on_stale_check() const {
    const auto& relying = all_.front().relying;
    const auto call = std::ranges::find_if(relying, [&](const PlacedCall* one) {
      return one->call.sent.store == Store::stub &&
             one->has_changed().conflicts_with(failure_.rule_reads);
    });
    if (call == relying.end() || !failure_.order.locks_before(**call).empty()) return std::nullopt;
    auto found =
        shown("unguarded-write", "why.called-on-stale-check", "advice.claim-then-call", {*call});
    found.cause.why.arguments.emplace_back("stub", (*call)->subject());
    return found;
  }

  // The reader's UPDATE had a condition, and met no row.
  std::optional<Shown> failed_condition() const {
    const auto* update = failure_.order.first_that([&](const PlacedCall& one) {
      return &one > &read_ && one.is_by_same_actor_as(read_) && one.subject() == read_.subject() &&
             one.call.sent.effect.update == SqlEffect::Update::guarded && !one.call.effect.failed;
    });
    if (!update || update->call.result.rows > 0) return std::nullopt;
    // A consumer cannot refuse, so an order that it gives up is lost.
    const bool was_dropped = failure_.finding == Finding::lost_order && read_.entry.column > 0 &&
                             failure_.ran.rows.stock > 0;
    if (was_dropped || (failure_.finding == Finding::undersold && !has_succeeded(read_)))
      return shown("stale-condition", "why.condition-went-stale", "advice.retry-or-ask-for-stock",
                   {update});
    if (update != write_ || !has_succeeded(read_)) return std::nullopt;
    return shown("refusal-ignored", "why.no-row-changed", "advice.check-rows-changed");
  }

  std::optional<Shown> within_statement() const {
    if (missed_.call.form != read_.call.form) return std::nullopt;
    const bool is_duplicate = failure_.finding == Finding::duplicate_order;
    return shown(is_duplicate ? "no-shared-lock" : "order-of-calls", "why.within-statement",
                 "advice.lock-within-statement");
  }

  SqlDialect dialect() const { return failure_.dialect.value_or(SqlDialect::postgres); }

  bool asks_the_same(const PlacedCall& one) const {
    return one.is_sql() && read_.is_sql() && one.reads() && one.subject() == read_.subject() &&
           one.call.result.columns == read_.call.result.columns &&
           condition_of_query(one.call.sent.text, dialect()) ==
               condition_of_query(read_.call.sent.text, dialect());
  }

  Shown checked_before_lock(const PlacedCall& reader_took) const {
    const auto* again = failure_.order.first_that([&](const PlacedCall& one) {
      return &one >= &reader_took && &one < write_ && one.is_by_same_actor_as(read_) &&
             asks_the_same(one) && one.call.result.values != read_.call.result.values;
    });
    return shown("checked-before-lock", again ? "why.kept-first-answer" : "why.checked-before-lock",
                 "advice.check-under-lock", {&reader_took, again});
  }

  // The plain read with which the reader's transaction took its snapshot, if that was too early.
  const PlacedCall* early_snapshot() const {
    return failure_.order.first_that([&](const PlacedCall& one) {
      return one.start == read_.start && &one < missed_.end && one.reads() &&
             one.call.sent.access != Access::lock;
    });
  }

  Shown stale_snapshot(const PlacedCall& reader_took) const {
    const auto* snapshot = early_snapshot();
    return shown("stale-snapshot", "why.stale-snapshot", "advice.lock-before-reading",
                 {snapshot ? snapshot : read_.start, &reader_took});
  }

  std::string condition_of(const PlacedCall& write) const {
    return RowChange::of(write.call.sent.text, dialect()).condition;
  }

  // An UPDATE locks its rows until the commit. This is the reader's, if the writer's transaction
  // had made the same one, and had ended before it.
  const PlacedCall* row_lock_before_read() const {
    const auto locks_rows = [](const PlacedCall& one) {
      return one.is_sql() && one.call.sent.verb == "update" && one.call.result.rows > 0;
    };
    return failure_.order.first_that([&](const PlacedCall& own) {
      return own.start == read_.start && &own < &read_ && &own > missed_.end && locks_rows(own) &&
             failure_.order.first_that([&](const PlacedCall& other) {
               return other.start == missed_.start && locks_rows(other) &&
                      other.subject() == own.subject() && condition_of(other) == condition_of(own);
             });
    });
  }

  std::optional<Shown> under_lock(const PlacedCall& writer_took,
                                  const PlacedCall& reader_took) const {
    if (&read_ < missed_.end && &read_ < &reader_took) return checked_before_lock(reader_took);
    if (&read_ > missed_.end && &read_ >= &reader_took) return stale_snapshot(reader_took);
    const auto* release = failure_.order.release_of(writer_took);
    if (!release || release > &reader_took || release > missed_.end) return std::nullopt;
    return shown("unlocked-before-commit", "why.unlocked-before-write",
                 "advice.unlock-after-commit", {release});
  }

  static bool inserts(const PlacedCall& one) {
    return one.is_sql() && one.call.sent.verb == "insert";
  }

  bool changed_different_rows() const {
    if (write_->subject() != missed_.subject() || inserts(*write_)) return true;
    if (!write_->is_sql() || !failure_.dialect) return false;
    const auto changed = failure_.rows_changed.find(write_->subject());
    // If no earlier row has changed, the write has met the very row that was inserted.
    if (inserts(missed_)) return changed != failure_.rows_changed.end() && changed->second > 0;
    return condition_of(*write_) != condition_of(missed_) &&
           changed != failure_.rows_changed.end() && write_->call.result.rows > 0 &&
           std::cmp_greater_equal(changed->second,
                                  write_->call.result.rows + missed_.call.result.rows);
  }

  // The writer's own read of something that the reader changed.
  const StaleRead* mirror() const {
    const auto found = std::ranges::find_if(all_, [&](const StaleRead& other) {
      return other.read->is_by_same_actor_as(missed_) && other.missed->is_by_same_actor_as(read_);
    });
    return found == all_.end() ? nullptr : &*found;
  }

  // Both made one check and then one change to that key, such as a token's DEL. The reader's came
  // second and changed nothing, so it is no write that the other could have missed.
  std::optional<Shown> used_up_twice() const {
    const auto* check = failure_.order.last_that([&](const PlacedCall& one) {
      return &one < &missed_ && one.is_by_same_actor_as(missed_) &&
             one.call.digest == read_.call.digest;
    });
    const auto* second = failure_.order.first_that([&](const PlacedCall& one) {
      return &one > &missed_ && one.is_by_same_actor_as(read_) &&
             one.call.digest == missed_.call.digest && !one.writes() && !one.call.effect.failed;
    });
    if (!missed_.is_redis() || !check || !second || !has_succeeded(read_)) return std::nullopt;
    return shown("no-shared-lock", "why.check-not-covered", "advice.lock-or-constraint",
                 {check, second});
  }

  std::optional<Shown> without_lock() const {
    const auto* other = mirror();
    if (read_.is_sql() && write_->is_redis() &&
        write_->has_changed().conflicts_with(failure_.rule_reads) &&
        write_->call.sent.verb != "del" && missed_.is_sql() &&
        failure_.finding != Finding::undersold)
      return shown("stale-refill", "why.stale-refill", "advice.fill-under-row-lock");
    const bool both_insert =
        inserts(*write_) && inserts(missed_) && write_->subject() == missed_.subject();
    const bool is_one_check = other && other->read->call.digest == read_.call.digest;
    if (other && (failure_.finding == Finding::duplicate_order || (both_insert && is_one_check)))
      return shown("no-shared-lock", "why.check-not-covered", "advice.lock-or-constraint",
                   {other->read});
    if (other && changed_different_rows())
      return shown("write-skew", "why.write-skew",
                   read_.is_sql() ? "advice.lock-what-was-checked" : "advice.check-in-script",
                   {other->read, other->missed});
    if (write_->subject() == read_.subject() && !changed_different_rows() && failure_.is_computed &&
        failure_.is_computed(read_, *write_))
      return shown("lost-update", "why.lost-update",
                   write_->is_sql() ? "advice.update-in-place" : "advice.change-in-redis");
    if (inserts(*write_) || write_->call.sent.runs_script ||
        write_->call.sent.effect.update == SqlEffect::Update::guarded ||
        write_->is_sql() != read_.is_sql())
      return used_up_twice();
    return shown("unguarded-write", "why.write-without-condition",
                 write_->is_sql() ? "advice.condition-in-write" : "advice.check-in-script");
  }

  const Failure& failure_;
  const std::vector<StaleRead>& all_;
  const PlacedCall &read_, &missed_;
  const PlacedCall* write_;  // that relied on the read; null if there is none
};

}  // namespace

std::string name_of_sender(const PlacedCall& one) {
  return one.entry.request == no_request
             ? "timer"
             : std::string(1, static_cast<char>('A' + one.entry.request));
}

Calls calls_around(const Failure& failure, const StaleRead& stale) {
  Calls calls{stale.read, stale.missed, stale.missed->end};
  for (const auto* write : stale.relying) {
    if (write == stale.relying.front() || write->has_changed().conflicts_with(failure.rule_reads))
      calls.push_back(write);
  }
  return calls;
}

std::optional<Shown> cause_of_stale_read(const Failure& failure,
                                         const std::vector<StaleRead>& stale) {
  return stale.empty() ? std::nullopt : StaleReadCauses(failure, stale).find();
}

}  // namespace seckill::racing
