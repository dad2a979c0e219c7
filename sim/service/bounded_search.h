#pragma once

#include "sim/service/scheduler.h"

namespace seckill {

// Goes depth first through every schedule with at most `bound` preemptions. A preemption is a
// switch away from a request that could go on. It keeps only the path of the present schedule, so
// each schedule starts from the beginning and repeats a part of the one before.
class BoundedSearch final : public Scheduler {
 public:
  // If the requests are symmetric, only the first of them may make the first call.
  BoundedSearch(int bound, bool is_symmetric) : bound_(bound), is_symmetric_(is_symmetric) {}

  std::optional<int> expected() const override;
  std::optional<ServiceMove> choose(std::span<const Racer> racers, int last) override;

  // Whether the schedule that has just run reached the choice that was new in it.
  bool was_followed() const { return depth_ == path_.size(); }
  // Prepares to run the same schedule again.
  void repeat() { depth_ = 0; }
  // Prepares the next schedule. Returns false if there is none.
  bool advance();

 private:
  struct Choice {
    std::vector<ServiceMove> moves;  // the one without a preemption first
    bool others_preempt = false;
    int preemptions_before = 0;
    std::size_t taken = 0;

    int preemptions() const { return preemptions_before + (others_preempt && taken > 0 ? 1 : 0); }
  };

  Choice choice_among(std::span<const Racer> racers, int last) const;

  int bound_;
  bool is_symmetric_;
  std::vector<Choice> path_;
  std::size_t depth_ = 0;
};

}  // namespace seckill
