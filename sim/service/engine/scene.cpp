#include "sim/service/engine/scene.h"

#include "sim/history/log.h"

namespace seckill::racing {
namespace {

// A client that waits less than this has not given up because of us.
constexpr auto least_patience = std::chrono::milliseconds(300);

std::string answer_in(const Call& call) {
  if (call.reply_was_lost) return "lost";
  if (call.effect.failed) return "failed";
  if (call.effect.has_written) return "written";
  return call.effect.has_rows ? "rows" : "nothing";
}

}  // namespace

Scene::Scene(const Habits& its_habits, const SchedulePlan& its_plan)
    : habits(its_habits), plan(its_plan) {
  cast.requests.resize(plan.requests.size());
  for (int request = 0; const auto& planned : plan.requests) {
    const std::string name(1, static_cast<char>('A' + request));
    cast.actors.push_back({name, Actor::Role::request, request++, planned.node});
  }
  for (std::size_t number = 0; number < habits.timers.size() && !plan.requests.empty(); ++number) {
    const auto& timer = habits.timers[number];
    const bool races = plan.timers.contains(number) && timer.part != Timer::Part::consumes;
    cast.actors.push_back({.name = timer.name,
                           .role = Actor::Role::timer,
                           .request = no_request,
                           .node = timer.node,
                           .is_scheduled = false,
                           .timer = number,
                           .is_due = races && !plan.learns});
  }
}

void Scene::write(const Actor& actor, LogEntry::What what, Duration now, std::optional<Step> step) {
  // No two entries have the same time, so that they keep their order.
  const auto at = log.entries.empty() ? now : std::max(now, log.entries.back().at + Duration(2));
  log.entries.push_back({at, actor.request, std::move(what), step, actor.node, actor.column});
}

void Scene::take_in(const News& news, Actor* mover, Duration now) {
  now_ = now;
  turn.touched.add(mover && mover->is_scheduled ? news.freed : Footprint{});
  for (const auto& call : news.passed) take_in_unheld(call);
  // The call that has freed a blocked one ran first, whichever reply we read first.
  auto answered = news.answered;
  std::ranges::stable_partition(answered, [&](const CallPtr& call) {
    return !said_to_wait_.contains(call) && cast.sender_of(call);
  });
  for (const auto& call : answered) take_in_answer(call, mover);
  for (const auto& call : news.abandoned) take_in_abandoned(call);
  for (auto& actor : cast.actors)
    std::erase_if(actor.calls,
                  [](const CallPtr& call) { return call->stage == Call::Stage::ended; });
  for (const auto& reply : news.replies) take_in_reply(reply, mover);
  take_in_arrivals(news, mover);
  note_blocked();
}

// A node that is starting may take up the work that a fault has left.
void Scene::take_in_unheld(const CallPtr& call) {
  Actor starter{"", Actor::Role::timer, no_request, call->node};
  const bool is_new = call->fetches || !served_by_.contains(call->node);
  const int producer = debts.producer_of(call->effect.touched, call->effect.item);
  const bool brings_work =
      is_new && call->effect.has_rows && producer != no_request &&
      (call->fetches || habits.background.contains(call->form) || call->shares_connection);
  if (brings_work) served_by_[call->node] = producer;
  if (!served_by_.contains(call->node)) return;
  starter.request = served_by_.at(call->node);
  starter.column = cast.of(starter.request).consumers += brings_work ? 1 : 0;
  starter.is_at_work = brings_work || !habits.background.contains(call->form);
  follow_effect(starter, call, brings_work);
  cast.transactions.erase(call->connection);
  if (!brings_work) return;
  // It may go on with that work once the node has started.
  starter.name = cast.name_for_stranger();
  starter.role = Actor::Role::consumer;
  note_silence(cast.actors.emplace_back(std::move(starter)), now_);
}

void Scene::take_in_answer(const CallPtr& call, Actor* mover) {
  auto* actor = cast.sender_of(call);
  if (actor && (actor->is_scheduled || !call->fetches))
    return follow_effect(*actor, call, finds_work(*actor, *call));
  if (actor) std::erase(actor->calls, call);
  attribution_.assign_answer(call, turn.move.actor.empty() ? mover : cast.named(turn.move.actor));
  auto& fetcher = *cast.sender_of(call);
  if (actor && ticks_.contains(actor)) ticks_[&fetcher] = ticks_.at(actor);
  if (actor && plan.requests.empty()) fetcher.name = actor->name;
  if (actor && actor->timer && fetcher.is_at_work) log.lessons.consumers.insert(*actor->timer);
  follow_effect(fetcher, call, fetcher.is_at_work);
}

bool Scene::finds_work(Actor& actor, const Call& call) {
  const auto& effect = call.effect;
  if (actor.is_at_work || plan.requests.empty() || effect.failed) return false;
  if (!actor.timer) {
    // After a fault, a consumer may look up the work that it had taken.
    const int producer = debts.producer_of(effect.touched, effect.item);
    const bool recovers = actor.role != Actor::Role::request &&
                          actor.role != Actor::Role::watchdog && actor.last_form == "start" &&
                          effect.has_rows && call.shares_connection && producer != no_request &&
                          cast.of(producer).was_struck;
    if (!recovers || !attribution_.take_up_work(actor, call)) return false;
    // It may pause before it does that work, and then wake during another's move.
    actor.role = Actor::Role::consumer;
    note_silence(actor, now_);
    return true;
  }
  const auto& timer = habits.timers.at(*actor.timer);
  const bool writes_more = effect.has_written && !timer.changed.conflicts_with(effect.touched) &&
                           debts.producer_of(effect.touched) != no_request;
  if (writes_more) log.lessons.consumers.insert(*actor.timer);
  const bool has_polled = actor.is_scheduled && timer.part == Timer::Part::consumes;
  return (writes_more || (has_polled && effect.has_rows)) && attribution_.take_up_work(actor, call);
}

void Scene::follow_effect(Actor& actor, const CallPtr& call, bool brings_work) {
  const auto& effect = call->effect;
  const bool is_idle = actor.role == Actor::Role::timer && !actor.is_at_work;
  const bool races = actor.is_scheduled && actor.timer &&
                     habits.timers.at(*actor.timer).part != Timer::Part::consumes && !plan.learns;
  const bool renews = actor.role == Actor::Role::watchdog;
  if (plan.requests.empty()) note_tick(actor, *call);
  if (actor.is_scheduled) turn.touched.add(effect.touched);
  // Only a watchdog does nothing but put off an expiry, and does so with no move of ours.
  if (effect.only_renewed && (renews || (actor.role == Actor::Role::helper && plan.learns)))
    log.lessons.renewals.insert(call->form);
  std::optional<std::size_t> entry;
  if (!is_idle || races) {
    entry = log.entries.size();
    write(actor, LogEntry::Ran{call, renews, brings_work}, now_);
  }
  follow_transaction(actor, *call, entry);
  actor.last_form = call->form;
  actor.has_waited_in_vain = call->waits_for_work && !effect.has_rows;
  // What follows a COMMIT depends on the statement before it.
  const bool is_plain_end = call->ends_transaction && !effect.failed && !call->reply_was_lost;
  actor.last_answer =
      is_plain_end ? actor.last_answer + " " + call->shape : call->form + " " + answer_in(*call);
  actor.repeats.note(*call);
  if (!call->may_write) actor.has_read.add(effect.touched.as_reads());
  if (!effect.changed.empty() && (!is_idle || races) && !renews) wake(actor, effect.changed);
  if (actor.request == no_request || is_idle || renews) return;
  debts.deposit(actor.request, effect.changed);
  if (effect.leaves_item) debts.note_item(actor.request, effect.item);
  auto& claims = cast.of(actor.request).claims;
  claims.insert(effect.created.begin(), effect.created.end());
  for (const auto& name : effect.removed) claims.erase(name);
}

void Scene::follow_transaction(const Actor& actor, const Call& call,
                               std::optional<std::size_t> entry) {
  if (entry && call.may_write && !call.effect.failed)
    uncommitted_[call.connection].push_back(*entry);
  if (call.effect.transaction == Effect::Transaction::open) {
    cast.transactions[call.connection] = &actor;
    return;
  }
  cast.transactions.erase(call.connection);
  for (const auto number : std::exchange(uncommitted_[call.connection], {})) {
    if (call.effect.transaction == Effect::Transaction::undone) break;
    const int request = log.entries[number].request;
    auto& write = std::get<LogEntry::Ran>(log.entries[number].what);
    write.was_kept = true;
    write.was_kept_late = request != no_request && !cast.is_unanswered(request);
    debts.pay(request, write.call->form);
  }
}

void Scene::wake(const Actor& writer, const Footprint& changed) {
  for (auto& actor : cast.actors) {
    const bool retries = !actor.calls.empty() && actor.calls.front()->stage == Call::Stage::held &&
                         actor.repeats.has_tried(*actor.calls.front());
    if (&actor != &writer && actor.repeats.hear_of(changed) && retries)
      turn.woken.insert(actor.name);
    if (!actor.timer || !plan.timers.contains(*actor.timer)) continue;
    const auto& timer = habits.timers.at(*actor.timer);
    const bool may_consume = timer.part == Timer::Part::consumes || plan.learns;
    if (!may_consume || !timer.touched.conflicts_with(changed)) continue;
    actor.is_due = true;
    turn.woken.insert(actor.name);
  }
}

void Scene::note_tick(Actor& actor, const Call& call) {
  auto& ticks = log.lessons.ticks;
  if (actor.last_form == "start" && (!call.fetches || !ticks_.contains(&actor))) {
    ticks_[&actor] = ticks.size();
    ticks.push_back(
        {{"", call.node, call.form, call.label}, now_, call.digest, call.waits_for_work});
  }
  auto& timer = ticks.at(ticks_.at(&actor)).timer;
  timer.forms.insert(call.form);
  timer.connections.insert(call.connection);
  timer.touched.add(call.effect.touched);
  timer.changed.add(call.effect.changed);
  timer.depends_on_time = timer.depends_on_time || call.reads_clock;
}

void Scene::take_in_abandoned(const CallPtr& call) {
  auto* actor = cast.sender_of(call);
  if (!actor) return;
  std::erase(actor->ticks, call);
  const auto held = now_ - call->arrived;
  // A consumer does not give up on a delivery, of which it knows nothing.
  if (!actor->is_scheduled || held < least_patience || !call->blocked_by.empty() ||
      call->was_pushed)
    return;
  log.trouble = Trouble::gave_up;
  log.lessons.patience = held / 2;
}

void Scene::take_in_reply(const News::Replied& reply, const Actor* mover) {
  auto& actor = *std::next(cast.actors.begin(), reply.request);
  cast.of(reply.request).state =
      reply.is_accepted ? Progress::State::accepted : Progress::State::refused;
  write(actor, LogEntry::Replied{reply.is_accepted}, now_);
  if (reply.timed_out) log.trouble = Trouble::timed_out;
  if (mover && mover->is_scheduled) return;
  if (actor.may_go_on()) return note_waking(reply.request, &actor, mover);
  // Some clients give up on a call and keep its connection.
  const auto& call = *actor.calls.front();
  if (reply.is_accepted || call.stage == Call::Stage::running ||
      now_ - call.arrived < least_patience)
    return;
  log.trouble = Trouble::gave_up;
  log.lessons.patience = (now_ - call.arrived) / 2;
}

void Scene::take_in_arrivals(const News& news, Actor* mover) {
  for (const auto& call : news.arrived) call->arrived = now_;
  attribution_.assign(news.arrived, mover);
  const bool has_moved = mover && mover->is_scheduled;
  for (const auto& call : news.arrived) {
    auto& actor = *cast.sender_of(call);
    log_remark([&] {
      return fmt::format("  {} on node {} sends {}",
                         actor.name.empty() || plan.requests.empty() ? "a timer" : actor.name,
                         call->node, call->label);
    });
    // Whether a consumer is free decides who gets the next piece of work.
    if (has_moved && call->waits_for_work) turn.touched.add(call->footprint);
    if (!actor.is_scheduled || std::ranges::count(actor.ticks, call) > 0) continue;
    // Whether it goes last depends on what others have changed since its last try.
    if (actor.repeats.has_tried(*call)) turn.touched.add(actor.repeats.touched());
    const bool was_caused =
        has_moved && (mover->node == call->node || news.messaged.contains(call->node));
    if (actor.role != Actor::Role::request && news.messaged.contains(call->node))
      actor.is_subscriber = true;
    if (!was_caused) note_waking(actor.request, &actor, mover);
    actor.silence.reset();
  }
}

// Something of this request's has gone on with no move of ours. If the actor is new, the one that
// fell silent last has set it going.
void Scene::note_waking(int request, Actor* actor, const Actor* mover) {
  const auto since = [](const Actor* one) {
    return one->silence ? one->silence->since : Duration::min();
  };
  const bool is_new = !actor->silence;
  for (auto& other : cast.actors) {
    if (is_new && other.request == request && since(&other) > since(actor)) actor = &other;
  }
  if (!actor->silence) return;
  // The call that we have just let pass as a timer's may have been this actor's.
  if (mover && mover->role == Actor::Role::timer && !mover->is_scheduled &&
      mover->node == actor->node && !is_new && mover->calls.empty() && mover->timer &&
      mover->last_form == habits.timers.at(*mover->timer).opener)
    log.lessons.lookalikes.insert(mover->last_form);
  const auto is_move = [](const Turn& one) { return !one.move.actor.empty(); };
  const auto later =
      std::span(log.turns).subspan(std::min(log.turns.size(), actor->silence->turn + 1));
  const bool others_have_moved = std::ranges::any_of(later, is_move) ||
                                 (log.turns.size() > actor->silence->turn && is_move(turn));
  if (!pauses.note_waking(*actor->silence, now_, others_have_moved)) log.is_void = true;
  actor->silence->since = now_;
}

Actor& Scene::add_callee(Actor& caller, const CallPtr& call, Duration now) {
  said_to_wait_.insert(call);
  turn.touched.add(call->footprint);
  auto& callee = attribution_.add_child(caller, Actor::Role::consumer, call->callee);
  callee.last_form = "serving " + call->form;
  if (caller.request != no_request) write(caller, LogEntry::Blocked{call, caller.request}, now);
  return callee;
}

void Scene::note_silence(Actor& actor, Duration now) {
  const auto state =
      actor.request == no_request ? 0 : static_cast<int>(cast.of(actor.request).state);
  const auto kind = actor.request == no_request
                        ? ""
                        : plan.requests.at(static_cast<std::size_t>(actor.request)).kind;
  const auto key = fmt::format("{}|{}|{}|{}", kind, actor.last_answer, state, log.has_fault());
  actor.silence = {key, now, log.turns.size(), !cast.is_unanswered(actor.request)};
}

bool Scene::hears_unknown_timer() const {
  return std::ranges::any_of(log.lessons.sides, [&](const auto& side) {
    return log.lessons.unprompted.count(side.second) > 2 &&
           !habits.of(side.first).side_shapes.contains(side.second);
  });
}

void Scene::forget_finished_background() {
  cast.actors.remove_if([&](const Actor& actor) {
    const auto is_owner = [&](const auto& row) { return row.second == &actor; };
    const auto waits_for_work = [](const CallPtr& call) {
      return call->waits_for_work && call->stage == Call::Stage::running;
    };
    if (actor.is_scheduled || actor.timer || !std::ranges::all_of(actor.calls, waits_for_work) ||
        std::ranges::any_of(cast.transactions, is_owner))
      return false;
    ticks_.erase(&actor);
    return true;
  });
}

void Scene::note_blocked() {
  for (const auto& actor : cast.actors) {
    if (!actor.is_scheduled || actor.calls.empty()) continue;
    const auto& call = actor.calls.front();
    if (call->stage != Call::Stage::running || !said_to_wait_.insert(call).second) continue;
    turn.touched.add(call->footprint);
    // Where the server does not say who is in the way, a single other transaction must be.
    std::set<int> holders;
    for (const auto& [connection, owner] : cast.transactions) {
      const bool may_block = call->blocked_by.empty()
                                 ? owner != &actor
                                 : std::ranges::count(call->blocked_by, connection) > 0;
      if (may_block) holders.insert(owner->request);
    }
    if (holders.empty() && plan.requests.size() == 2 && actor.request != no_request)
      holders.insert(1 - actor.request);
    if (actor.request != no_request)
      write(actor, LogEntry::Blocked{call, holders.size() == 1 ? *holders.begin() : no_request},
            now_);
  }
}

}  // namespace seckill::racing
