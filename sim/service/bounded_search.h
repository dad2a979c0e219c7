#pragma once

#include <set>

#include "sim/service/scheduler.h"

namespace seckill {

// Goes depth first through every schedule with at most so many preemptions. A preemption is a
// switch away from a request that could go on. It keeps only the path of the present schedule, so
// each schedule starts from the beginning and repeats a part of the one before.
class BoundedSearch final : public Scheduler {
 public:
  struct Bounds {
    int preemptions = 0;
    bool is_symmetric = false;  // Only the first request may make the first call.
    // A fault counts as a preemption. It strikes at most once, and only at `places`.
    std::optional<Fault> fault = {};
    std::set<std::string> places = {};
    int shard = 0, shards = 1;
  };
  explicit BoundedSearch(Bounds bounds) : bounds_(std::move(bounds)) {}

  std::optional<int> expected() const override;
  std::optional<ServiceMove> choose(std::span<const Racer> racers, int last) override;

  // Whether the schedule that has just run reached the choice that was new in it.
  bool was_followed() const { return depth_ == path_.size(); }
  // Every shard runs the schedules without a preemption, to learn of the others, and they are the
  // first shard's own. With a fault, only those that have it count.
  bool was_its_own() const;
  // Prepares to run the same schedule again.
  void repeat() { depth_ = 0; }
  // Prepares the next schedule. Returns false if there is none.
  bool advance();

 private:
  struct Choice {
    std::vector<ServiceMove> moves;  // the one without a preemption first
    bool others_preempt = false;
    int preemptions_before = 0;
    bool struck_before = false;
    std::size_t taken = 0;

    bool costs(std::size_t move) const { return moves[move].fault || (others_preempt && move > 0); }
    int preemptions() const { return preemptions_before + (costs(taken) ? 1 : 0); }
    bool has_struck() const { return struck_before || moves[taken].fault; }
  };

  void leave_to_other_shards(Choice& choice) const;
  Choice choice_among(std::span<const Racer> racers, int last) const;

  Bounds bounds_;
  std::vector<Choice> path_;
  std::size_t depth_ = 0;
};

}  // namespace seckill
