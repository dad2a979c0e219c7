#include "sim/service/judge/schedule_audit.h"

#include "sim/service/judge/schedule_history.h"

namespace seckill::racing {
namespace {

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
        return running.name_of_buyer(ran.entrants[i].buyer) != name;
      });
    if (!failed.empty()) told[failed.front()].order_id = id;
  }
}

}  // namespace

std::vector<Promise> promises_in(const RanSchedule& ran, const RunningService& running) {
  std::vector<Promise> promises;
  promises.reserve(ran.entrants.size());
  for (std::size_t i = 0; i < ran.entrants.size(); ++i)
    promises.push_back({running.name_of_buyer(ran.entrants[i].buyer), ran.replies[i]});
  return promises;
}

Audit audit_of(const RanSchedule& ran, bool is_sale, int orders_per_user, const RunSummary& summary,
               const KnownLocks& locks, const RunningService& running) {
  Ids ids;
  const LedgerState state{.voucher = {ran.rows.stock},
                          .initial_stock = ran.stock_before,
                          .orders = orders_of(ran.rows.orders, ids),
                          .orders_per_user = orders_per_user};
  auto told = match_with_rows(promises_in(ran, running), ran.new_rows, ids, ran.sells_out_later);
  for (std::size_t i = 0; i < told.size() && !is_sale; ++i) told[i] = {ran.replies[i].outcome};
  claim_unreported_rows(ran, running, ids, told);
  HistoryWriter writer;
  write_schedule(writer, ran, told, locks, running);
  const auto history = writer.close(summary);
  auto audited = audit(state, &history, Excerpts::whole);
  // The orders that `before` placed were told to their buyers, in requests that are not shown here.
  if (ran.new_rows.empty()) audited.found.erase(Finding::unreported_order);
  return audited;
}

}  // namespace seckill::racing
