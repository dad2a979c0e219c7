#include "sim/service/engine/engine.h"

#include "sim/history/log.h"

namespace seckill::racing {
namespace {

using namespace std::chrono_literals;

constexpr int most_timer_calls_in_a_row = 64;
// For a move that a replay expects, and for owed work that has once stayed away for its full time.
constexpr auto time_for_expected_move = 1200ms, time_for_hopeless_debt = 100ms;

}  // namespace

ScheduleLog Engine::run(Strategy& strategy) {
  auto& log = scene_.log;
  scene_.take_in(system_.await_rest(), nullptr, now());
  serve_timers(false);
  auto options = options_in(scene_);
  log.first_options = options.fresh;
  std::optional<Move> last;
  Restlessness restlessness;
  for (bool goes_on = true; goes_on;) {
    using enum Restlessness::Ending;
    if (const auto ending = restlessness.ending_of(scene_, options, now()); ending != none) {
      log.missing = scene_.debts.all_owed();
      log.was_cut_short = ending == cut_short;
      // Work that stays away says nothing while a node is still down, or a dead holder's lock
      // stands.
      if (ending == endless || intruder_.at_standstill(*this, longest_debt))
        log.trouble = Trouble::endless;
      break;
    }
    if (options.fresh.empty()) {
      scene_.turn = {{}, Footprint::everything()};
      goes_on = stand_still();
    } else {
      if (log.retry.empty() && !options.repeats.empty())
        log.retry = options.repeats.front().call->form;
      const auto* before = last ? &*last : nullptr;
      auto move = strategy.choose({options.fresh, options.repeats, before, log});
      const auto chosen = std::ranges::find(options.fresh, move.actor,
                                            [](const Option& one) { return one.move.actor; });
      if (chosen != options.fresh.end() &&
          preempts(options.fresh, static_cast<std::size_t>(chosen - options.fresh.begin()), before))
        ++log.preemptions;
      make(move, options);
      last = std::move(move);
    }
    const auto has_next_move = [&] {
      options = options_in(scene_);
      return options.fresh.empty() || !strategy.misses_its_move(options.fresh);
    };
    if (!has_next_move()) wait(time_for_expected_move, has_next_move);
    scene_.turn.options_after = options.fresh;
    log.turns.push_back(std::exchange(scene_.turn, {}));
  }
  return std::move(log);
}

void Engine::make(const Move& move, const Options& options) {
  auto all = options.fresh;
  all.insert(all.end(), options.repeats.begin(), options.repeats.end());
  const auto& option =
      *std::ranges::find(all, move.actor, [](const Option& one) { return one.move.actor; });
  auto& actor = *scene_.cast.named(move.actor);
  scene_.turn = {move, scene_.plan.sees_all_state ? Footprint{} : Footprint::everything()};
  scene_.turn.call = option.call;
  log_remark([&] {
    return fmt::format("move {}: {} {}", move.actor,
                       move.strike ? move.strike->fault.text() + " before" : "makes", move.at);
  });
  if (move.strike) {
    scene_.turn.touched = Footprint::everything();
    scene_.turn.has_missed = !intruder_.strike(*this, actor, option, *move.strike);
    // What the fault has cut short may be work for a poller again.
    for (auto& timer : scene_.cast.actors) {
      if (timer.timer && scene_.plan.timers.contains(*timer.timer) &&
          scene_.habits.timers.at(*timer.timer).part == Timer::Part::consumes)
        timer.is_due = true;
    }
    return serve_timers(false);
  }
  for (const auto& other : move.with_others ? options.fresh : std::vector<Option>{}) {
    if (other.move.actor == move.actor || other.kind != Option::Kind::reply) continue;
    intruder_.before_move(*this, *scene_.cast.named(other.move.actor));
    system_.deliver(other.call);
  }
  make_plainly(actor, option);
  if (option.kind != Option::Kind::start || !scene_.cast.is_unanswered(actor.request))
    witness_.note_move(scene_, actor.request, options.fresh);
}

void Engine::make_plainly(Actor& actor, const Option& option) {
  intruder_.before_move(*this, actor);
  if (option.kind == Option::Kind::tick && actor.timer) {
    const auto interval = scene_.habits.timers.at(*actor.timer).interval;
    const bool has_come = wait(3 * interval + 1s, [&] { return !actor.ticks.empty(); });
    actor.is_due = false;
    if (!has_come) return;
    begin_tick(actor, true);
    scene_.turn.call = actor.calls.front();
  }
  if (actor.request != no_request) ++scene_.cast.of(actor.request).uses[option.move.at];
  if (option.kind != Option::Kind::start) return step(actor);
  if (scene_.plan.pause > 0s && !scene_.log.turns.empty())
    let_time_pass(scene_.plan.pause, [] { return false; });
  write(actor, Began{});
  scene_.cast.of(actor.request).state = Progress::State::unanswered;
  scene_.turn.touched.add(fmt::format("process {}", actor.node), Footprint::Use::write);
  system_.send(actor.request);
  follow(actor);
}

void Engine::step(Actor& actor) {
  if (can_advance(scene_.cast, actor)) advance(actor);
  await_successor(actor);
}

void Engine::follow(Actor& actor) {
  actor.silence.reset();
  keep_held_requests_keys();
  scene_.take_in(system_.await_rest(), &actor, now());
  await_successor(actor);
}

void Engine::advance(Actor& actor) {
  const auto& plan = scene_.plan;
  const auto call = actor.calls.front();
  // Which node's consumer gets a piece of work is chance, unless there is only one. So it is the
  // search on one node that takes a consumer to share its process.
  const bool has_one_node = std::ranges::count(plan.requests, 1, &SchedulePlan::Request::node) ==
                            std::ssize(plan.requests);
  const bool has_fixed_node = actor.column == 0 || actor.timer ||
                              (has_one_node && actor.node == 1) ||
                              plan.lone_processes.contains(actor.node);
  const bool parts_reply = !plan.sees_all_state || (plan.is_shared(actor.node) && has_fixed_node);
  const bool may_deliver = actor.is_scheduled ? !parts_reply && call->callee == 0 : !call->fetches;
  const bool delivers = call->stage == Call::Stage::answered ||
                        (may_deliver && !has_call_ahead(scene_.cast, *call, Call::Stage::ended));
  if (actor.is_scheduled && has_fixed_node && (delivers || call->shares_connection))
    scene_.turn.touched.add(fmt::format("process {}", actor.node), Footprint::Use::write);
  actor.silence.reset();
  keep_held_requests_keys();
  const bool is_reply = call->stage == Call::Stage::answered;
  // What the next message sets going depends on whether its listener is still busy.
  if (actor.is_subscriber && actor.is_scheduled)
    scene_.turn.touched.add("channels", Footprint::Use::add);
  // A delivery may stand in the way of the next one to the same consumer.
  if (is_reply && call->was_pushed && actor.is_scheduled) scene_.turn.touched.add(call->footprint);
  auto* mover = &actor;
  if (!is_reply && call->callee != 0 && actor.is_scheduled)
    mover = &scene_.add_callee(actor, call, now());
  is_reply ? system_.deliver(call) : system_.run(call, {delivers, actor.is_scheduled});
  scene_.take_in(system_.await_rest(), mover, now());
  if (mover != &actor && actor.awaits_callee()) await_successor(*mover);
}

void Engine::begin_tick(Actor& actor, bool is_scheduled) {
  actor.calls.push_back(actor.ticks.front());
  actor.ticks.pop_front();
  actor.is_scheduled = is_scheduled;
  actor.is_at_work = actor.redoes_work = false;
  actor.request = no_request;
  actor.repeats = {};
}

void Engine::await_successor(Actor& actor) {
  serve_timers(false);
  if (!actor.calls.empty() || actor.request == no_request) return;
  const auto& cast = scene_.cast;
  const int request = actor.request;
  scene_.note_silence(actor, now());
  const auto silence = actor.silence.value_or(Actor::Silence{});
  const bool awaits_poller = std::ranges::any_of(cast.actors, &Actor::is_due);
  const bool must_go_on =
      !cast.has_call(request) &&
      (cast.is_unanswered(request) || (scene_.debts.owes(request) && !awaits_poller));
  // What it would wait for has come already, or is the tick of a timer that we do not know yet.
  const bool has_handed_over =
      actor.role == Actor::Role::request && silence.is_after_reply && actor.children > 0;
  if (!must_go_on && (has_handed_over || scene_.hears_unknown_timer())) return;
  auto limit = scene_.pauses.time_for(silence, must_go_on);
  // On a node of its own it can wait only for a message, as Redisson does.
  const bool may_await_message = must_go_on && cast.is_unanswered(request) &&
                                 !scene_.plan.is_shared(actor.node) && !scene_.log.has_fault() &&
                                 scene_.plan.sees_all_state;
  if (may_await_message && scene_.plan.outwaits_rival && scene_.log.retry.empty())
    limit = longest_wait_for_rival;
  if (may_await_message && scene_.log.retry.empty() &&
      (limit == 0s || limit == longest_wait_for_rival))
    scene_.log.retry = actor.last_form;
  if (limit == 0s) return;
  // No call may be held so long that its client gives up.
  for (const auto& other : cast.actors) {
    if (scene_.habits.patience && other.is_scheduled && !other.calls.empty())
      limit = std::min(limit, other.calls.front()->arrived + *scene_.habits.patience - now());
  }
  const auto has_gone_on = [&] { return !actor.silence || actor.silence->since != silence.since; };
  const auto has_work_again = [&] {
    return has_gone_on() || (must_go_on && cast.has_call(request));
  };
  if (!wait(limit, has_work_again)) scene_.pauses.note_silence(silence);
}

// Tells one case of missing work from another.
std::string Engine::debt_key() const {
  auto key =
      fmt::format("{} {}", fmt::join(scene_.debts.all_owed(), ", "), scene_.log.struck_place);
  for (const auto& actor : scene_.cast.actors) {
    if (actor.silence && scene_.debts.owes(actor.request)) key += " " + actor.silence->key;
  }
  return key;
}

// How long what is unfinished may take to go on. Nothing if that is up to a request's own timeout.
std::optional<Duration> Engine::time_for_work(const Options& options, const std::string& debt) {
  const auto& plan = scene_.plan;
  const auto& cast = scene_.cast;
  auto& log = scene_.log;
  if (std::ranges::count(cast.requests, Progress::State::unanswered, &Progress::state) > 0)
    return std::nullopt;
  const auto is_stuck = [](const Actor& actor) {
    return actor.is_scheduled && !actor.calls.empty();
  };
  log.missing = scene_.debts.all_owed();
  log.was_hurried = false;
  if (!options.repeats.empty() || std::ranges::any_of(cast.actors, is_stuck)) return plan.patience;
  if (log.missing.empty())
    return plan.is_complete && !plan.is_complete() ? plan.patience : plan.linger;
  // A write that came only on first use is not owed, and we are finding that out.
  if (plan.learns && (!plan.is_complete || plan.is_complete()))
    return std::max<Duration>(plan.linger, 1s);
  const auto& debts = scene_.habits.debts;
  log.was_hurried = !plan.is_patient && debts.contains(debt) && !debts.at(debt);
  return log.was_hurried ? time_for_hopeless_debt : plan.patience;
}

// No move is possible. Calls that only repeat themselves run, and time passes. Returns whether that
// has made a move possible.
bool Engine::stand_still() {
  auto& log = scene_.log;
  auto since = std::exchange(quiet_since_, std::nullopt).value_or(now());
  const auto heard_before = log.lessons.unprompted;
  std::string debt;
  for (std::size_t round = 0; !log.is_too_long(); ++round) {
    const auto options = options_in(scene_);
    if (!options.fresh.empty()) {
      if (!debt.empty() && now() - since > time_for_hopeless_debt) log.lessons.debts[debt] = true;
      // A timer that we do not know yet must not keep the schedule going for ever.
      const auto& heard = log.lessons.unprompted;
      const auto is_old = [&](const std::string& shape) { return heard_before.contains(shape); };
      if (heard.size() > heard_before.size() && std::ranges::all_of(heard, is_old))
        quiet_since_ = since;
      return true;
    }
    if (intruder_.at_standstill(*this, now() - since)) {
      scene_.take_in(system_.await_rest(), nullptr, now());
      serve_timers(true);
      since = now();
      continue;
    }
    debt = debt_key();
    const auto limit = time_for_work(options, debt);
    if (limit && now() - since >= *limit) break;
    if (options.repeats.empty()) {
      const auto slice = std::min<Duration>(50ms, limit ? since + *limit - now() : 50ms);
      wait(slice, [&] { return !options_in(scene_).fresh.empty(); });
      continue;
    }
    auto& actor = *scene_.cast.named(options.repeats[round % options.repeats.size()].move.actor);
    intruder_.before_move(*this, actor);
    step(actor);
  }
  const auto is_stuck = [](const Actor& actor) {
    return actor.is_scheduled && !actor.calls.empty();
  };
  const bool still_redoes =
      std::ranges::any_of(scene_.cast.actors, &Actor::redoes_work) && !log.missing.empty();
  if (std::ranges::any_of(scene_.cast.actors, is_stuck) || still_redoes || log.is_too_long())
    log.trouble = Trouble::endless;
  if (log.missing.empty() || log.was_hurried) return false;
  log.waited += now() - since;
  if (now() - since >= longest_debt) log.lessons.debts.try_emplace(debt, false);
  return false;
}

// A key must not expire because we hold up the request that wrote it.
void Engine::keep_held_requests_keys() {
  std::vector<CallPtr> calls;
  for (const auto& entry : scene_.log.entries) {
    const auto* ran = entry.ran();
    if (keeps_keys_ && ran && !ran->call->effect.changed.empty() &&
        scene_.cast.has_call(entry.request))
      calls.push_back(ran->call);
  }
  system_.keep_alive(std::move(calls));
}

bool Engine::let_time_pass(Duration limit, const std::function<bool()>& is_enough) {
  const auto began = now();
  keeps_keys_ = false;
  const bool was_enough = wait(limit, is_enough);
  keeps_keys_ = true;
  scene_.log.waited += now() - began;
  return was_enough;
}

bool Engine::wait(Duration limit, const std::function<bool()>& is_enough) {
  for (const auto end = now() + limit;;) {
    keep_held_requests_keys();
    if (is_enough()) return true;
    serve_timers(true);
    if (is_enough()) return true;
    if (now() >= end) return false;
    scene_.take_in(system_.await_news(std::min<Duration>(end - now(), 20ms)), nullptr, now());
  }
}

bool Engine::tick_passes(const Actor& timer, bool is_waiting) const {
  if (!timer.timer || timer.ticks.empty() || !timer.calls.empty() || timer.is_due) return false;
  const auto& habit = scene_.habits.timers.at(*timer.timer);
  // A poll that we held would have an old time in it, and miss what has come due since.
  const bool goes_stale = habit.depends_on_time && habit.part == Timer::Part::consumes;
  const bool may_matter = !goes_stale && (scene_.plan.timers.contains(*timer.timer) ||
                                          habit.part == Timer::Part::writes);
  const auto is_behind_it = [&](const Actor& other) {
    return !other.calls.empty() &&
           other.calls.front()->connection == timer.ticks.front()->connection;
  };
  return is_waiting || !may_matter || std::ranges::any_of(scene_.cast.actors, is_behind_it);
}

// Runs the calls that are no moves, one at a time, so that what follows each is known to be its
// own.
void Engine::serve_timers(bool is_waiting) {
  auto& cast = scene_.cast;
  std::set<const Actor*> have_ticked;
  for (int calls = 0; calls < most_timer_calls_in_a_row; ++calls) {
    for (auto& actor : cast.actors) {
      actor.take_up_ticks_in_its_way();
      if (tick_passes(actor, is_waiting) && have_ticked.insert(&actor).second)
        begin_tick(actor, false);
    }
    const auto next = std::ranges::find_if(cast.actors, [&](const Actor& actor) {
      const bool is_held =
          actor.role == Actor::Role::watchdog && actor.request == holds_renewals_of_;
      return !actor.is_scheduled && !is_held && can_advance(cast, actor);
    });
    if (next == cast.actors.end()) break;
    advance(*next);
  }
  scene_.forget_finished_background();
}

}  // namespace seckill::racing
