#include "sim/service/discover/route_pairs.h"

namespace seckill::racing {
namespace {

enum class Senders : std::uint8_t { two_users, one_request, one_user };

// What tells one sample of a pair of routes from another.
using Variety = std::tuple<Senders, bool, std::set<std::string>, std::set<std::string>>;

bool conflict(const Exchange& one, const Exchange& other) {
  return (!one.writes.empty() && one.changed.conflicts_with(other.touched)) ||
         (!other.writes.empty() && other.changed.conflicts_with(one.touched));
}

// What each request touches, apart from the calls that most routes make, such as those for a
// session.
std::vector<Footprint> own_footprints_in(const std::vector<Exchange>& exchanges,
                                         const std::vector<std::string>& routes) {
  constexpr std::size_t fewest_routes_of_a_routine = 4;
  std::map<std::string, std::set<std::string>> senders;  // by form
  for (std::size_t i = 0; i < exchanges.size(); ++i) {
    for (const auto& [form, touched] : exchanges[i].calls) senders[form].insert(routes[i]);
  }
  const auto routine =
      std::max(fewest_routes_of_a_routine, std::set(routes.begin(), routes.end()).size() / 2 + 1);
  std::vector<Footprint> footprints;
  for (const auto& exchange : exchanges) {
    auto& own = footprints.emplace_back();
    for (const auto& [form, touched] : exchange.calls) {
      if (senders.at(form).size() < routine) own.add(touched);
    }
  }
  return footprints;
}

}  // namespace

std::vector<RoutePair> route_pairs_in(const std::vector<Exchange>& exchanges) {
  constexpr std::size_t most_samples_of_two = 6, farthest_apart = 200;
  std::vector<std::string> routes;
  std::set<std::string> writing_routes;
  for (const auto& exchange : exchanges) {
    routes.push_back(exchange.route());
    if (!exchange.writes.empty()) writing_routes.insert(routes.back());
  }
  // Of each variety we take the two that are closest, since the later is then most likely to work
  // in the earlier's state.
  std::map<std::pair<std::string, std::string>, std::map<Variety, RoutePair::Sample>> found;
  for (std::size_t apart = 0; apart < std::min(exchanges.size(), farthest_apart); ++apart) {
    for (std::size_t first = 0, second = apart; second < exchanges.size(); ++first, ++second) {
      const auto &one = exchanges[first], &other = exchanges[second];
      if (!conflict(one, other)) continue;
      auto senders = one.user == other.user ? Senders::one_user : Senders::two_users;
      if (apart == 0) senders = Senders::one_request;
      found[std::minmax(routes[first], routes[second])].try_emplace(
          {senders, !one.shares_id_with(other), one.writes, other.writes},
          RoutePair::Sample{first, second});
    }
  }
  const auto writes_of = [&](const RoutePair::Sample& sample) {
    return std::max(exchanges[sample.earlier].writes.size(), exchanges[sample.later].writes.size());
  };
  std::vector<RoutePair> pairs;
  for (const auto& [names, varieties] : found) {
    auto& pair = pairs.emplace_back();
    for (const auto& [variety, sample] : varieties) pair.samples.push_back(sample);
    std::ranges::stable_sort(pair.samples, std::greater(), writes_of);
    // One route may serve many kinds of request, as with GraphQL, and each meets itself.
    std::size_t of_two = 0;
    pair.samples_left_out = std::erase_if(pair.samples, [&](const RoutePair::Sample& sample) {
      return sample.earlier != sample.later && ++of_two > most_samples_of_two;
    });
    pair.only_one_writes =
        !writing_routes.contains(names.first) || !writing_routes.contains(names.second);
  }
  const auto own = own_footprints_in(exchanges, routes);
  const auto shares_id = [&](const RoutePair::Sample& sample) {
    return exchanges[sample.earlier].shares_id_with(exchanges[sample.later]);
  };
  const auto meets_in_own_work = [&](const RoutePair::Sample& sample) {
    return own[sample.earlier].conflicts_with(own[sample.later]);
  };
  std::ranges::stable_sort(pairs, std::greater(), [&](const RoutePair& pair) {
    const auto& sample = pair.samples.front();
    const auto &one = routes[sample.earlier], &other = routes[sample.later];
    const int gets =
        static_cast<int>(one.starts_with("GET ")) + static_cast<int>(other.starts_with("GET "));
    return std::tuple(std::ranges::any_of(pair.samples, meets_in_own_work), !pair.only_one_writes,
                      gets == 0, one == other, std::ranges::any_of(pair.samples, shares_id),
                      writes_of(sample));
  });
  return pairs;
}

}  // namespace seckill::racing
