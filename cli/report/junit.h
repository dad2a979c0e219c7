#pragma once

#include <span>

#include "cli/report/result.h"

namespace seckill {

// A test case for each result. One that misses its expectation fails; an inconclusive one is an
// error.
std::string junit_of(std::span<const Result> results);

// Safe as the text of an element, or of an attribute in double quotes, in XML and in HTML.
std::string markup_text(std::string_view text);

}  // namespace seckill
