#include "sim/service/discover/gravity.h"

#include "store/base/text.h"

namespace seckill::racing {
namespace {

Gravity gravity_of_part(const Difference::Part& part) {
  constexpr const char* bookkeeping =
      "(.*[^a-z])?(logs?|audits?|history|sessions?|views?|viewed|visits?|hits?|clicks?|seen|"
      "attempts?|stats?|statistics|analytics|metrics?|last|updated|modified|cache)([^a-z].*)?";
  if (part.kind == Difference::Part::Kind::stub_calls) return Gravity::extra_success;
  if (matches(lower(part.name), bookkeeping)) return Gravity::bookkeeping;
  return part.kind == Difference::Part::Kind::rows ? Gravity::rows : Gravity::values;
}

}  // namespace

Gravity gravity_of(const Counterexample& example) {
  const auto finding = example.trace.finding;
  if (finding == Finding::invariant) return Gravity::broken_rule;
  if (finding == Finding::race_error) return Gravity::error;
  if (finding != Finding::not_serial) return Gravity::values;
  if (example.unlike_serial.is_in_successes) return Gravity::extra_success;
  auto gravity = Gravity::bookkeeping;
  for (const auto& part : example.unlike_serial.parts)
    gravity = std::max(gravity, gravity_of_part(part));
  return gravity;
}

bool is_graver(const Counterexample& one, const Counterexample& other) {
  const auto rank_of = [](const Counterexample& example) {
    const auto& difference = example.unlike_serial;
    return std::tuple(gravity_of(example), !difference.leaves_serial_state,
                      difference.parts.size());
  };
  return rank_of(one) > rank_of(other);
}

}  // namespace seckill::racing
