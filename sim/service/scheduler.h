// Who moves next in a race.
#pragma once

#include <functional>
#include <span>

#include "sim/service/schedule_log.h"

namespace seckill {

// A request, as a scheduler sees it.
struct Racer {
  enum class State : std::uint8_t {
    unsent,
    running,
    ready,    // One of its calls is held, or a reply to one.
    waiting,  // Likewise, but the call only repeats a try that nothing has changed the answer to.
    blocked,  // The database says so, or it has been silent for long.
    done,
  };

  State state = State::unsent;
  std::string at = "start";              // what it stands before, without values
  std::string place = {};                // the same, and which use of that call this is
  std::vector<RedisKey> keys_made = {};  // that it created, and has not removed
  bool has_lock = false;
  std::optional<Step> step = {};      // acquire, commit or release, if the call is one of these
  std::optional<Access> access = {};  // of a call that has yet to run
  bool at_sql = false;
  bool within_lock = false;  // It holds a lock, and the call is not on that lock's key.
  // Since its last place, it has done something that a crash would not undo.
  bool has_news = false;
  bool has_changed_cache = false;  // It has written a Redis key that is no lock.

  // It stands between its check and its write, as far as we can tell.
  bool at_work() const { return step == Step::commit; }
  bool at_release() const { return step == Step::release; }
  // Whether the fault could strike it here.
  bool is_open_to(const Fault& fault) const;
  bool can_move() const { return state == State::unsent || state == State::ready; }
};

class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // The request that it means to move next, if it knows. That one gets more time to be ready.
  virtual std::optional<int> expected() const { return std::nullopt; }
  // At least one racer can move. `last` is the one that moved last, or no_request. Nothing if the
  // service has not done what the scheduler expected.
  virtual std::optional<ServiceMove> choose(std::span<const Racer> racers, int last) = 0;
};

// The one that moved last goes on if it can, and otherwise the first that can.
ServiceMove move_without_preemption(std::span<const Racer> racers, int last);

// Each request runs to its end before the next is sent.
class SerialScheduler final : public Scheduler {
 public:
  std::optional<ServiceMove> choose(std::span<const Racer> racers, int last) override {
    return move_without_preemption(racers, last);
  }
};

// The requests take turns, call by call.
class LockstepScheduler final : public Scheduler {
 public:
  std::optional<ServiceMove> choose(std::span<const Racer> racers, int last) override;
};

class ReplayScheduler final : public Scheduler {
 public:
  explicit ReplayScheduler(std::span<const ServiceMove> moves) : moves_(moves) {}

  std::optional<int> expected() const override;
  std::optional<ServiceMove> choose(std::span<const Racer> racers, int last) override;
  bool is_finished() const { return moves_.empty(); }

 private:
  std::span<const ServiceMove> moves_;  // those still to come
};

// One request, the victim, runs until `stops_victim`, and is struck there if there is a fault. Its
// rivals run until `stops_rival`. Then the victim finishes, and then the rivals.
class VictimScheduler final : public Scheduler {
 public:
  using Stop = std::function<bool(const Racer&)>;
  struct Plan {
    Stop stops_victim;
    Stop stops_rival = [](const Racer&) { return false; };
    std::optional<Fault> fault = {};
    int victim = 0;
    bool rivals_go_first = false;  // They run to their end before the victim is sent.
    bool finish_together = false;  // Both stops end at the same moment.
    bool tests_unlock = false, with_stand_in = false;
  };
  explicit VictimScheduler(Plan plan) : plan_(std::move(plan)) {}

  std::optional<ServiceMove> choose(std::span<const Racer> racers, int last) override;

 private:
  enum class Phase : std::uint8_t { victim, rival, finish };

  Plan plan_;
  Phase phase_ = Phase::victim;
};

// The move by which a fault strikes this request where it stands.
ServiceMove strike_of(const Fault& fault, std::span<const Racer> racers, int request);

}  // namespace seckill
