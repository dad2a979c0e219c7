#include "sim/service/run/service_run.h"

#include "sim/service/run/fault_trial.h"
#include "sim/service/run/idle.h"
#include "sim/service/run/late_buyers.h"
#include "sim/service/run/lock_trials.h"
#include "sim/service/run/run_limits.h"
#include "sim/service/run/trace_replay.h"

namespace seckill::racing {

ServiceRun::ServiceRun(const Service& service, const Sale& sale, const ServiceOptions& options,
                       int nodes, const std::optional<ServiceTrace>& its_replay,
                       const ServiceListener& listener)
    : replay(its_replay),
      running(service, sale, options, nodes, *workspace, listener),
      context{service, sale, options, listener, running, state, KnownLocks(service.lock_keys)} {
  for (const auto& fault : sale.faults) context.faults.push_back({fault});
}

void ServiceRun::conduct(const std::function<void()>& work) {
  for (const auto& note : state.open()) context.note(note);
  try {
    listen_before_requests(context);
    opened_ = steady_now();
    work();
    running.check_needs();
  } catch (const Inconclusive& stop) {
    context.gaps.push_back({Gap::Kind::not_run, stop.reason});
  } catch (const Interrupted&) {
    if (report.races.empty()) throw;
    forget_interrupt();
    report.was_interrupted = true;
    context.gaps.push_back({Gap::Kind::not_run, Message("doubt.interrupted")});
  }
}

std::optional<Message> ServiceRun::search(const Race& race, Depth depth, ServiceReport& into,
                                          RunSummary& its_summary) {
  constexpr auto time_to_finish = std::chrono::seconds(30);
  while (true) {
    const auto began = steady_now();
    const auto before = std::tuple(context.locks, context.gaps, context.faults,
                                   context.tested_releases, context.found, context.keeps_memory);
    RaceRun run(context, stage, race);
    std::optional<Message> obstacle;
    // This race's faults must reach neither its next try, nor the next race, nor the crowd.
    const auto leave_faults_behind = [&] {
      if (running.has_excuses()) state.restart_at_next_restore();
    };
    try {
      if (depth.deadline != Duration::max()) stage.last_start = depth.deadline + time_to_finish;
      obstacle = search_once(run, depth);
      stage.last_start = Duration::max();
      report.search_time += steady_now() - began;
      if (run.findings.has_violation() && !replay) check_on_new_nodes(run);
      run.findings.explain(into, replay ? 1 : run.report.preemptions);
      if (!run.findings.has_violation() && !obstacle)
        listen_for_late_work(context,
                             steady_now() - (race.stock || race.is_discovered() ? opened_ : began));
    } catch (const StartOver&) {
      const bool has_found_memory = context.keeps_memory && !std::get<bool>(before);
      std::tie(context.locks, context.gaps, context.faults, context.tested_releases, context.found,
               std::ignore) = before;
      running.use_single_copies(false);
      leave_faults_behind();
      depth.finished = -1;
      if (has_found_memory) context.note(Message("note.keeps-memory", {{"race", race.name}}));
      continue;
    } catch (const OutOfTime&) {
      stage.last_start = Duration::max();
      running.use_single_copies(false);
      obstacle = Message("reason.time-limit");
      context.gaps.push_back(
          {Gap::Kind::unfinished,
           Message("doubt.race-not-run", {{"race", race.name}, {"why", *obstacle}})});
    } catch (...) {
      run.hand_over(into, its_summary);
      throw;
    }
    run.hand_over(into, its_summary);
    leave_faults_behind();
    return obstacle;
  }
}

// Runs the requests alone and one after another. Returns why the race cannot be searched.
std::optional<Message> ServiceRun::rehearse(RaceRun& run, std::vector<RanSchedule>& lone) {
  const auto& race = run.race;
  if (auto obstacle = stage.prepare(race); obstacle || !run.serial) return obstacle;
  auto& serial = *run.serial;
  lone = run.warm_up.run(&serial);
  if (lone.empty()) return Message("reason.before-failed-again");
  if (race.stock) send_late_buyers(context, stage, lone.front());
  auto all = Lineup::all_of(race);
  // A request that needs another before it has not shown us its work yet.
  if (!std::ranges::all_of(lone, [](const RanSchedule& ran) { return ran.succeeded(0); }) &&
      !race.stock)
    all.linger = context.linger;
  if (const auto ran = stage.run_serially(race, all)) {
    run.warm_up.check_ok_rule(lone, *ran);
    serial.add(*ran, all);
  }
  if (!serial.any_succeeds() || serial.broken_request()) serial.run_remaining();
  if (!serial.any_succeeds()) {
    // An earlier request may have left a mark in the nodes' memory.
    if (context.has_accepted && !race.is_discovered() && !std::exchange(context.keeps_memory, true))
      throw StartOver();
    if (race.stock && report.races.empty()) throw Inconclusive(refusal_in(lone.front()));
    return refusal_in(lone.front());
  }
  run.check_state();
  return serial.broken_request();
}

std::optional<Message> ServiceRun::search_once(RaceRun& run, const Depth& depth) {
  std::vector<RanSchedule> lone;
  if (auto obstacle = rehearse(run, lone); obstacle) return obstacle;
  learn_locks(run, lone);
  if (replay) {
    replay_trace(run, *replay, report);
    return std::nullopt;
  }
  run.start_clock();
  RaceSearch search(run, depth);
  search.search_all();
  try_the_unlocks_on_one_node(run, try_the_unlocks(run));
  for (auto& tally : context.faults) {
    if (depth.addition.empty() && depth.look != Depth::Look::first) try_fault(run, search, tally);
  }
  return std::nullopt;
}

// A node may count down in its memory from an earlier and larger stock. That looks the same in each
// schedule, and lets in buyers whom the node would refuse if it had started on this race's stock.
void ServiceRun::check_on_new_nodes(RaceRun& run) {
  const auto& race = run.race;
  if (!race.stock || *race.stock >= std::ssize(race.requests) || context.keeps_memory ||
      std::exchange(has_checked_new_nodes_, true))
    return;
  state.reset(*race.stock);
  state.restart_on_present_state();
  if (stage.prepare(race)) return;
  // Each time, a node gets one request at least.
  for (auto units = *race.stock; units >= 0; --units) run.check_state();
}

Message ServiceRun::refusal_in(const RanSchedule& lone) const {
  const auto& response = lone.responses.front();
  const int node = lone.entrants.front().node;
  auto reply = Message::verbatim(running.describe(response));
  if (response.status == 401) reply = Message("reason.check-login", {{"reply", reply}});
  auto sentences = running.stores().unmet_wishes_of(node);
  sentences.push_back(
      Message("reason.nodes-last-output", {{"output", running.last_output_of(node)}}));
  return Message("doubt.refused-alone",
                 {{"reply", reply}, {"more", Message::joined(sentences, Message::verbatim(" "))}});
}

ServiceReport ServiceRun::finish() {
  const auto& service = context.service;
  if (!replay) report.faults = context.faults;
  describe_limits(context, report);
  if (running.has_died_late()) context.note(Message("note.dies-late"));
  if (!running.database()) context.leave_out("sql-races");
  if (service.is_sale()) context.leave_out(name_of(Finding::outside_window));
  if (service.is_sale() && !service.request.sold_out)
    context.leave_out(name_of(Finding::undersold));
  for (auto& gap : context.gaps) {
    if (gap.text) gap.text = running.redact(*gap.text);
  }
  auto [doubts, notes, not_checked] = weigh(context.gaps, !context.found.empty());
  if (replay && !report.replayed && doubts.empty()) doubts.emplace_back("doubt.trace-not-run");
  if (report.races.empty() && !report.had_crowd && doubts.empty())
    doubts.emplace_back("doubt.no-race-run");
  auto& races = summary.races ? *summary.races : summary.races.emplace();
  races.not_checked.assign(not_checked.begin(), not_checked.end());
  if (!context.tested_releases.at_release.empty())
    races.faults.emplace_back(name_of(FaultKind::slow));
  for (const auto& tally : report.faults) {
    if (!tally.places.empty()) races.faults.emplace_back(name_of(tally.fault.kind));
  }
  summary.doubts = std::move(doubts);
  summary.run_id = report.record.final_state.run_id = unique_id();
  summary.max_lockout = context.sale.max_lockout;
  report.record.notes = std::move(notes);
  report.record.history = history.close(summary);
  report.record.workspace = workspace;
  if (running.database()) report.database = running.database()->server().version();
  return std::move(report);
}

}  // namespace seckill::racing
