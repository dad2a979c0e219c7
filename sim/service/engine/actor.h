#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <utility>

#include "sim/service/engine/repeats.h"
#include "sim/service/engine/schedule_plan.h"

namespace seckill::racing {

// One chain of calls, each caused by the one before.
struct Actor {
  enum class Role : std::uint8_t {
    request,
    helper,    // It runs beside the actor that set it going, in the same process.
    consumer,  // It has got a request's work through a store.
    timer,
    watchdog,  // It renews a request's lease.
    late,      // Its client has given its call up, and the call has yet to arrive.
  };
  // It stands still, though we hold none of its calls.
  struct Silence {
    std::string key;  // of its Pause
    Duration since;
    std::size_t turn;
    bool is_after_reply;
  };

  std::string name;
  Role role;
  int request;  // that it works for
  int node;
  int column = 0;
  bool is_scheduled = true;  // If not, its calls pass at once and are no moves.

  std::deque<CallPtr> calls = {};  // that have not ended, in their order
  std::string last_form = "start";
  std::string last_answer = {};     // its last call, and roughly how that was answered
  bool has_waited_in_vain = false;  // Its last call waited for work, and got none.
  bool was_unprompted = false;      // No move caused its last call.
  std::optional<Silence> silence = {};
  Repeats repeats = {};
  Footprint has_read = {};
  int children = 0;
  bool is_subscriber = false;  // A message that went to every listener has set it going.
  bool redoes_work = false;    // Its work has been fetched again and again.

  // Of a timer that the habits know.
  std::optional<std::size_t> timer = {};
  std::deque<CallPtr> ticks = {};  // the first calls of ticks that have not begun
  bool is_due = false;             // A tick may find something that the last one did not.
  bool is_at_work = false;         // This tick does more than an idle one.

  // Another of the user's processes is at work on its call.
  bool awaits_callee() const {
    return !calls.empty() && calls.front()->callee != 0 &&
           calls.front()->stage == Call::Stage::running;
  }
  // A timer may begin its next tick before the last has ended. If they share a connection, the last
  // can go on only behind that call.
  void take_up_ticks_in_its_way() {
    for (; !ticks.empty(); ticks.pop_front()) {
      const auto behind = std::ranges::find_if(calls, [&](const CallPtr& call) {
        return call->connection == ticks.front()->connection &&
               call->sequence > ticks.front()->sequence;
      });
      if (behind == calls.end()) return;
      calls.insert(behind, ticks.front());
    }
  }
  // It need not wait for any of its calls, so it may have gone on.
  bool may_go_on() const { return std::ranges::all_of(calls, &Call::is_one_way); }
  const std::string& last_sent() const { return calls.empty() ? last_form : calls.back()->form; }
};

// What has become of a request.
struct Progress {
  enum class State : std::uint8_t { unsent, unanswered, accepted, refused, killed };

  State state = State::unsent;
  std::map<std::string, int> uses = {};  // by label
  std::set<std::string> claims = {};     // what it has created and not removed
  int consumers = 0;
  bool was_struck = false;
};

// Everyone in one schedule.
struct Cast {
  std::list<Actor> actors;
  std::vector<Progress> requests;
  std::map<std::int64_t, const Actor*> transactions;  // by connection: whose is open on it
  int strangers = 0;

  // For an actor that no other has set going. A move names its actor, so no two share a name.
  std::string name_for_stranger() { return fmt::format("T.{}", ++strangers); }
  Progress& of(int request) { return requests.at(static_cast<std::size_t>(request)); }
  const Progress& of(int request) const { return requests.at(static_cast<std::size_t>(request)); }
  bool is_unanswered(int request) const {
    return request != no_request && of(request).state == Progress::State::unanswered;
  }
  // Null if there is none.
  Actor* named(const std::string& name) {
    const auto found = std::ranges::find(actors, name, &Actor::name);
    return found == actors.end() ? nullptr : &*found;
  }
  Actor* sender_of(const CallPtr& call) {
    const auto found = std::ranges::find_if(actors, [&](const Actor& actor) {
      return std::ranges::count(actor.calls, call) + std::ranges::count(actor.ticks, call) > 0;
    });
    return found == actors.end() ? nullptr : &*found;
  }
  // Whether we hold a call of this request's, or a store does.
  bool has_call(int request) const {
    return std::ranges::any_of(actors, [&](const Actor& actor) {
      const bool is_its_own = actor.is_scheduled && actor.role != Actor::Role::late;
      return actor.request == request && is_its_own && !actor.calls.empty() &&
             !actor.awaits_callee();
    });
  }
};

}  // namespace seckill::racing
