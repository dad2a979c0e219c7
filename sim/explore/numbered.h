#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>

namespace seckill {

// Stands for a value in a Numbered. A state of the search is a handful of these.
using Number = std::uint32_t;

// Gives each distinct value a number, from 0. References to values stay valid.
template <class Value>
class Numbered {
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

// Remembers the results of a pure function of two numbers.
template <class Result>
class Memo {
 public:
  template <class Function>
  const Result& operator()(Number first, Number second, Function compute) {
    const auto key = std::uint64_t{first} << 32 | second;
    const auto found = results_.find(key);
    return found != results_.end() ? found->second : results_.emplace(key, compute()).first->second;
  }

  std::size_t bytes() const { return results_.size() * (sizeof(Result) + 40); }

 private:
  std::unordered_map<std::uint64_t, Result> results_;
};

}  // namespace seckill
