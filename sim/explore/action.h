#pragma once

#include "lockimpl/host.h"
#include "sim/history/outcome.h"

namespace seckill {

// One call on the seam.
struct Action {
  enum class Kind : std::uint8_t {
    step,
    redis,
    lock_server,
    ledger,
    note,
    note_order,
    lock_mutex,
    unlock_mutex,
    start_timer,
    stop_timer,
    enqueue,
    dequeue,
    wake_consumers,
    sleep,
    now,
    unix_time,
    unix_ms,
    end,
  };

  Kind kind = Kind::end;
  Step step = {};  // the step that is announced, or within which the call is made
  int master = 0;
  Command command = {};
  std::string lock_key = {};             // the lock's key, if the command may touch it
  std::string process = {}, owner = {};  // for the lock's server
  LedgerCall call = {};                  // its order is also that of `enqueue` and `note_order`
  Note note = {};
  Duration duration = {};
  BuyerReply told = {};
};

}  // namespace seckill
