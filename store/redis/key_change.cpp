#include "store/redis/key_change.h"

#include "store/base/text.h"

namespace seckill {

ValueChange value_change(const Reply& before, const Reply& after, bool grants) {
  const bool is_collection = before.failed() && after.failed();  // GET reads only strings.
  if (is_collection) return grants ? ValueChange::joined : ValueChange::none;
  // A lock that counts its holders steps through small numbers, and none of them names an owner.
  const bool is_counter =
      to_number<std::int16_t>(before.text) && to_number<std::int16_t>(after.text);
  const bool replaced = before.type != Reply::Type::nil && after.type == Reply::Type::string &&
                        before != after && !is_counter;
  if (!replaced) return ValueChange::none;
  return grants ? ValueChange::taken_over : ValueChange::overwritten;
}

void KeyChange::allow_for_expiry(Duration gap) {
  const bool may_have_ended = ttl_before >= 0 && ttl_before <= in_ms(gap) + 1;
  const bool gone_or_new = ttl_after < 0 || ttl_after > ttl_before;
  if (may_have_ended && gone_or_new) *this = {place, ttl_no_key, ttl_after};
}

}  // namespace seckill
