#include "sim/service/engine/restlessness.h"

namespace seckill::racing {

Restlessness::Ending Restlessness::ending_of(const Scene& scene, const Options& options,
                                             Duration now) {
  if (scene.log.is_too_long() || is_livelocked(scene, now)) return Ending::endless;
  if (!only_repeats(scene, options, now)) return Ending::none;
  const auto is_idle = [&](const Option& option) {
    return scene.habits.background.contains(option.call->form);
  };
  if (std::ranges::all_of(options.fresh, is_idle)) return Ending::idle;
  return scene.debts.all_owed().empty() ? Ending::endless : Ending::cut_short;
}

// Consumers that redo their work for ever may keep waking each other.
bool Restlessness::is_livelocked(const Scene& scene, Duration now) {
  if (std::ranges::none_of(scene.cast.actors, &Actor::redoes_work)) return false;
  const auto time = now - scene.log.waited;
  redoing_since_ = std::min(redoing_since_, time);
  return time - redoing_since_ > 3 * scene.plan.patience && !scene.debts.all_owed().empty();
}

// Whether nothing has changed for as long as owed work may take, and each move would only repeat a
// call that has been made in that time.
bool Restlessness::only_repeats(const Scene& scene, const Options& options, Duration now) {
  for (const auto& entry : std::span(scene.log.entries).subspan(entries_read_)) {
    const auto* ran = entry.ran();
    if (ran && ran->is_renewal) continue;
    if (!ran || !ran->call->effect.changed.empty()) forms_.clear();
    if (!ran || forms_.insert(ran->call->form).second) last_news_ = now;
  }
  entries_read_ = scene.log.entries.size();
  const auto looks_again = [&](const Option& option) {
    return option.call && forms_.contains(option.call->form);
  };
  const auto& requests = scene.cast.requests;
  return !options.fresh.empty() && std::ranges::all_of(options.fresh, looks_again) &&
         std::ranges::count(requests, Progress::State::unanswered, &Progress::state) == 0 &&
         scene.cast.transactions.empty() && now - last_news_ > longest_debt;
}

}  // namespace seckill::racing
