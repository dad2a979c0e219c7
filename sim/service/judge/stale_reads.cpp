#include "sim/service/judge/stale_reads.h"

#include "sim/service/wire/sql_statement.h"

namespace seckill::racing {
namespace {

bool has_same_answer(const Call& one, const Call& other) {
  return one.result.rows == other.result.rows && one.result.values == other.result.values &&
         one.result.reply == other.result.reply;
}

// The read came after the commit, in a transaction that began before it. It saw what the writer
// itself had seen before it wrote.
bool saw_old_snapshot(const CallOrder& order, const PlacedCall& read, const PlacedCall& write) {
  return read.start < write.end && order.first_that([&](const PlacedCall& own) {
    return &own < &write && own.is_by_same_actor_as(write) && own.call.digest == read.call.digest &&
           has_same_answer(own.call, read.call);
  });
}

const PlacedCall* write_missed_by(const CallOrder& order, const PlacedCall& read) {
  auto missed = order.all_that([&](const PlacedCall& write) {
    const bool comes_of_read =
        write.entry.request == read.entry.request && write.entry.column > read.entry.column &&
        !order.first_that([&](const PlacedCall& own) {
          // Two consumers that make the same read work side by side.
          return own.is_by_same_actor_as(write) && own.call.form == read.call.form;
        });
    return !write.is_by_same_actor_as(read) && !comes_of_read && write.writes() &&
           write.call.effect.has_written && write.has_changed().conflicts_with(read.has_read()) &&
           (&read < write.end || saw_old_snapshot(order, read, write));
  });
  // A write that may fire a trigger conflicts with every read.
  std::ranges::stable_partition(
      missed, [&](const PlacedCall* write) { return write->subject() == read.subject(); });
  return missed.empty() ? nullptr : missed.front();
}

Calls writes_after(const Failure& failure, const PlacedCall& read) {
  auto writes = failure.order.all_that([&](const PlacedCall& write) {
    return &write >= &read && write.is_by_same_actor_as(read) && write.writes();
  });
  std::ranges::stable_sort(writes, std::greater(), [&](const PlacedCall* write) {
    return std::tuple(write->subject() == read.subject(),
                      write->has_changed().conflicts_with(read.has_read()),
                      write->has_changed().conflicts_with(failure.rule_reads));
  });
  return writes;
}

bool differs_where_rule_holds(const Failure& failure, const PlacedCall& read) {
  return std::ranges::any_of(failure.neighbours.passing, [&](const ScheduleLog& passing) {
    const auto* twin = failure.order.twin_in(passing, read);
    return twin && !has_same_answer(*twin, read.call);
  });
}

bool bears_on_rule(const Failure& failure, const PlacedCall& read) {
  return read.has_read().conflicts_with(failure.rule_reads.as_writes());
}

}  // namespace

std::vector<StaleRead> stale_reads_in(const Failure& failure) {
  std::vector<StaleRead> found;
  const bool has_experiments = !failure.neighbours.pivots.empty();
  // Then nothing tells one read from another.
  if (!has_experiments && failure.lacked_time && failure.rule_reads.empty()) return found;
  for (const auto& read : failure.order.all_that([&](const PlacedCall& one) {
         // One statement may check and write, as INSERT ... WHERE NOT EXISTS does.
         const bool may_check =
             has_name(one.call.sent, "select") || one.call.footprint.is_everything();
         return one.reads() || (may_check && failure.is_pivot(one) && one.writes() &&
                                one.end->call.ends_statement);
       })) {
    const bool counts = has_experiments
                            ? failure.is_pivot(*read) || differs_where_rule_holds(failure, *read)
                            : bears_on_rule(failure, *read) || failure.rule_reads.empty();
    if (const auto* missed = counts ? write_missed_by(failure.order, *read) : nullptr)
      found.push_back({read, missed, writes_after(failure, *read)});
  }
  std::ranges::stable_sort(found, std::greater(), [&](const StaleRead& one) {
    const auto* write = one.relying.empty() ? nullptr : one.relying.front();
    return std::tuple(differs_where_rule_holds(failure, *one.read),
                      bears_on_rule(failure, *one.read), write && write->end > one.missed->end,
                      failure.is_pivot(*one.read), write && write->subject() == one.read->subject(),
                      one.read);
  });
  return found;
}

}  // namespace seckill::racing
