// A history boiled down to what the audit needs: some 130 bytes for each request.
#pragma once

#include <deque>

#include "sim/history/fault.h"
#include "sim/history/history.h"
#include "sim/history/outcome.h"

namespace seckill {

inline constexpr Duration never = Duration::max();

struct RequestDigest {
  Duration begin = never, granted = never, leaving = never, end = never;
  std::int64_t order_id = 0;  // that it placed, reserved or was told
  int user = 0;
  std::uint8_t node = 0;
  Outcome outcome = Outcome::unknown;
  bool met_held_lock : 1 = false;
  bool took_stock : 1 = false;
  bool found_no_stock : 1 = false;   // The ledger refused its decrement,
  bool found_none_left : 1 = false;  // and had no stock at all.
  bool tried_insert : 1 = false;
  bool reserved : 1 = false;  // It asked Redis for a reservation.
  bool asked_redis_for_lock : 1 = false;
  bool lost_session : 1 = false;
  bool saw_lock_key : 1 = false;  // The key was there after one of its acquires.

  bool sent() const { return begin != never; }
};

struct KeyChangeDigest {
  Duration at;
  std::int64_t sequence;
  int ttl_after;  // leases of over 24 days count as 24 days
  int lock;
  int request;
  std::uint8_t master;
  bool existed : 1;
  bool extended : 1;
  bool cut_lease : 1;
  ValueChange value;
  Access access;
};

// A fault, or with no kind the cutting off of a replica.
struct InjectedFault {
  Duration at;
  std::optional<FaultKind> kind;
  Actor victim;
  RedisPlace place;
  bool store_kept_locks = false;
};

// A decrement that left no stock, or less than none.
struct LateDecrement {
  int request;  // no_request for a consumer's
  std::int64_t order, stock_left;
};

struct Digest {
  std::deque<RequestDigest> requests;  // by number
  std::deque<KeyChangeDigest> key_changes;
  std::vector<InjectedFault> faults;  // in order of time
  std::vector<LateDecrement> late_decrements;
  std::vector<std::pair<int, Duration>> resumes;  // a request, and when its stall ended
  bool sees_ledger = true;  // A service's history has HTTP calls, and none of its SQL.
  bool lease_shortened = false;
  RunSummary summary;

  static Digest of(const History& history);

  const RequestDigest& request(int number) const {
    return requests.at(static_cast<std::size_t>(number));
  }
  int size() const { return static_cast<int>(requests.size()); }
};

}  // namespace seckill
