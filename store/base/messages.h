// The language of narration, timelines and explanations. JSON, JUnit and errors are in English.
#pragma once

#include <fmt/format.h>

#include <string>

namespace seckill {

// "en", "zh", or empty for the locale's. Call once, before any report.
void choose_language(std::string_view wanted);
std::string_view language();

// Formats whichever of the two suits the language.
template <class... Args>
std::string say(fmt::format_string<const Args&...> english,
                fmt::format_string<const Args&...> chinese, const Args&... args) {
  return fmt::format(language() == "zh" ? chinese : english, args...);
}

}  // namespace seckill
