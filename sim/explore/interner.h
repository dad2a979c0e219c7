#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace seckill {

// Stands for a value in a Interner. A state of the search is a handful of these.
using Number = std::uint32_t;

// Gives each distinct value a number, from 0. References to values stay valid.
template <class Value>
class Interner {
 public:
  // Two values are the same if their `identity` is.
  Number add(std::string identity, Value value) {
    const auto [row, is_new] =
        numbers_.try_emplace(std::move(identity), static_cast<Number>(values_.size()));
    if (is_new) {
      values_.push_back(std::move(value));
      bytes_ += 200 + sizeof(Value) + 5 * row->first.size();
    }
    return row->second;
  }

  const Value& operator[](Number number) const { return values_[number]; }
  std::size_t bytes() const { return bytes_; }  // an estimate

 private:
  std::unordered_map<std::string, Number> numbers_;
  std::deque<Value> values_;
  std::size_t bytes_ = 0;
};

// Remembers the results of a pure function of two numbers. A search asks it at nearly every move,
// so it is one flat table.
template <class Result>
class Memo {
 public:
  template <class Function>
  Result operator()(Number first, Number second, Function compute) {
    const auto key = (std::uint64_t{first} << 32 | second) + 1;
    if (const auto& row = row_for(key); row.key == key) return row.result;
    if (++size_ > rows_.size() / 2) {
      for (const auto& old : std::exchange(rows_, std::vector<Row>(2 * rows_.size()))) {
        if (old.key != 0) row_for(old.key) = old;
      }
    }
    const Row row{key, compute()};
    return (row_for(key) = row).result;
  }

  std::size_t bytes() const { return rows_.size() * sizeof(Row); }

 private:
  struct Row {
    std::uint64_t key = 0;  // 0 if the row is free
    Result result = {};
  };

  Row& row_for(std::uint64_t key) {
    for (auto place = (key * 0x9E3779B97F4A7C15) >> 32;; ++place) {
      auto& row = rows_[place & (rows_.size() - 1)];
      if (row.key == key || row.key == 0) return row;
    }
  }

  std::vector<Row> rows_ = std::vector<Row>(64);
  std::size_t size_ = 0;
};

}  // namespace seckill
