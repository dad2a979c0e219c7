// Depth first through every state, each visited once.
#include "sim/explore/search.h"
#include "store/interrupt.h"

namespace seckill {

Search search_exhaustively(const Sale& sale, const Bounds& bounds) {
  const auto deadline = steady_now() + bounds.time_limit;
  Simulation simulation(sale);
  Chooser chooser(simulation, Chooser::Symmetry::reduced);
  SeenWorlds seen;
  Search search;

  struct Level {
    World world;
    std::vector<Choice> choices = {};
    std::size_t taken = 0;
  };
  std::vector<Level> levels{{simulation.opening(bounds.max_faults)}};  // kept for reuse
  seen.add(levels[0].world);
  chooser.list(levels[0].world, levels[0].choices);
  const auto world_bytes = levels[0].world.bytes() + levels[0].choices.size() * sizeof(Choice);
  const auto moves_per_look = static_cast<std::int64_t>(1 + 500'000 / world_bytes);

  std::int64_t moves = 0;
  for (std::size_t depth = 1; depth > 0 && search.cut_short.empty();) {
    if (levels.size() == depth) levels.emplace_back();
    auto& from = levels[depth - 1];
    auto& to = levels[depth];
    if (from.taken == from.choices.size()) {
      --depth;
      continue;
    }
    to.world = from.world;
    auto found = simulation.apply(to.world, from.choices[from.taken++]);
    to.choices.clear();
    to.taken = 0;
    if (seen.add(to.world)) {
      found |= simulation.judge(to.world);
      chooser.list(to.world, to.choices);
    }
    search.note(found, [&] {
      Path path;
      for (const auto& level : std::span(levels).first(depth))
        path.push_back(level.choices[level.taken - 1]);
      return path;
    });
    // A schedule ends where nothing is left to do, or where it joins one that has been seen.
    if (to.choices.empty()) {
      ++search.schedules;
    } else {
      ++depth;
    }

    if (++moves % moves_per_look != 0) continue;
    check_interrupt();
    if (steady_now() > deadline) search.cut_short = "--time-limit";
    if (seen.bytes() + simulation.bytes() + levels.size() * world_bytes > most_search_bytes) {
      search.cut_short = "its limit of about 1 GB of memory";
    }
  }
  search.states = static_cast<std::int64_t>(seen.size());
  search.never_fired = chooser.never_offered();
  return search;
}

}  // namespace seckill
