// The lock and flow code, as the search sees it. A fiber cannot be copied, but what a thread does
// next depends only on the answers that it has had from the seam. So each thread's behaviour is a
// tree: a point is a call on the seam, and a branch is an answer. The tree grows on demand, by
// running the real code on a fiber, and a thread's whole state is the number of its point.
#pragma once

#include "sim/explore/stores.h"

namespace seckill {

class Programs {
 public:
  // start_timer returns twice, as fork does: with 0 in the request, and with this in its timer.
  static constexpr Number in_timer = 1;
  // Numbers below this are no points, and free for a caller's use.
  static constexpr Number first_point = 2;

  Programs(const Sale& sale, const Stores& stores);
  Programs(const Programs&) = delete;
  ~Programs();

  // The first step of a request, or of a node's consumer, in this life of its node.
  Number request(int request, int life);
  Number consumer(int node, int life);

  const Action& at(Number point) const { return *points_[point].action; }
  Number next(Number point, Number answer = 0) {
    for (auto child = points_[point].first_child; child != 0; child = points_[child].sibling) {
      if (points_[child].answer == answer) return child;
    }
    return grow(point, answer);
  }

  std::size_t bytes() const { return points_.size() * (sizeof(Action) + 300); }

 private:
  class Runner;
  struct Point {
    std::unique_ptr<Action> action;
    Number parent = 0, answer = 0, first_child = 0, sibling = 0;
    int thread = 0;  // a request's number, or after those a node's consumer
    int life = 0;
  };

  Number root(int thread, int life);
  Number grow(Number parent, Number answer);
  Number run_to(Point point);
  Runner* runner_parked_at(Number point) const;
  Runner& next_runner();
  std::vector<Number> answers_up_to(const Point& point) const;

  const Sale& sale_;
  const Stores& stores_;
  std::vector<Point> points_;
  std::vector<std::vector<Number>> roots_;  // by thread and life
  std::vector<std::unique_ptr<Runner>> pool_;
  std::size_t turn_ = 0;
};

}  // namespace seckill
