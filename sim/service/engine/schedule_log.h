// What happened in one schedule of a service, before anything has been made of it.
#pragma once

#include <algorithm>
#include <variant>

#include "sim/service/engine/habits.h"
#include "sim/service/engine/move.h"
#include "store/base/messages.h"

namespace seckill::racing {

struct LogEntry {
  struct Ran {
    CallPtr call;
    bool is_renewal = false;   // A watchdog sent it for the request.
    bool brings_work = false;  // A consumer has fetched what the request left for it.
    // If it wrote: whether that has been committed, and whether the buyer had the reply by then.
    bool was_kept = false, was_kept_late = false;
  };
  struct Blocked {
    CallPtr call;
    int by = no_request;  // Its own request, if another process is at work on it.
  };
  struct Replied {
    bool is_accepted = false;
  };
  struct Died {};
  struct Unsent {};  // a reply that a crash has taken back
  struct LeaseCut {
    KeyReading reading;
    bool is_eviction = false;
  };
  struct TakenByStandIn {
    KeyReading reading;
  };
  using What = std::variant<Began, Ran, Blocked, Replied, Died, Unsent, Struck, Resumed, LeaseCut,
                            TakenByStandIn>;

  Duration at;
  int request;  // no_request for a timer that works for none
  What what;
  std::optional<Step> step = {};
  int node = 0;
  int column = 0;  // 0 for the request itself. Each of its consumers has another number.

  // Null unless a call ran.
  const Ran* ran() const { return std::get_if<Ran>(&what); }
  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(what);
  }
};

// One move and all that it caused. A turn in which no move was possible, and time passed, has a
// move with no actor. Every schedule ends with such a turn.
struct Turn {
  Move move;
  Footprint touched = {};
  std::set<std::string> woken = {};  // actors whose next option may depend on this turn
  std::vector<Option> options_after = {};
  CallPtr call = {};        // that it let go, delivered or struck
  bool has_missed = false;  // Its fault could not strike there.
};

// Why a schedule did not come to a proper end.
enum class Trouble : std::uint8_t { none, timed_out, gave_up, endless };

inline Message reason_for(Trouble trouble) {
  if (trouble == Trouble::timed_out) return Message("reason.timed-out");
  return trouble == Trouble::gave_up ? Message("reason.gave-up")
                                     : Message("reason.endless-schedule");
}

// What a schedule has shown that the habits do not know yet.
struct Lessons {
  struct Tick {
    Timer timer;  // as far as this one tick shows it
    Duration at;
    std::size_t digest;
    bool waits_for_work;
  };

  std::vector<Tick> ticks = {};                              // in a schedule with no request
  std::set<std::pair<std::string, std::string>> sides = {};  // a request's kind, and a shape
  std::multiset<std::string> unprompted = {};  // the shapes of those that no move caused
  std::set<std::size_t> consumers = {};        // timers that did more than usual
  std::set<std::string> lookalikes = {};       // A request went on right after a timer sent these.
  std::set<std::string> renewals = {};
  std::map<std::string, Pause> pauses = {};
  std::map<std::string, bool> debts = {};
  std::optional<Duration> patience = {};
  // For each request: a form, and one that came next.
  std::map<int, std::set<std::pair<std::string, std::string>>> successors = {};
};

struct ScheduleLog {
  std::vector<LogEntry> entries = {};
  std::vector<Option> first_options = {};
  std::vector<Turn> turns = {};
  int preemptions = 0;
  // Each pair says that the second request moved between two moves of the first, or was kept
  // waiting there.
  std::set<std::pair<int, int>> overlaps = {};
  std::map<int, int> calls = {};  // by request: its moves, other than its start

  std::string retry = {};  // the form of the first call that an actor repeated, or waited after

  Trouble trouble = Trouble::none;
  bool is_void = false;  // Something went on by itself after we had moved on without it.
  std::set<std::string> missing = {};  // the forms of owed writes that did not come
  bool was_hurried = false;            // They were not given their full time.
  bool was_cut_short = false;          // Something was still polling when their time ran out.
  std::string struck_place = {};       // empty if no fault struck
  Duration waited{};                   // for restarts, leases and owed writes
  Lessons lessons = {};

  std::vector<Move> moves() const {
    std::vector<Move> made;
    for (const auto& turn : turns) {
      if (!turn.move.actor.empty()) made.push_back(turn.move);
    }
    return made;
  }
  bool is_too_long() const { return turns.size() >= 4000 || entries.size() >= 20'000; }
  bool has_fault() const { return !struck_place.empty(); }
  // The turn in which a fault struck; null if none did.
  const Turn* struck_turn() const {
    const auto found = std::ranges::find_if(
        turns, [](const Turn& turn) { return turn.move.strike && !turn.has_missed; });
    return found == turns.end() ? nullptr : &*found;
  }
  bool tests_unlock() const {
    return std::ranges::any_of(
        turns, [](const Turn& turn) { return turn.move.strike && turn.move.strike->tests_unlock; });
  }
};

}  // namespace seckill::racing
