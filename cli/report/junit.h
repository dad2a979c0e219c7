#pragma once

#include <span>

#include "cli/report/result.h"

namespace seckill {

struct JUnitCase {
  // A result that misses its expectation fails, and an inconclusive one is an error.
  static JUnitCase of(const Result& result);

  std::string source, name;
  Duration elapsed{};
  int exit_code = exit_code::passed;
  std::string message, details;  // unless it passed
  bool skipped = false;
};

std::string junit_of(std::span<const JUnitCase> cases);
// Whether a file that starts like this is a report of ours.
bool is_our_junit(std::string_view start);

// Safe as the text of an element, or of an attribute in double quotes, in XML and in HTML.
std::string markup_text(std::string_view text);

}  // namespace seckill
