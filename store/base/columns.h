// Text measured in the columns of a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace seckill {

inline constexpr int screen_width = 80;

// Control characters and bytes that are not UTF-8 become \xNN, so users' text cannot steer a
// terminal or spoil XML. Line feeds stay.
std::string printable(std::string_view text);
// In columns; a Chinese character takes two.
int width_of(std::string_view text);
std::string padded(std::string text, int width);
// Printable lines of at most `width`, broken at spaces and between Chinese characters.
std::vector<std::string> wrap(std::string_view text, int width);

}  // namespace seckill
