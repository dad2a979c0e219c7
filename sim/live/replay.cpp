#include <algorithm>

#include "sim/live/live.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;
using State = Seat::State;

constexpr auto longest_wait = 60s;

class LiveFollower final : public Follower {
 public:
  explicit LiveFollower(Cluster& cluster) : cluster_(cluster), sale_(cluster.sale()) {}

  std::string position(const Move& move) override {
    if (move.role == Role::timer) {
      return std::string(sent_.contains(move.index) ? name_of(Step::renew) : "no timer");
    }
    if (dead_.contains(move.index) && move.role == Role::request) {
      return std::string(name_of(Outcome::unknown));
    }
    const auto& seat = seat_of(move);
    if (seat.state == State::blocked) return "blocked";
    return std::string(seat.state == State::held ? name_of(seat.step) : name_of(seat.outcome));
  }

  void make(const Move& move) override {
    switch (move.kind) {
      case Move::Kind::clock:
        // A key lives through its last millisecond, and Redis rounds down when it sets one.
        return cluster_.let_pass(move.passes + 2ms);
      case Move::Kind::cut:
        return cluster_.cut_replica(move.master);
      case Move::Kind::fault:
        return strike(move);
      case Move::Kind::step:
        break;
    }
    if (move.role == Role::timer) {
      cluster_.resume({.role = Role::timer, .node = sale_.node_of(move.index)});
      return cluster_.tick(move.index);
    }
    auto& seat = seat_of(move);
    cluster_.resume(seat.journal.actor());
    cluster_.advance(seat, StepSet::all());
  }

  bool at_rest() override {
    return std::ranges::all_of(sent_,
                               [](const auto& row) { return row.second->state == State::idle; });
  }

 private:
  // Sends a request at its first move, on a thread of its own.
  Seat& seat_of(const Move& move) {
    if (move.role == Role::consumer) return cluster_.consumer(move.index);
    auto& seat = sent_[move.index];
    if (!seat) {
      cluster_.resume({.role = Role::harness, .node = sale_.node_of(move.index)});
      seat = cluster_.send(move.index, StepSet::all(), sale_.own_thread_of(move.index));
      cluster_.settle(*seat);
    }
    return *seat;
  }

  void strike(const Move& move) {
    auto& seat = seat_of(move);
    const int node = seat.journal.actor().node;
    if (move.fault == FaultKind::crash) {
      for (const auto& [request, its] : sent_) {
        if (sale_.node_of(request) == node) dead_.insert(request);
      }
    }
    cluster_.resume(seat.journal.actor());
    cluster_.strike(move.fault, seat, move.master);
  }

  Cluster& cluster_;
  const Sale& sale_;
  std::map<int, Seat*> sent_;
  std::set<int> dead_;
};

}  // namespace

Record replay_live(const Sale& sale, const Schedule& schedule, const RedisChoice& redis) {
  Duration total{};
  for (const auto& move : schedule) total += move.passes;
  if (total > longest_wait) {
    throw UsageError(
        "this schedule waits {:.0f} s, and a live replay waits at most {:.0f} s; "
        "explore with a shorter --lease",
        in_seconds(total), in_seconds(longest_wait));
  }
  Cluster cluster(sale, redis, Cluster::Pace::scheduled);
  LiveFollower follower(cluster);
  Terms terms;
  const auto diverged = follow(schedule, follower);
  if (diverged) terms.doubts.push_back(*diverged);
  auto record = cluster.abandon(terms);
  record.whole = !diverged;
  return record;
}

}  // namespace seckill
