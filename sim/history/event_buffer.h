// Writes the lines of a history. docs/formats.md describes them.
#pragma once

#include <array>
#include <string>

#include "sim/history/event.h"
#include "sim/history/outcome.h"
#include "store/ledger/ledger.h"

namespace seckill {

// Gathers one thread's events, a line for each actor in turn. It holds no pointer, so it can lie in
// shared memory and be finished by the parent when its node has been killed.
class EventBuffer {
 public:
  void open(const Actor& actor);
  const Actor& actor() const { return actor_; }

  // Only while not full(). Long texts are cut short.
  void add(const Event& event);
  void add_call(Duration at, Step step, const Command& command, const Reply& reply,
                const std::optional<KeyChange>& key_change);
  void add_call(Duration at, Step step, const LedgerCall& call, const LedgerAnswer& answer);
  void add_end(Duration at, BuyerReply told);

  // Leaves room for open() as well.
  bool full() const { return used_ + longest_event + 8 > bytes_.size(); }
  // The whole lines so far, valid until the next add.
  std::string_view take();

 private:
  static constexpr std::size_t longest_text = 200;
  static constexpr std::size_t longest_event = longest_text * 5 * 2 + 400;

  void close_line();
  void put(std::string_view text);
  void put(std::int64_t number);
  void put_quoted(std::string_view text);

  Actor actor_;
  bool line_open_ = false;
  std::size_t used_ = 0;
  std::array<char, 8192> bytes_;
};

// One event as a line of its own.
std::string line_of(const Actor& actor, const Event& event);

}  // namespace seckill
