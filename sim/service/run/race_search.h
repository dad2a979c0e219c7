#pragma once

#include "sim/service/run/race_run.h"
#include "sim/service/search/bounded_search.h"

namespace seckill::racing {

// How far a race is searched.
struct Depth {
  int preemptions = 0;
  std::string addition = {};  // names the race in `not_checked`, if nobody has asked for it
  // A first look is only the main search. It leaves the other searches, and the faults, to a
  // second.
  enum class Look : std::uint8_t { only, first, second } look = Look::only;
  Duration deadline = Duration::max();  // Restarts and real waits do not put it off.
  int finished = -1;  // An earlier look has covered the schedules with so many preemptions.
};

// The searches of one race.
class RaceSearch {
 public:
  RaceSearch(RaceRun& run, Depth depth = {})
      : run_(run),
        context_(run.context),
        depth_(std::move(depth)),
        main_(context_.options.reduces) {}

  // The main search, a witness, and the searches that we add.
  void search_all();
  // Covers the main search's schedules with at most this many preemptions. Returns whether it
  // could.
  bool search(int bound);
  // Lets the requests take turns, call by call, until the race has its witness.
  void seek_witness();
  // Covers the schedules that have this fault at one of these places, and a preemption too.
  void search_with(FaultReport& tally, const std::set<std::string>& places);

 private:
  // What kept a search from covering every schedule. It is `stopped()` if that needs no remark.
  std::optional<Message> cover(BoundedSearch& search, const Lineup& lineup,
                               const BoundedSearch::Bounds& bounds,
                               Duration wall_limit = Duration::max());
  bool check_reduction();
  void add_searches();
  void let_rival_give_up();
  void search_on_one_node();
  void search_with_timers();
  void search_with_timer(std::size_t timer, Lineup lineup, int preemptions);
  void note_limits();
  bool goes_on() const;
  bool has_time() const { return steady_now() < depth_.deadline; }
  // For a search that we add, if it has three requests, or needs restarts, or waits for a timer.
  Duration time_for_addition() const { return context_.options.time_limit / 6; }

  RaceRun& run_;
  Context& context_;
  Depth depth_;
  BoundedSearch main_;
  bool reduces_ = context_.options.reduces;
  std::size_t longest_schedule_ = 0;
};

}  // namespace seckill::racing
