// Seeded property tests. RapidCheck draws the values and shrinks a failure; only property.cpp pays
// for its headers. RC_PARAMS="seed=N" tries another seed.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "store/base/error.h"

namespace seckill {

void for_all(int cases, const std::function<void()>& property);

// For use within a property.
void expect(bool holds, const std::string& otherwise);
void expect_same(const std::string& got, const std::string& wanted,
                 const std::string& context = {});
int between(int low, int high);
std::string any_text(std::string_view alphabet, int longest);
std::string any_bytes(int longest);

template <class Item = std::string>
Item one_of(const std::vector<Item>& items) {
  return items[static_cast<std::size_t>(between(0, static_cast<int>(items.size()) - 1))];
}

}  // namespace seckill
