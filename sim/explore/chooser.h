#pragma once

#include "sim/explore/simulation.h"

namespace seckill {

// Says what may happen next in a world. Every strategy chooses among these.
class Chooser {
 public:
  enum class Symmetry : std::uint8_t {
    // Requests of one buyer on one node are alike until they start, so they start in order; and a
    // fault that hits a whole node, or Redis, is offered for one of its possible victims.
    reduced,
    kept,
  };

  Chooser(Simulation& simulation, Symmetry symmetry);

  // Appends the choices to `out`.
  void list(const World& world, std::vector<Choice>& out);
  // Appends the choices of one thread that is ready: its step, and the faults that may strike it.
  void list_for(const World& world, ThreadId who, std::vector<Choice>& out, std::size_t first = 0);
  // The faults of the sale that no world so far has had a place for.
  std::vector<Fault> never_offered() const;

 private:
  struct Aim {
    Fault fault;
    StepSet steps;
    bool offered = false;
  };

  bool may_arrive(const World& world, int request) const;
  bool have_same_effect(const World& world, const Choice& one, const Choice& other,
                        bool is_paid_for) const;
  void list_faults(const World& world, ThreadId who, bool is_paid_for, std::vector<Choice>& out,
                   std::size_t first);

  Simulation& simulation_;
  const Sale& sale_;
  Symmetry symmetry_;
  bool has_failover_;
  std::vector<Aim> aims_;
};

}  // namespace seckill
