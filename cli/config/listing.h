// The Java that does what a sale does. It comes from the Spring example, so it compiles and is
// tested.
#pragma once

#include "cli/config/settings.h"

namespace seckill {

struct Listing {
  // `sale` is a plan's sale_settings(). Nothing if the example has no stage like it.
  static std::optional<Listing> of(const Settings& sale);

  std::vector<std::string> java;
  std::map<std::string, std::vector<std::size_t>> lines;  // of the Java, by a step's name
  std::string lua_name, lua;                              // empty if it has no script
};

}  // namespace seckill
