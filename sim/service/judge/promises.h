// Matching what buyers were told with the rows that exist.
#pragma once

#include <span>

#include "sim/service/system/replies.h"
#include "sim/service/system/rows.h"

namespace seckill {

struct Promise {
  std::string buyer;  // the token or number that was sent
  JudgedReply reply;
};

// What each buyer was told, with an order's id for each success. Where a reply gives no id, it gets
// that of a row which no other buyer has a better claim to, or else one that no row has. With
// `sells_out_later`, a buyer who was only queued and is left over counts as sold out.
std::vector<BuyerReply> match_with_rows(std::span<const Promise> promises,
                                        const std::vector<OrderRow>& rows, Ids& ids,
                                        bool sells_out_later = false);
// Whether every success has its row.
bool all_have_rows(std::span<const Promise> promises, const std::vector<OrderRow>& rows);

}  // namespace seckill
