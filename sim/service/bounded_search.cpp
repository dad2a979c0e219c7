#include "sim/service/bounded_search.h"

namespace seckill {

std::optional<int> BoundedSearch::expected() const {
  return depth_ < path_.size() ? std::optional(path_[depth_].moves[path_[depth_].taken].request)
                               : std::nullopt;
}

std::optional<ServiceMove> BoundedSearch::choose(std::span<const Racer> racers, int last) {
  if (depth_ == path_.size()) path_.push_back(choice_among(racers, last));
  const auto& move = path_[depth_].moves[path_[depth_].taken];
  const auto& racer = racers[static_cast<std::size_t>(move.request)];
  if (!racer.can_move() || racer.at != move.at) return std::nullopt;
  ++depth_;
  return move;
}

BoundedSearch::Choice BoundedSearch::choice_among(std::span<const Racer> racers, int last) const {
  Choice choice{.moves = {},
                .preemptions_before = path_.empty() ? 0 : path_.back().preemptions(),
                .struck_before = !path_.empty() && path_.back().has_struck()};
  // Every request is sent, and runs up to its first call, before any call is let go.
  const auto unsent = std::ranges::find(racers, Racer::State::unsent, &Racer::state);
  if (unsent != racers.end()) {
    choice.moves = {{static_cast<int>(unsent - racers.begin()), unsent->at}};
    return choice;
  }
  const bool is_first_call = depth_ == racers.size();
  choice.moves = {move_without_preemption(racers, is_first_call ? no_request : last)};
  const int usual = choice.moves.front().request;
  // A request that has just been stalled could not go on, so a switch from it is free.
  const auto& before = path_.back().moves[path_.back().taken];
  const bool was_held_up = before.fault && !strikes_call(*before.fault);
  choice.others_preempt = !is_first_call && usual == last && !was_held_up;
  const bool awaits_fault = bounds_.fault && !choice.struck_before;
  const int left = bounds_.preemptions - choice.preemptions_before - (awaits_fault ? 1 : 0);
  const bool may_switch =
      is_first_call ? !bounds_.is_symmetric : !choice.others_preempt || left > 0;
  for (int request = 0; request < std::ssize(racers); ++request) {
    const auto& racer = racers[static_cast<std::size_t>(request)];
    if (!racer.can_move() || (request != usual && !may_switch)) continue;
    if (request != usual) choice.moves.push_back({request, racer.at});
    const bool is_free = request == usual || !choice.others_preempt;
    if (awaits_fault && is_free && racer.is_open_to(*bounds_.fault) &&
        bounds_.places.contains(racer.place))
      choice.moves.push_back(strike_of(*bounds_.fault, racers, request));
  }
  if (choice.preemptions_before == 0) leave_to_other_shards(choice);
  return choice;
}

// A schedule belongs to the shard of its first preemption, and those are dealt out by their depth.
void BoundedSearch::leave_to_other_shards(Choice& choice) const {
  for (auto move = choice.moves.size(); move-- > 1;) {
    const auto shard = static_cast<int>(depth_ + move) % bounds_.shards;
    if (choice.costs(move) && shard != bounds_.shard)
      choice.moves.erase(choice.moves.begin() + static_cast<std::ptrdiff_t>(move));
  }
}

bool BoundedSearch::was_its_own() const {
  if (bounds_.fault) return !path_.empty() && path_.back().has_struck();
  return bounds_.shard == 0 || (!path_.empty() && path_.back().preemptions() > 0);
}

bool BoundedSearch::advance() {
  depth_ = 0;
  while (!path_.empty() && ++path_.back().taken == path_.back().moves.size()) path_.pop_back();
  return !path_.empty();
}

}  // namespace seckill
