#pragma once

#include "cli/report/result.h"

namespace seckill {

// A row for each lock and a column for each fault.
std::string text_of(const Matrix& matrix);
std::string bounds_of(const Matrix& matrix);
std::string markdown_of(const Matrix& matrix);

}  // namespace seckill
