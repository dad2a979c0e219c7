#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "store/base/clock.h"
#include "store/base/names.h"

namespace seckill {

enum class Finding : std::uint8_t {
  duplicate_order,
  oversold,
  stock_leak,
  undersold,
  outside_window,
  lost_order,
  foreign_unlock,
  stuck_lock,
  two_holders,
};

inline constexpr std::array<Named<Finding>, 9> findings{{
    {Finding::duplicate_order, "duplicate-order", "a buyer has more than one order"},
    {Finding::oversold, "oversold", "more orders than stock, or stock below zero"},
    {Finding::stock_leak, "stock-leak", "orders plus stock left fall short of the stock"},
    {Finding::undersold, "undersold", "a buyer was told \"sold out\", yet stock remains"},
    {Finding::outside_window, "outside-window", "an order was placed outside the sale's times"},
    {Finding::lost_order, "lost-order", "a buyer was told \"ordered\", and no row exists"},
    {Finding::foreign_unlock, "foreign-unlock", "a release deleted someone else's lock"},
    {Finding::stuck_lock, "stuck-lock", "a request left its lock behind"},
    {Finding::two_holders, "two-holders", "(warning) two requests held one buyer's lock"},
}};

inline std::string_view name_of(Finding finding) { return row_of(findings, finding).name; }
constexpr bool is_warning(Finding finding) { return finding == Finding::two_holders; }

// How often something was found, and its first case.
struct Evidence {
  std::int64_t count = 0;
  std::int64_t user = 0;           // the buyer, or 0 if it concerns the stock as a whole
  std::vector<int> requests = {};  // those that took part; the last is the one that did it
  Duration at{};                   // for findings about the lock
};

using Findings = std::map<Finding, Evidence>;

}  // namespace seckill
