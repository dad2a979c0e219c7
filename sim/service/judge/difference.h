#pragma once

#include <vector>

#include "sim/service/stores/footprint.h"
#include "store/base/messages.h"

namespace seckill::racing {

// How a schedule's result differs from that of the nearest serial run.
struct Difference {
  struct Part {
    enum class Kind : std::uint8_t { stub_calls, rows, column, key };

    Kind kind;
    std::string name;  // as `ignore` or `ignore-keys` takes it
  };

  Message text = Message::verbatim("");
  Footprint reads = {};  // of the tables and keys that differ
  std::vector<Part> parts = {};
  bool leaves_serial_state = false;  // Only the replies are wrong.
  bool is_in_successes = false;      // Its parts are then what the requests too many have written.
};

}  // namespace seckill::racing
