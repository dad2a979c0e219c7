// Chooses whom a story is about. story_frames.cpp tells it.
#include "cli/story/story.h"

#include <algorithm>
#include <set>

#include "cli/story/frames.h"

namespace seckill {
namespace {

constexpr std::size_t most_requests = 4;
constexpr std::size_t most_events_each = 4000;
constexpr int last_aimed_buyer = 17;

struct Excerpt {
  std::vector<Happening> events;
  std::map<int, int> users;  // by request
};

// One pass over the history, which keeps a bounded part of it.
Excerpt excerpt_of(const History& history, const Findings& found, bool whole) {
  std::set<int> named;
  std::set<std::int64_t> users;
  for (const auto& [finding, evidence] : found) {
    named.insert(evidence.requests.begin(), evidence.requests.end());
    users.insert(evidence.user);
  }
  Excerpt excerpt;
  std::map<int, std::set<int>> kept;  // by user: the lowest numbers seen
  std::map<std::pair<int, int>, std::size_t> counts;
  history.read(
      [&](const Actor& actor, const Event& event) {
        const bool of_request = actor.request != no_request;
        if (of_request) excerpt.users[actor.request] = actor.user;
        if (event.mark == Mark::call && ++counts[{actor.request, actor.node}] > most_events_each)
          return;
        excerpt.events.push_back({actor,
                                  {.at = event.at,
                                   .mark = event.mark,
                                   .step = event.step,
                                   .text = std::string(event.text),
                                   .result = std::string(event.result),
                                   .by_timer = actor.role == Role::timer,
                                   .key_change = event.key_change,
                                   .stock = event.stock}});
      },
      [&](const Actor& actor) {
        if (whole || actor.request == no_request || named.contains(actor.request)) return true;
        if (actor.user > last_aimed_buyer && !users.contains(actor.user)) return false;
        auto& lowest = kept[actor.user];
        lowest.insert(actor.request);
        if (lowest.size() > 64) lowest.erase(std::prev(lowest.end()));
        return lowest.contains(actor.request);
      });
  std::ranges::stable_sort(excerpt.events, {}, [](const Happening& one) { return one.frame.at; });
  return excerpt;
}

// Those that the evidence names, and with them a fault's victim and the request behind it.
Story story_about(const Excerpt& excerpt, std::int64_t user, Findings shows) {
  std::set<int> cast;
  const auto add = [&](int request) {
    if (cast.size() < most_requests) cast.insert(request);
  };
  for (const auto& [finding, evidence] : shows) {
    const auto count = std::min<std::size_t>(evidence.requests.size(), 2);
    std::ranges::for_each(std::span(evidence.requests).first(count), add);
  }
  bool struck = false;
  for (const auto& [actor, frame] : excerpt.events) {
    if (frame.mark != Mark::fault || actor.user != user) continue;
    struck = true;
    add(actor.request);
  }
  int requests = 0;
  for (const auto& [request, its_user] : excerpt.users) {
    if (its_user != user) continue;
    if (cast.size() < 2 && (struck || shows.empty())) add(request);
    requests += cast.contains(request) ? 0 : 1;
  }
  // With a request each, the race is between buyers.
  for (const auto& [request, its_user] : excerpt.users) {
    if (cast.size() < 2 && shows.empty() && !struck) add(request);
  }
  auto story = tell(excerpt.events, cast, std::move(shows));
  story.requests_left_out = requests;
  return story;
}

}  // namespace

int Story::lane_of(int request) const {
  const auto found =
      std::ranges::find(lanes, request, [](const Lane& lane) { return lane.actor.request; });
  return found == lanes.end() ? no_lane : static_cast<int>(found - lanes.begin());
}

std::vector<Story> stories_of(const History& history, const Findings& found) {
  const auto excerpt = excerpt_of(history, found, false);
  std::vector<Story> stories;
  for (auto left = found; !left.empty();) {
    const auto first = left.begin()->second;
    Findings shows;
    std::erase_if(left, [&](const auto& row) {
      return row.second.user == first.user && shows.insert(row).second;
    });
    stories.push_back(story_about(excerpt, first.user, std::move(shows)));
  }
  if (!found.empty()) return stories;
  const auto strike = std::ranges::find(excerpt.events, Mark::fault,
                                        [](const auto& one) { return one.frame.mark; });
  return {story_about(excerpt, strike == excerpt.events.end() ? 1 : std::max(1, strike->actor.user),
                      {})};
}

Story whole_story_of(const History& history, const Findings& found) {
  const auto excerpt = excerpt_of(history, found, true);
  if (excerpt.users.size() > most_requests + 1) return stories_of(history, found).front();
  std::set<int> cast;
  for (const auto& [request, user] : excerpt.users) cast.insert(request);
  return tell(excerpt.events, cast, found);
}

}  // namespace seckill
