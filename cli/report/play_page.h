#pragma once

#include <span>

#include "sim/explore/game.h"

namespace seckill {

// play.html, in every language. There is a game for each of levels().
std::string play_page(std::span<const Game> games);

}  // namespace seckill
