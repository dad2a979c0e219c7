#pragma once

#include <optional>

#include "lockimpl/step.h"

namespace seckill {

enum class FaultKind : std::uint8_t { slow, pause, crash, lost_reply, restart, failover };

inline constexpr std::array<Named<FaultKind>, 6> fault_kinds{{
    {FaultKind::slow, "slow", "one thread stalls past the lease; its node carries on"},
    {FaultKind::pause, "pause", "the whole node stops past the lease, as in a long GC"},
    {FaultKind::crash, "crash", "the node is killed and started again"},
    {FaultKind::lost_reply, "lost-reply", "a Redis command runs, but its reply never arrives"},
    {FaultKind::restart, "restart", "a Redis master restarts empty"},
    {FaultKind::failover, "failover", "a replica that missed the lock is promoted"},
}};

inline std::string_view name_of(FaultKind kind) { return row_of(fault_kinds, kind).name; }

constexpr bool stalls(FaultKind kind) {
  return kind == FaultKind::slow || kind == FaultKind::pause;
}
constexpr bool strikes_node(FaultKind kind) {
  return kind == FaultKind::pause || kind == FaultKind::crash;
}
constexpr bool strikes_redis(FaultKind kind) {
  return kind == FaultKind::restart || kind == FaultKind::failover;
}

// A fault as the user asks for it. It strikes just before its step.
struct Fault {
  FaultKind kind = FaultKind::slow;
  std::optional<Step> step = {};

  // Reads KIND or KIND@STEP.
  static Fault parse(std::string_view text) {
    const auto at = text.find('@');
    Fault fault{choose(fault_kinds, text.substr(0, at), "fault").value};
    if (at != std::string_view::npos) fault.step = choose(steps, text.substr(at + 1), "step").value;
    return fault;
  }

  std::string text() const {
    return step ? fmt::format("{}@{}", name_of(kind), name_of(*step)) : std::string(name_of(kind));
  }

  bool operator==(const Fault&) const = default;
};

}  // namespace seckill
