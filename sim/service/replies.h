#pragma once

#include "sim/service/http.h"
#include "sim/service/rows.h"

namespace seckill {

// What a response tells its buyer. No reply is `unknown`: the order may exist all the same.
// UsageError if a JSON pointer matches nothing in a reply that should have it.
BuyerReply reply_in(const Response& response, const Service& service, Ids& ids);

}  // namespace seckill
