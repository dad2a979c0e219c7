#pragma once

#include <span>

#include "cli/report/result.h"

namespace seckill {

// report.html: one page that needs no other file and no network.
std::string html_of(std::string_view title, std::span<const Result> results,
                    const Matrix& matrix = {});

}  // namespace seckill
