#pragma once

#include <optional>

#include "lockimpl/host.h"

namespace seckill {

// The next-id step: 31 bits of seconds since 2022, then 32 bits from the day's counter in Redis.
// Nothing if the reply was lost.
std::optional<std::int64_t> next_order_id(Host& host);

// The row for an order that this thread is about to commit.
Order order_row(Host& host, std::int64_t id, std::int64_t user);

}  // namespace seckill
