#include "store/base/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace seckill {
namespace {

struct Glyph {
  std::string_view bytes;
  int width;  // negative if it cannot be shown
};

std::vector<Glyph> glyphs_of(std::string_view text) {
  [[maybe_unused]] static const char* const utf8 = std::setlocale(LC_CTYPE, "C.UTF-8");
  std::vector<Glyph> glyphs;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    const auto size = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool valid = size > 0 && size <= text.size();
    glyphs.push_back(
        {text.substr(0, valid ? size : 1), valid && character != 0 ? wcwidth(character) : -1});
    text.remove_prefix(glyphs.back().bytes.size());
  }
  return glyphs;
}

bool may_break(const Glyph& before, const Glyph& after) {
  constexpr std::string_view closing = "，。、：；！？）”」";
  constexpr std::string_view opening = "（“「";
  if (before.bytes == " " || after.bytes == " ") return true;
  return (before.width == 2 || after.width == 2) &&
         closing.find(after.bytes) == std::string_view::npos &&
         opening.find(before.bytes) == std::string_view::npos;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const auto& glyph : glyphs_of(text)) {
    if (glyph.width >= 0 || glyph.bytes == "\n") {
      result += glyph.bytes;
      continue;
    }
    for (const char byte : glyph.bytes)
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  return result;
}

int width_of(std::string_view text) {
  int width = 0;
  for (const auto& glyph : glyphs_of(text)) width += std::max(0, glyph.width);
  return width;
}

std::string padded(std::string text, int width) {
  return text.append(static_cast<std::size_t>(std::max(0, width - width_of(text))), ' ');
}

std::vector<std::string> wrap(std::string_view text, int width) {
  const auto safe = printable(text);
  const auto glyphs = glyphs_of(safe);
  std::vector<std::string> lines;
  for (std::size_t first = 0; first < glyphs.size();) {
    auto end = first;
    auto last_break = first;
    for (int used = 0; end < glyphs.size() && glyphs[end].bytes != "\n"; ++end) {
      if (end > first && may_break(glyphs[end - 1], glyphs[end])) last_break = end;
      used += glyphs[end].width;
      if (used <= width || end == first) continue;
      if (last_break > first) end = last_break;
      break;
    }
    auto& line = lines.emplace_back();
    for (; first < end; ++first) line += glyphs[first].bytes;
    line.erase(line.find_last_not_of(' ') + 1);
    while (first < glyphs.size() && glyphs[first].bytes == " ") ++first;
    if (first < glyphs.size() && glyphs[first].bytes == "\n") ++first;
  }
  return lines;
}

}  // namespace seckill
