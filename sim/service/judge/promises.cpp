#include "sim/service/judge/promises.h"

#include <algorithm>
#include <deque>
#include <set>

namespace seckill {

std::vector<BuyerReply> match_with_rows(std::span<const Promise> promises,
                                        const std::vector<OrderRow>& rows, Ids& ids,
                                        bool sells_out_later) {
  std::set<std::string> buyers, excused;
  for (const auto& [buyer, reply] : promises) {
    buyers.insert(buyer);
    if (sells_out_later && reply.is_only_queued) excused.insert(buyer);
  }
  // A row names its buyer as the request did, unless a login turns a token into some other id.
  std::map<std::string, std::deque<std::string>> rows_of;
  std::deque<std::string> strangers;
  for (const auto& [order, buyer] : rows)
    (buyers.contains(buyer) ? rows_of[buyer] : strangers).push_back(order);

  std::vector<std::string> order_of(promises.size());
  std::map<std::string, std::string> an_order_of;  // by buyer
  // Each buyer's first success gets a row before any second one does. A service may answer a repeat
  // with the same success, so a second one needs no row of its own.
  for (const bool takes_seconds : {false, true}) {
    for (std::size_t i = 0; i < promises.size(); ++i) {
      const auto& [buyer, reply] = promises[i];
      auto& id = order_of[i];
      if (reply.outcome != Outcome::succeeded || !id.empty() ||
          (an_order_of.contains(buyer) && !takes_seconds))
        continue;
      id = reply.order_id;
      auto& unclaimed = rows_of.contains(buyer) ? rows_of.at(buyer) : strangers;
      if (id.empty() && !unclaimed.empty()) {
        id = unclaimed.front();
        unclaimed.pop_front();
      }
      if (id.empty() && excused.contains(buyer) && !an_order_of.contains(buyer)) continue;
      if (id.empty()) id = takes_seconds ? an_order_of.at(buyer) : fmt::format("(no row {})", i);
      an_order_of[buyer] = id;
    }
  }
  std::vector<BuyerReply> told;
  told.reserve(promises.size());
  for (std::size_t i = 0; i < promises.size(); ++i) {
    const auto outcome = promises[i].reply.outcome;
    told.push_back(order_of[i].empty()
                       ? BuyerReply{outcome == Outcome::succeeded ? Outcome::sold_out : outcome}
                       : BuyerReply{Outcome::ordered, ids.number_of(order_of[i])});
  }
  return told;
}

bool all_have_rows(std::span<const Promise> promises, const std::vector<OrderRow>& rows) {
  Ids ids;
  const auto orders = orders_of(rows, ids);
  return std::ranges::all_of(match_with_rows(promises, rows, ids), [&](const BuyerReply& told) {
    return told.outcome != Outcome::ordered ||
           std::ranges::binary_search(orders, told.order_id, {}, &Order::id);
  });
}

}  // namespace seckill
