#pragma once

#include <unordered_map>

#include "sim/service/engine/schedule_log.h"

namespace seckill::racing {

// What the schedules so far have shown, in a form that predicts other schedules.
//
// An event is one move together with its past: all the earlier moves that conflict with it. What a
// move does depends only on its past, so an event that one schedule has shown does the same in any
// other. Two schedules with the same events are the same but for the order of moves that commute.
class EventMap {
 public:
  // A point in a schedule.
  class State {
   public:
    std::span<const Option> options() const { return options_; }
    // The same for two states that have the same events.
    std::uint64_t id() const { return all_; }

   private:
    friend EventMap;
    std::vector<Option> options_;
    // For each name in a footprint and each use of it: the sum of the events that used it so.
    std::vector<std::array<std::uint64_t, 3>> sums_;
    std::uint64_t all_ = 0, touched_everything_ = 0;
  };

  // Without `reduces`, every move is taken to conflict with every other.
  explicit EventMap(bool reduces) : reduces_(reduces) {}

  // Where it differs from an earlier schedule, the new one counts.
  void add(const ScheduleLog& log);
  // Nothing before the first schedule.
  std::optional<State> start() const;
  // The state after a move, which has no actor if it only lets time pass. Nothing if no schedule
  // has shown this event.
  std::optional<State> after(const State& state, const Move& move,
                             bool* has_missed = nullptr) const;

 private:
  struct Touch {
    bool is_everything = false;
    std::vector<std::pair<std::uint32_t, Footprint::Use>> uses = {};
    auto operator<=>(const Touch&) const = default;
  };
  // What an event does to the options.
  struct Change {
    std::vector<std::string> actors;  // whose options it removes
    std::vector<Option> options;      // that it adds
    bool has_missed;
  };

  struct Known {
    std::uint64_t id;
    std::uint32_t touch, change;
  };

  std::optional<Known> find(const State& state, const Move& move) const;
  bool is_same_but_for_actors(std::uint32_t touch, std::uint32_t other) const;
  std::uint32_t number_of(const Footprint& footprint);
  std::uint32_t number_of(Change change);
  std::uint64_t id_of(const State& state, const Move& move, std::uint32_t touch) const;
  State apply(State state, std::uint64_t id, std::uint32_t touch, const Change& change) const;

  bool reduces_;
  std::optional<std::vector<Option>> first_options_;
  std::map<std::string, std::uint32_t> names_;
  std::set<std::uint32_t> actors_;  // those of these numbers that stand for actors
  std::map<Touch, std::uint32_t> touch_numbers_;
  std::vector<Touch> touches_;
  std::map<std::string, std::uint32_t> change_numbers_;
  std::vector<Change> changes_;
  // A script's footprint shows only when it has run. So for each move we keep all that it has had.
  std::unordered_map<std::uint64_t, std::vector<std::uint32_t>> touches_by_move_;
  std::unordered_map<std::uint64_t, int> surprises_by_move_;
  std::unordered_map<std::uint64_t, std::uint32_t> events_;  // to their changes
};

// Tells one move from another, and mixes a number into such a value.
std::uint64_t hash_of(const Move& move);
std::uint64_t mixed(std::uint64_t hash, std::uint64_t number);

}  // namespace seckill::racing
