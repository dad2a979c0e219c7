#include "sim/service/rows.h"

#include <algorithm>
#include <unordered_map>

#include "store/base/text.h"

namespace seckill {
namespace {

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

std::string_view unquoted(std::string_view field) {
  const bool quoted = field.size() > 1 && field.front() == '"' && field.back() == '"';
  return quoted ? field.substr(1, field.size() - 2) : field;
}

bool is_id(std::string_view field) {
  return !field.empty() && std::ranges::none_of(field, [](unsigned char c) { return c <= ' '; });
}

}  // namespace

std::int64_t Ids::number_of(std::string_view text) {
  if (const auto number = to_number(text); number > 0 && text.front() != '0') return *number;
  const auto [row, is_new] = numbers_.try_emplace(std::string(text), -1 - std::ssize(numbers_));
  if (is_new) labels_[row->second] = text;
  return row->second;
}

std::vector<Order> parse_orders(std::string_view text, Ids& ids) {
  std::vector<Order> orders;
  std::unordered_map<std::int64_t, int> uses;
  std::size_t columns = 0;
  int number = 0;
  for (const auto line : split(text, "\n")) {
    ++number;
    if (line.empty()) continue;
    const auto fields = split(line, "|\t,");
    const bool first = columns == 0;
    if (first) columns = std::max<std::size_t>(2, fields.size());
    if (first && fields.size() == columns && !has_digit(line)) continue;
    if (fields.size() != columns || !is_id(unquoted(fields[0])) || !is_id(unquoted(fields[1]))) {
      throw UsageError("line {} is not an order's id and a buyer's, split at | tab or comma",
                       number);
    }
    auto id = ids.number_of(unquoted(fields[0]));
    // A table without a primary key may repeat an id. Each row is an order all the same.
    if (const int use = ++uses[id]; use > 1)
      id = ids.number_of(fmt::format("{} (row {})", unquoted(fields[0]), use));
    orders.push_back({id, ids.number_of(unquoted(fields[1]))});
  }
  std::ranges::sort(orders, {}, &Order::id);
  return orders;
}

std::int64_t parse_stock(std::string_view text) {
  auto lines = split(text, "\n");
  std::erase(lines, "");
  if (lines.size() == 2 && !has_digit(lines[0])) lines.erase(lines.begin());
  const auto stock = lines.size() == 1 ? to_number(unquoted(lines[0])) : std::nullopt;
  constexpr std::int64_t most = 1'000'000'000'000'000;
  if (!stock || *stock > most || *stock < -most) throw UsageError("it is not one whole number");
  return *stock;
}

}  // namespace seckill
