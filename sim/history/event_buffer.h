// Turns events into the lines of a history. docs/formats.md describes them.
#pragma once

#include <array>
#include <string>

#include "sim/history/event.h"

namespace seckill {

// Gathers one thread's events, a line for each actor in turn. It holds no pointer, so it can lie in
// shared memory and be finished by the parent when its node has been killed.
class EventBuffer {
 public:
  void open(const Actor& actor);
  const Actor& actor() const { return actor_; }

  // Only while not full(). Long texts are cut short.
  void add(const Event& event);

  // Leaves room for open() as well.
  bool full() const { return used_ + longest_event + 8 > bytes_.size(); }
  // The whole lines so far, valid until the next add.
  std::string_view take();

 private:
  static constexpr std::size_t longest_text = 200;
  static constexpr std::size_t longest_event = longest_text * 5 * 4 + 500;

  void close_line();
  void put_actor();
  void put_operation(const Operation& operation);
  void put_effect(const Operation& operation);
  void put_details(const Event& event);
  void put_place(const RedisPlace& place);
  void put_key_change(const KeyChange& change);
  void put(std::string_view text);
  // Each of these adds one field, after a comma.
  void put_number(std::int64_t number);
  void put_name(std::string_view name);
  void put_text(std::string_view text);

  Actor actor_;
  bool line_open_ = false;
  std::size_t used_ = 0;
  std::array<char, 8192> bytes_;
};

}  // namespace seckill
