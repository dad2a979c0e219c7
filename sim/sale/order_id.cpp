#include "sim/sale/order_id.h"

#include <chrono>

namespace seckill {

std::optional<std::int64_t> next_order_id(Host& host) {
  using namespace std::chrono;
  constexpr std::int64_t start_of_2022 = 1'640'995'200;
  host.step(Step::next_id);
  const auto now = host.unix_time();
  const year_month_day date(floor<days>(sys_seconds(seconds(now))));
  const auto key = fmt::format("icr:order:{}:{:02}:{:02}", int{date.year()}, unsigned{date.month()},
                               unsigned{date.day()});
  const auto count = host.redis().call({"INCR", host.key(key)});
  if (count.type != Reply::Type::integer) return std::nullopt;
  return (now - start_of_2022) << 32 | count.number;
}

Order order_row(Host& host, std::int64_t id, std::int64_t user) {
  return {id, user, host.unix_time(), host.identity().node, host.identity().thread};
}

}  // namespace seckill
