#include "sim/service/run/idle.h"

#include "sim/service/search/strategies.h"
#include "sim/service/system/live_system.h"

namespace seckill::racing {
namespace {

// A timer of 10 s has fired twice by then.
constexpr auto longest_listening = std::chrono::seconds(21);

// The ticks of one unbroken time of listening.
struct Listening {
  std::vector<Lessons::Tick> ticks;
  Duration began = steady_now(), time{};

  void go_on(Context& context, Duration more) {
    context.listener.progress(0, 0, say("progress.idle"));
    const auto offset = steady_now() - began;
    LiveSystem system(context.running, {});
    context.profile.learn_background(system.idle_fetches());
    const SchedulePlan plan{.linger = more};
    Intruder nobody;
    Serial no_moves;
    auto log = Engine(system, context.profile.habits(), plan, nobody).run(no_moves);
    for (auto& tick : log.lessons.ticks) ticks.emplace_back(std::move(tick)).at += offset;
    time = steady_now() - began;
    context.listened = std::max(context.listened, time);
    context.waited += time - offset;
  }
};

bool is_unknown(const Context& context, const Lessons::Tick& tick) {
  return !context.profile.habits().background.contains(tick.timer.opener);
}

void linger_longer(Context& context, Duration linger) {
  if (linger <= context.linger) return;
  context.linger = linger;
  for (const auto& [kind, habits] : context.profile.habits().requests)
    context.must_linger.insert(kind);
  throw StartOver();
}

}  // namespace

void listen_before_requests(Context& context) {
  Listening heard;
  heard.go_on(context, std::chrono::milliseconds(150));
  if (std::ranges::count(heard.ticks, false, &Lessons::Tick::waits_for_work) > 0)
    heard.go_on(context, usual_listening - heard.time);
  context.profile.learn_idle(heard.ticks, heard.time, true);
}

void listen_for_late_work(Context& context, Duration since_first_request) {
  if (since_first_request >= usual_linger || context.linger >= usual_linger) return;
  Listening heard;
  heard.go_on(context, usual_linger - since_first_request);
  if (std::ranges::any_of(heard.ticks, [&](const auto& tick) { return is_unknown(context, tick); }))
    linger_longer(context, usual_linger);
}

bool listen_for(Context& context, Duration at_least, bool can_start_over) {
  const auto& habits = context.profile.habits();
  const auto known = habits.background.size() + habits.timers.size();
  Listening heard;
  // What has not come again may be a timer's all the same, unless it came while work could be left,
  // and has then had the usual time to come again.
  const auto is_undecided = [&](const Lessons::Tick& tick) {
    return is_unknown(context, tick) &&
           (tick.at > usual_linger || heard.time < tick.at + usual_listening);
  };
  for (auto more = at_least;
       context.listened < at_least ||
       (std::ranges::any_of(heard.ticks, is_undecided) && heard.time < longest_listening);
       more = usual_listening) {
    heard.go_on(context, more);
    context.profile.learn_idle(heard.ticks, heard.time, false);
  }
  // It may be a request's own work, so lone requests get time for that.
  Duration linger = usual_linger;
  for (const auto& tick : heard.ticks) {
    if (is_unknown(context, tick) && tick.at < longest_debt)
      linger = std::max(linger, tick.at + usual_linger);
  }
  if (can_start_over) linger_longer(context, linger);
  return habits.background.size() + habits.timers.size() > known;
}

}  // namespace seckill::racing
