#include "sim/service/discover/sample_race.h"

#include "sim/service/stores/key_names.h"
#include "store/base/text.h"

namespace seckill::racing {
namespace {

constexpr std::size_t most_steps_to_catch_up = 60;

// Sends recorded requests again. Their replies hand out new cookies, tokens and ids, which then
// take the place of the old ones in later requests.
class Resender {
 public:
  explicit Resender(ServiceRun& run) : run_(run) {}

  RequestSpec renewed(RequestSpec request) const {
    for (const auto& [old, fresh] : renewals_) {
      for (auto* text : {&request.path, &request.body})
        *text = replace_all(replace_all(*text, old, fresh), url_encoded(old), url_encoded(fresh));
      for (auto& [name, value] : request.headers) value = replace_all(value, old, fresh);
    }
    return request;
  }

  Exchange send(const Exchange& recorded) {
    Exchange again{renewed(recorded.request), ""};
    again.note_run(
        run_.stage.run_alone({&again.request, 1, run_.running.roster().find(again.request.to, 1)}));
    const auto fresh = values_given_in(again.response);
    for (const auto& [place, old] : values_given_in(recorded.response)) {
      if (fresh.contains(place) && fresh.at(place) != old) renewals_[old] = fresh.at(place);
    }
    return again;
  }

 private:
  ServiceRun& run_;
  std::map<std::string, std::string> renewals_;
};

// A redirect's target tells more than its status.
std::string kind_of_reply(const Exchange& exchange) {
  const auto target = header_in(exchange.response.headers, "Location").value_or("");
  return fmt::format("{} {}", exchange.response.status,
                     pattern_of(target.substr(0, target.find('?'))));
}

// The requests between the two that the later may depend on.
std::vector<const Exchange*> steps_towards(const std::vector<Exchange>& exchanges,
                                           const RoutePair::Sample& sample) {
  const auto &earlier = exchanges[sample.earlier], &later = exchanges[sample.later];
  std::vector<const Exchange*> steps;
  std::string needed;
  for (auto place = sample.later; place > sample.earlier; --place) {
    const auto& step = exchanges[place];
    const auto is_needed = [&](const auto& given) {
      return needed.find(given.second) != std::string::npos ||
             needed.find(url_encoded(given.second)) != std::string::npos;
    };
    const bool may_matter =
        !step.writes.empty() || std::ranges::any_of(values_given_in(step.response), is_needed);
    if (place < sample.later) {
      if (!may_matter || step.route() == earlier.route() ||
          (step.user == earlier.user && later.user != earlier.user))
        continue;
      steps.push_back(&step);
    }
    needed += step.request.path + step.request.body;
    for (const auto& [name, value] : step.request.headers) needed += value;
  }
  std::ranges::reverse(steps);
  steps.resize(std::min(steps.size(), most_steps_to_catch_up));
  return steps;
}

}  // namespace

SampleRace race_of(ServiceRun& run, const std::vector<Exchange>& exchanges,
                   const RoutePair::Sample& sample) {
  const auto &earlier = exchanges[sample.earlier], &later = exchanges[sample.later];
  Race race{.name = "", .requests = {earlier.request, later.request}, .start = earlier.state};
  if (sample.earlier == sample.later) return {race};
  // Of two requests to one route, the later may have been refused only because of the earlier.
  const bool is_one_route = earlier.route() == later.route();
  const auto rank_of = [&](const Exchange& again) {
    const auto kind = kind_of_reply(again);
    const bool is_known =
        kind == kind_of_reply(later) || (is_one_route && kind == kind_of_reply(earlier));
    const bool has_got_further =
        again.response.status / 100 == 2 || again.writes.size() > later.writes.size();
    return std::pair(is_known || has_got_further, again.writes.size());
  };
  run.state.go_back_to(earlier.state);
  auto best = Resender(run).send(later);
  const auto wanted = std::max(later.writes.size(), is_one_route ? earlier.writes.size() : 0);
  const auto steps = steps_towards(exchanges, sample);
  if (rank_of(best) < std::pair(true, wanted) && !steps.empty()) {
    run.state.go_back_to(earlier.state);
    Resender resender(run);
    for (const auto* step : steps) resender.send(*step);
    const auto start = fmt::format("caught up {} {}", sample.earlier, sample.later);
    run.state.save(start);
    // Those steps may have taken away what the earlier request needs.
    const auto earlier_still_works = [&] {
      run.state.go_back_to(start);
      return earlier.response.status >= 400 || Resender(run).send(earlier).response.status < 400;
    };
    if (auto caught_up = resender.send(later);
        rank_of(caught_up) > rank_of(best) && earlier_still_works()) {
      race.start = start;
      best = std::move(caught_up);
    }
  }
  race.requests.back() = best.request;
  race.requests.back().user = earlier.user == later.user ? 1 : 2;
  return {race, rank_of(best).first ? "" : "HTTP " + std::string(trim(kind_of_reply(best)))};
}

}  // namespace seckill::racing
