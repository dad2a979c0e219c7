#include "sim/service/search/event_map.h"

#include <xxhash.h>

namespace seckill::racing {
namespace {

// A move may touch something new each time, such as a key that its process numbers. What follows it
// would then never be known. So after this many such surprises it conflicts with everything.
constexpr int most_surprises = 8;

// All of an option that a search looks at.
std::string text_of(const Option& option) {
  return fmt::format("{}|{}|{}|{}|{}", option.move.actor, option.move.request, option.move.shape,
                     option.place, option.relies_on_read);
}

std::string offer_in(const Option& option) { return option.move.actor + "|" + option.move.shape; }

const Option* option_of(std::span<const Option> options, const std::string& actor) {
  const auto found =
      std::ranges::find(options, actor, [](const Option& one) { return one.move.actor; });
  return found == options.end() ? nullptr : &*found;
}

// The actors whose options a turn has changed, or might have.
std::set<std::string> actors_in(std::span<const Option> before, const Turn& turn) {
  auto actors = turn.woken;
  actors.insert(turn.move.actor);
  for (const auto options : {before, std::span<const Option>(turn.options_after)}) {
    for (const auto& option : options) {
      const auto* first = option_of(before, option.move.actor);
      const auto* then = option_of(turn.options_after, option.move.actor);
      if (!first || !then || first->call != then->call || first->kind != then->kind)
        actors.insert(option.move.actor);
    }
  }
  return actors;
}

}  // namespace

std::uint64_t mixed(std::uint64_t hash, std::uint64_t number) {
  return XXH3_64bits_withSeed(&number, sizeof number, hash);
}

std::uint64_t hash_of(const Move& move) {
  const auto hash = [](const std::string& text) { return XXH3_64bits(text.data(), text.size()); };
  return mixed(mixed(hash(move.actor), hash(move.shape)),
               move.strike ? hash(move.strike->fault.text()) : 0);
}

std::uint32_t EventMap::number_of(const Footprint& footprint) {
  Touch touch{footprint.is_everything()};
  for (const auto& [name, use] : footprint.uses())
    touch.uses.emplace_back(names_.try_emplace(name, names_.size()).first->second, use);
  const auto [row, is_new] = touch_numbers_.try_emplace(std::move(touch), touches_.size());
  if (is_new) touches_.push_back(row->first);
  return row->second;
}

std::uint32_t EventMap::number_of(Change change) {
  auto text = fmt::format("{} {}", change.has_missed, fmt::join(change.actors, " "));
  for (auto& option : change.options) {
    option.call = nullptr;
    text += "\n" + text_of(option);
  }
  const auto [row, is_new] = change_numbers_.try_emplace(text, changes_.size());
  if (is_new) changes_.push_back(std::move(change));
  return row->second;
}

std::uint64_t EventMap::id_of(const State& state, const Move& move, std::uint32_t touch) const {
  auto past = touches_[touch].is_everything ? state.all_ : state.touched_everything_;
  for (const auto& [name, use] : touches_[touch].uses) {
    for (std::size_t other = 0; other < 3 && name < state.sums_.size(); ++other) {
      if (conflict(use, static_cast<Footprint::Use>(other))) past += state.sums_[name].at(other);
    }
  }
  return mixed(mixed(hash_of(move), touch), past);
}

EventMap::State EventMap::apply(State state, std::uint64_t id, std::uint32_t touch,
                                const Change& change) const {
  state.all_ += id;
  if (touches_[touch].is_everything) state.touched_everything_ += id;
  for (const auto& [name, use] : touches_[touch].uses) {
    if (name >= state.sums_.size()) state.sums_.resize(name + 1);
    state.sums_[name].at(static_cast<std::size_t>(use)) += id;
  }
  std::erase_if(state.options_, [&](const Option& option) {
    return std::ranges::count(change.actors, option.move.actor) > 0;
  });
  state.options_.insert(state.options_.end(), change.options.begin(), change.options.end());
  std::ranges::sort(state.options_, {},
                    [](const Option& one) -> const auto& { return one.move.actor; });
  return state;
}

void EventMap::add(const ScheduleLog& log) {
  State state;
  state.options_ = first_options_.emplace(log.first_options);
  std::span<const Option> before = log.first_options;
  for (const auto& turn : log.turns) {
    auto& surprises = surprises_by_move_[hash_of(turn.move)];
    const bool is_steady = surprises < most_surprises;
    auto footprint = reduces_ && is_steady ? turn.touched : Footprint::everything();
    Change change{{}, {}, turn.has_missed};
    for (const auto& actor : actors_in(before, turn)) {
      footprint.add("actor " + actor, Footprint::Use::write);
      actors_.insert(names_.try_emplace("actor " + actor, names_.size()).first->second);
      change.actors.push_back(actor);
      if (const auto* option = option_of(turn.options_after, actor))
        change.options.push_back(*option);
    }
    const auto touch = number_of(footprint);
    before = turn.options_after;
    // Which actors a move might have woken depends on more than its past. It is the same event.
    const auto known = find(state, turn.move);
    const bool is_same = known && is_same_but_for_actors(known->touch, touch);
    if (is_same) {
      auto next = apply(state, known->id, known->touch, changes_[known->change]);
      if (std::ranges::equal(next.options(), turn.options_after, {}, offer_in, offer_in)) {
        state = std::move(next);
        continue;
      }
    }
    auto& touches = touches_by_move_[hash_of(turn.move)];
    const bool is_new = std::erase(touches, touch) == 0;
    if (known && !is_same && is_new) ++surprises;
    if (!is_steady) std::erase_if(touches, [&](auto one) { return !touches_[one].is_everything; });
    touches.insert(touches.begin(), touch);
    const auto id = id_of(state, turn.move, touch);
    const auto number = events_[id] = number_of(std::move(change));
    state = apply(std::move(state), id, touch, changes_[number]);
  }
}

std::optional<EventMap::State> EventMap::start() const {
  if (!first_options_) return std::nullopt;
  State state;
  state.options_ = *first_options_;
  return state;
}

std::optional<EventMap::Known> EventMap::find(const State& state, const Move& move) const {
  const auto touches = touches_by_move_.find(hash_of(move));
  if (touches == touches_by_move_.end()) return std::nullopt;
  for (const auto touch : touches->second) {
    const auto id = id_of(state, move, touch);
    if (const auto event = events_.find(id); event != events_.end())
      return Known{id, touch, event->second};
  }
  return std::nullopt;
}

bool EventMap::is_same_but_for_actors(std::uint32_t touch, std::uint32_t other) const {
  const auto without_actors = [&](Touch all) {
    std::erase_if(all.uses, [&](const auto& use) { return actors_.contains(use.first); });
    return all;
  };
  return touch == other || without_actors(touches_[touch]) == without_actors(touches_[other]);
}

std::optional<EventMap::State> EventMap::after(const State& state, const Move& move,
                                               bool* has_missed) const {
  const auto known = find(state, move);
  if (!known) return std::nullopt;
  if (has_missed) *has_missed = changes_[known->change].has_missed;
  return apply(state, known->id, known->touch, changes_[known->change]);
}

}  // namespace seckill::racing
