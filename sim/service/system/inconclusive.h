#pragma once

#include <stdexcept>

#include "store/base/messages.h"

namespace seckill::racing {

// The test that the user asked for cannot take place.
struct Inconclusive : std::runtime_error {
  explicit Inconclusive(Message why) : std::runtime_error(why.text()), reason(std::move(why)) {}

  Message reason;
};

}  // namespace seckill::racing
