#include <algorithm>
#include <queue>

#include "sim/explore/search.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

using Requests = std::set<int>;

// Bounds by count and not by time, so that one seed always gives one trace.
constexpr std::size_t most_bytes = std::size_t{128} << 20;
constexpr int most_tries = 300;
constexpr int small_sale = 8;

bool is_among(const Choice& choice, const Requests& requests) {
  return choice.kind == Choice::Kind::clock || choice.who.role == Role::consumer ||
         requests.contains(choice.who.index);
}

Requests requests_in(const Path& path) {
  Requests requests;
  for (const auto& choice : path) {
    if (choice.kind != Choice::Kind::clock && choice.who.role != Role::consumer)
      requests.insert(choice.who.index);
  }
  return requests;
}

class Shrinker {
 public:
  Shrinker(const Sale& sale, int max_faults, Finding finding)
      : simulation_(sale, Reduction::for_search_of(sale)),
        opening_(simulation_.opening(max_faults)),
        wanted_(only(finding)) {}

  // Follows `path` as far as it still applies to these requests, and on until the sale is at rest.
  std::optional<Path> follow(const Path& path, const Requests& requests) {
    Chooser chooser(simulation_, Chooser::Symmetry::kept);
    auto world = opening_;
    Path taken;
    FindingSet found;
    std::vector<Choice> choices;
    const auto take_first = [&](auto suits) {
      choices.clear();
      chooser.list(world, choices);
      const auto choice = std::ranges::find_if(choices, suits);
      if (choice == choices.end()) return false;
      found |= simulation_.apply(world, taken.emplace_back(*choice));
      return true;
    };
    for (const auto& next : path) {
      if (!is_among(next, requests)) continue;
      take_first([&](const Choice& choice) {
        return choice == next || (next.kind == Choice::Kind::cut &&
                                  choice.kind == Choice::Kind::cut && choice.master == next.master);
      });
    }
    while (!world.at_rest()) {
      const bool moved = take_first([&](const Choice& choice) {
        if (choice.who.role == Role::timer) return true;  // A fault may be its only move.
        if (choice.kind != Choice::Kind::step) return choice.kind == Choice::Kind::clock;
        return choice.who.role == Role::consumer || world.request(choice.who.index).self.live();
      });
      require(moved, "a sale can always be brought to rest");
    }
    return shows_finding(world, found) ? std::optional(taken) : std::nullopt;
  }

  // Leaves out ever smaller runs of requests, while the finding stays.
  Path drop_requests(Path path) {
    int tries = 0;
    for (auto run = requests_in(path).size() / 2; run > 0; run /= 2) {
      const auto all = requests_in(path);
      for (auto next = all.begin(); next != all.end() && ++tries <= most_tries;) {
        check_interrupt();
        auto kept = requests_in(path);
        for (std::size_t i = 0; i < run && next != all.end(); ++i) kept.erase(*next++);
        if (auto shorter = follow(path, kept)) path = std::move(*shorter);
      }
    }
    return path;
  }

  // Dijkstra's search over the schedules of these requests.
  std::optional<Path> cheapest(const Requests& requests, Chooser::Symmetry symmetry) {
    Chooser chooser(simulation_, symmetry);
    std::deque<Visit> visits{{opening_}};
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
    open.emplace(Cost{}, 0);
    SeenWorlds seen;
    std::vector<Choice> choices;
    while (!open.empty() && visits.size() * (opening_.bytes() + sizeof(Visit)) < most_bytes) {
      check_interrupt();
      const auto [cost, index] = open.top();
      open.pop();
      const auto& visit = visits[index];
      const auto mover = static_cast<std::uint64_t>(visit.mover.index) * roles.size() +
                         static_cast<std::uint64_t>(visit.mover.role);
      if (!seen.add(seen.hash_of(visit.world, 2 * mover + visit.found.count()))) continue;
      if (visit.world.at_rest() && shows_finding(visit.world, visit.found))
        return path_to(visits, index);
      choices.clear();
      chooser.list(visit.world, choices);
      for (const auto& choice : choices) {
        if (!is_among(choice, requests)) continue;
        const bool by_thread =
            choice.kind != Choice::Kind::cut && choice.kind != Choice::Kind::clock;
        Visit next{visit.world, visit.found, by_thread ? choice.who : visit.mover, index, choice};
        next.found |= simulation_.apply(next.world, choice) & wanted_;
        const auto& now = next.world.common;
        open.emplace(Cost{now.arrived, opening_.common.faults_left - now.faults_left,
                          cost.switches + (next.mover == visit.mover ? 0 : 1), cost.moves + 1},
                     visits.size());
        visits.push_back(std::move(next));
      }
    }
    return std::nullopt;
  }

 private:
  struct Cost {
    int requests = 0, faults = 0, switches = 0, moves = 0;
    auto operator<=>(const Cost&) const = default;
  };
  using Entry = std::pair<Cost, std::size_t>;
  struct Visit {
    World world;
    FindingSet found = {};
    ThreadId mover = {Role::harness};
    std::size_t parent = 0;
    Choice choice = {};
  };

  bool shows_finding(const World& world, FindingSet found) {
    return ((found | simulation_.judge(world)) & wanted_).any();
  }

  static Path path_to(const std::deque<Visit>& visits, std::size_t index) {
    Path path;
    for (; index != 0; index = visits[index].parent) path.push_back(visits[index].choice);
    std::ranges::reverse(path);
    return path;
  }

  Simulation simulation_;
  World opening_;
  FindingSet wanted_;
};

}  // namespace

Path shrink(const Sale& sale, int max_faults, Finding finding, const Path& path) {
  Shrinker shrinker(sale, max_faults, finding);
  if (sale.requests() <= small_sale) {
    Requests all;
    for (int request = 0; request < sale.requests(); ++request) all.insert(request);
    if (auto best = shrinker.cheapest(all, Chooser::Symmetry::reduced)) return *best;
  }
  const auto whole = shrinker.follow(path, requests_in(path));
  require(whole.has_value(), "a path leads to its finding again");
  const auto shorter = shrinker.drop_requests(whole.value_or(path));
  return shrinker.cheapest(requests_in(shorter), Chooser::Symmetry::kept).value_or(shorter);
}

}  // namespace seckill
