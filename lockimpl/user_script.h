#pragma once

#include "store/base/clock.h"
#include "store/redis/redis.h"

namespace seckill {

// What the placeholders of a call stand for.
struct CallValues {
  std::string key = {}, owner = {};
  Duration lease{};
  std::int64_t user = 0, order_id = 0, voucher = 1;
  std::int64_t now_ms = 0;
};

// A user's Lua, with the KEYS and ARGV that it wants.
class UserScript {
 public:
  static constexpr std::string_view usual_lock_call = "{key} , {owner} {lease_ms}";
  static constexpr std::string_view usual_reserve_call = " , {voucher} {user} {order_id}";

  // `call` is as redis-cli --eval takes it: keys, a comma, then arguments. UsageError if it is
  // wrong.
  UserScript(Script its_script, std::string_view call);

  Command call(const CallValues& values) const;
  // Whether `now_ms` is needed. A search is smaller if nobody has read the clock.
  bool reads_clock() const { return reads_clock_; }

  Script script;

 private:
  std::vector<std::string> keys_, arguments_;
  bool reads_clock_ = false;
};

// Whether the timer goes on after this reply to a renewal. It stops only at a clear no.
inline bool renews_on(const Script& renew, const Reply& reply) {
  if (reply.lost() || reply.is_busy()) return true;
  return renew.yes.empty() ? !reply.is(0) : renew.says_yes(reply);
}

}  // namespace seckill
