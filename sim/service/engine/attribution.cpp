#include "sim/service/engine/attribution.h"

namespace seckill::racing {
namespace {

// How much each piece of evidence counts for an actor's claim to a call.
constexpr int its_transaction = 16, its_usual_next_call = 8, its_very_words = 4, it_has_moved = 2,
              it_seems_done = -3, a_timers_connection = -1;
constexpr int most_fetches_of_one_item = 8;

}  // namespace

bool Attribution::is_sent_by_requests(const std::string& form) const {
  return std::ranges::any_of(plan_.requests, [&](const SchedulePlan::Request& request) {
    return habits_.of(request.kind).uses.contains(form);
  });
}

// Some consumers look into their queue after each wait, even if that has only timed out.
bool Attribution::only_looks_for_work(const Actor& timer, const Call& call) const {
  return timer.has_waited_in_vain && std::ranges::any_of(habits_.requests, [&](const auto& row) {
           return row.second.successors.contains({timer.last_form, call.form});
         });
}

int Attribution::renewed_by(const Call& call, bool is_unprompted) const {
  const bool may_renew =
      habits_.renewals.contains(call.form) || (!plan_.learns && !is_sent_by_requests(call.form));
  for (const auto& actor : cast_.actors) {
    if (actor.request == no_request || actor.node != call.node) continue;
    // While we hold the request, another thread must have sent it, whatever its form.
    if (!may_renew && (plan_.learns || !is_unprompted || actor.calls.empty())) continue;
    for (const auto& name : cast_.of(actor.request).claims) {
      if (call.footprint.uses().contains(name)) return actor.request;
    }
  }
  return no_request;
}

std::optional<int> Attribution::timers_claim_of(const Actor& timer, const Call& call,
                                                bool is_mover) const {
  const auto open = cast_.transactions.find(call.connection);
  if (open != cast_.transactions.end() && open->second == &timer) return its_transaction;
  if (!is_mover || call.waits_for_work) return std::nullopt;
  if (timer.role == Actor::Role::watchdog)
    return renewed_by(call) == timer.request ? std::optional(it_has_moved) : std::nullopt;
  // A poller that does not sleep goes straight on to its next tick.
  if (timer.timer && habits_.timers.at(*timer.timer).opener == call.form) return std::nullopt;
  if (plan_.requests.empty())
    return timer.name == call.form ? std::nullopt : std::optional(it_has_moved);
  if (only_looks_for_work(timer, call)) return its_transaction;
  if (habits_.background.contains(call.form)) return it_has_moved;
  // Any other call may be that of a request which the timer has kept waiting.
  return timer.is_at_work || timer.last_answer.ends_with(" rows") ? it_has_moved + its_very_words
                                                                  : -1;
}

// Whether a call that a timer sends is more likely that timer's than this actor's.
bool Attribution::is_timers(const Actor& actor, const Call& call, bool is_mover,
                            bool is_usual) const {
  if (!habits_.background.contains(call.form)) return false;
  const bool is_request_itself =
      cast_.is_unanswered(actor.request) && actor.role == Actor::Role::request;
  const auto any_timer = [&](const auto& test) {
    return std::ranges::any_of(habits_.timers, test);
  };
  // A move that has no other call after it has caused this one, unless that move was the timer's.
  if (is_mover)
    return !is_usual && any_timer([&](const Timer& timer) {
      const bool goes_on_with_tick = timer.opener == actor.last_form &&
                                     timer.forms.contains(call.form) && actor.was_unprompted;
      return goes_on_with_tick || (timer.opener == call.form && !is_request_itself);
    });
  // Where we cannot tell, it is the request's, so that we hold it.
  if (habits_.lookalikes.contains(call.form)) return false;
  return !is_usual || any_timer([&](const Timer& timer) {
    return timer.opener == call.form && timer.connections.contains(call.connection);
  });
}

// Nothing if the call cannot be this actor's next.
std::optional<int> Attribution::claim_of(const Actor& actor, const Call& call,
                                         const Actor* mover) const {
  const bool is_mover = &actor == mover;
  if (actor.node != call.node || !actor.may_go_on() || actor.role == Actor::Role::late)
    return std::nullopt;
  if (actor.role == Actor::Role::timer || actor.role == Actor::Role::watchdog)
    return timers_claim_of(actor, call, is_mover);
  const bool is_unanswered = cast_.is_unanswered(actor.request);
  const bool has_more_to_do = is_unanswered || debts_.owes(actor.request);
  if (!is_mover && ((!actor.silence && actor.calls.empty()) || !has_more_to_do))
    return std::nullopt;

  // Which node gets a request's work is chance, and must not decide whose the consumer's calls are.
  const bool is_its_consumers = mover && !is_mover && mover->node == call.node &&
                                mover->request == actor.request && mover->column > 0;
  if (is_its_consumers && !is_unanswered && actor.column == 0) return std::nullopt;
  const auto& habits = habits_.of(planned(actor.request).kind);
  const bool is_usual = habits.successors.contains({actor.last_sent(), call.form});
  const bool is_request_itself = is_unanswered && actor.role == Actor::Role::request;
  const auto open = cast_.transactions.find(call.connection);
  const bool is_in_transaction = open != cast_.transactions.end() && open->second == &actor;
  // A consumer that asks for more work has finished this piece.
  const bool is_idle_fetch = habits_.background.contains(call.form) && !is_usual;
  if ((call.waits_for_work || call.fetches) && (!is_request_itself || is_idle_fetch))
    return std::nullopt;
  if (!is_mover && !is_usual && !is_in_transaction && renewed_by(call) != no_request)
    return std::nullopt;
  if (!is_in_transaction && is_timers(actor, call, is_mover, is_usual)) return std::nullopt;
  const auto digests = habits.digests.find(planned(actor.request).buyer);
  const bool has_its_words =
      digests != habits.digests.end() && digests->second.contains(call.digest);
  const bool is_timers_way = std::ranges::any_of(habits_.timers, [&](const Timer& timer) {
    return timer.forms.contains(call.form) && timer.connections.contains(call.connection);
  });
  return (is_timers_way ? a_timers_connection : 0) + (is_in_transaction ? its_transaction : 0) +
         (is_usual ? its_usual_next_call : 0) + (has_its_words ? its_very_words : 0) +
         (is_mover ? it_has_moved : 0) + (has_more_to_do ? 0 : it_seems_done);
}

void Attribution::give(Actor& actor, const CallPtr& call, const Actor* mover) {
  const auto last_form = actor.may_go_on() ? actor.last_sent() : actor.last_form;
  const auto comes_later = [&](const CallPtr& other) {
    return other->connection == call->connection && other->sequence >= call->sequence;
  };
  actor.calls.insert(std::ranges::find_if(actor.calls, comes_later), call);
  if (plan_.requests.empty() || actor.role == Actor::Role::watchdog) return;
  if (actor.role == Actor::Role::timer) {
    if (actor.is_at_work || habits_.background.contains(call->form) || call->ends_transaction ||
        only_looks_for_work(actor, *call))
      return;
    // It does more than it does when idle, so from here on its calls are moves.
    take_up_work(actor, *call);
    if (actor.timer) lessons_.consumers.insert(*actor.timer);
    return;
  }
  lessons_.successors[actor.request].emplace(last_form, call->form);
  actor.was_unprompted = !mover || !mover->is_scheduled;
  const bool is_plainly_its_own =
      actor.role == Actor::Role::request ? cast_.is_unanswered(actor.request) : &actor == mover;
  if (is_plainly_its_own || call->ends_transaction) return;
  lessons_.sides.emplace(planned(actor.request).kind, call->shape);
  if (!mover || !mover->is_scheduled) lessons_.unprompted.insert(call->shape);
}

void Attribution::assign(std::vector<CallPtr> calls, Actor* mover) {
  // Which of two threads sent first is chance, and must make no difference.
  std::ranges::stable_sort(calls, {},
                           [](const CallPtr& call) { return std::tie(call->form, call->node); });
  std::erase_if(calls, [&](const CallPtr& call) {
    const auto open = cast_.transactions.find(call->connection);
    if (!call->ends_statement || open == cast_.transactions.end()) return false;
    give(*cast_.named(open->second->name), call, mover);
    return true;
  });
  // What follows a call on a connection that is not shared is the rest of its pipeline.
  std::map<CallPtr, CallPtr> first_of_pipeline;
  for (const auto& call : calls) {
    for (const auto& other : call->shares_connection ? std::vector<CallPtr>{} : calls) {
      const auto& first = first_of_pipeline.contains(call) ? first_of_pipeline.at(call) : call;
      if (other->connection == call->connection && other->sequence < first->sequence)
        first_of_pipeline[call] = other;
    }
  }
  std::erase_if(calls, [&](const CallPtr& call) { return first_of_pipeline.contains(call); });
  // A thread that has sent two calls cannot have waited for the first.
  const auto waited_for = std::ranges::stable_partition(calls, &Call::is_one_way);
  assign_by_claims({calls.begin(), waited_for.begin()}, mover);
  assign_by_claims({waited_for.begin(), waited_for.end()}, mover);
  for (const auto& [call, first] : first_of_pipeline) {
    auto& sender = *cast_.sender_of(first);
    std::ranges::count(sender.ticks, first) > 0 ? assign_unclaimed(call, mover)
                                                : give(sender, call, mover);
  }
}

void Attribution::assign_by_claims(std::vector<CallPtr> calls, Actor* mover) {
  while (!calls.empty()) {
    std::tuple<int, Actor*, CallPtr> best{0, nullptr, nullptr};
    for (const auto& call : calls) {
      for (auto& actor : cast_.actors) {
        const auto claim = claim_of(actor, *call, mover);
        if (claim && (!std::get<1>(best) || *claim > std::get<0>(best)))
          best = {*claim, &actor, call};
      }
    }
    const auto& [claim, actor, call] = best;
    if (!actor) break;
    give(*actor, call, mover);
    std::erase(calls, call);
  }
  for (const auto& call : calls) assign_unclaimed(call, mover);
}

void Attribution::assign_unclaimed(const CallPtr& call, Actor* mover) {
  for (auto& actor : cast_.actors) {
    if (actor.timer && actor.node == call->node &&
        habits_.timers.at(*actor.timer).opener == call->form)
      return actor.ticks.push_back(call);
  }
  const int renewed = renewed_by(*call, !mover || !mover->is_scheduled);
  const bool is_background = habits_.background.contains(call->form) ||
                             habits_.renewals.contains(call->form) || call->waits_for_work;
  // The rest of a pipeline follows its start. A client that shares its connection may send a
  // timer's call there too.
  for (auto& actor : cast_.actors) {
    const bool may_be_anothers = call->shares_connection && !is_sent_by_requests(call->form) &&
                                 (is_background || (renewed != no_request && &actor != mover));
    if (!actor.calls.empty() && actor.calls.back()->connection == call->connection &&
        (&actor == mover || !call->shares_connection) && !may_be_anothers)
      return give(actor, call, mover);
  }
  const bool is_requests = is_sent_by_requests(call->form) && !call->fetches && mover &&
                           mover->is_scheduled && !habits_.renewals.contains(call->form);
  auto* parent = renewed != no_request || (is_background && !is_requests)
                     ? nullptr
                     : parent_of_side_call(*call, mover);
  if (!parent) {
    auto& actor = add_background(call->node);
    if (plan_.requests.empty()) actor.name = call->form;
    if (renewed != no_request) actor.role = Actor::Role::watchdog;
    actor.request = renewed;
    return actor.calls.push_back(call);
  }
  lessons_.successors[parent->request].emplace(parent->last_form, call->form);
  const bool is_beside = parent->node == call->node;
  give(add_child(*parent, is_beside ? Actor::Role::helper : Actor::Role::consumer, call->node),
       call, mover);
}

// The actor that has most likely set this call going; null if no request has been sent.
Actor* Attribution::parent_of_side_call(const Call& call, Actor* mover) {
  Actor* best = nullptr;
  const auto rank = [&](const Actor& actor) {
    const bool has_fallen_silent_there = !mover && actor.node == call.node && actor.silence;
    return std::tuple(has_fallen_silent_there, debts_.owed_by(actor.request).contains(call.form),
                      &actor == mover, debts_.owes(actor.request),
                      cast_.of(actor.request).was_struck, actor.node == call.node,
                      actor.silence ? actor.silence->turn : 0);
  };
  for (auto& actor : cast_.actors) {
    if (actor.request == no_request || !actor.is_scheduled ||
        cast_.of(actor.request).state == Progress::State::unsent)
      continue;
    if (!best || rank(actor) > rank(*best)) best = &actor;
  }
  return best;
}

Actor& Attribution::add_child(Actor& parent, Actor::Role role, int node) {
  const auto name = fmt::format("{}.{}", parent.name, ++parent.children);
  auto& child = cast_.actors.emplace_back(Actor{name, role, parent.request, node, parent.column});
  if (role == Actor::Role::consumer && child.request != no_request)
    child.column = ++cast_.of(child.request).consumers;
  return child;
}

Actor& Attribution::add_background(int node) {
  return cast_.actors.emplace_back(Actor{.name = "",
                                         .role = Actor::Role::timer,
                                         .request = no_request,
                                         .node = node,
                                         .is_scheduled = false});
}

bool Attribution::take_up_work(Actor& actor, const Call& call) {
  auto looked_at = actor.timer ? habits_.timers.at(*actor.timer).touched : call.footprint;
  looked_at.add(call.effect.touched);
  const int request = debts_.producer_of(looked_at, call.effect.item);
  actor.is_at_work = actor.is_scheduled = true;
  if (actor.name.empty()) actor.name = cast_.name_for_stranger();
  if (request == no_request) return false;
  actor.request = request;
  actor.column = ++cast_.of(request).consumers;
  actor.redoes_work =
      debts_.note_fetch(request, looked_at, call.effect.item) > most_fetches_of_one_item;
  return true;
}

void Attribution::assign_answer(const CallPtr& call, Actor* cause) {
  auto& actor = add_background(call->node);
  actor.calls.push_back(call);
  if (!call->fetches || !call->effect.has_rows || call->effect.failed ||
      debts_.producer_of(call->footprint) == no_request)
    return;
  if (cause && !cause->name.empty())
    actor.name = fmt::format("{}.{}", cause->name, ++cause->children);
  take_up_work(actor, *call);
  actor.role = Actor::Role::consumer;
}

}  // namespace seckill::racing
