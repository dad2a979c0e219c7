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
  Choice choice{.moves = {}, .preemptions_before = path_.empty() ? 0 : path_.back().preemptions()};
  // Every request is sent, and runs up to its first call, before any call is let go.
  const auto unsent = std::ranges::find(racers, Racer::State::unsent, &Racer::state);
  if (unsent != racers.end()) {
    choice.moves = {{static_cast<int>(unsent - racers.begin()), unsent->at}};
    return choice;
  }
  const bool is_first_call = depth_ == racers.size();
  choice.moves = {move_without_preemption(racers, is_first_call ? no_request : last)};
  choice.others_preempt = !is_first_call && choice.moves.front().request == last;
  if ((is_first_call && is_symmetric_) ||
      (choice.others_preempt && choice.preemptions_before == bound_))
    return choice;
  for (int request = 0; request < std::ssize(racers); ++request) {
    const auto& racer = racers[static_cast<std::size_t>(request)];
    if (racer.can_move() && request != choice.moves.front().request)
      choice.moves.push_back({request, racer.at});
  }
  return choice;
}

bool BoundedSearch::advance() {
  depth_ = 0;
  while (!path_.empty() && ++path_.back().taken == path_.back().moves.size()) path_.pop_back();
  return !path_.empty();
}

}  // namespace seckill
