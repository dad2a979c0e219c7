#include "sim/service/run/race_run.h"

namespace seckill::racing {
namespace {

// A race goes on this long after a violation, since a neighbouring schedule may show another.
constexpr auto time_after_violation = std::chrono::seconds(2);

constexpr std::size_t most_waiting = 16;

Message replies_in(const Judged& judged) {
  std::vector<Message> replies;
  for (std::size_t i = 0; i < judged.ran.replies.size(); ++i) {
    const auto outcome = judged.ran.replies[i].outcome;
    const Message word(outcome == Outcome::succeeded ? "reason.reply-ok"
                                                     : fmt::format("outcome.{}", name_of(outcome)));
    replies.push_back(
        Message("reason.reply",
                {{"request", std::string(1, static_cast<char>('A' + judged.lineup.requests.at(i)))},
                 {"outcome", word},
                 {"status", judged.ran.responses[i].status}}));
  }
  return Message::joined(replies, Message("comma"));
}

}  // namespace

RaceRun::RaceRun(Context& its_context, RaceStage& its_stage, const Race& its_race)
    : context(its_context),
      stage(its_stage),
      race(its_race),
      serial(stage.restores() ? std::optional<SerialOutcomes>(std::in_place, context, stage, race)
                              : std::nullopt),
      judge(context, stage, race, serial ? &*serial : nullptr) {}

std::string RaceRun::result_of(const Judged& judged) {
  std::multiset<std::string> facts;
  for (const auto& [id, buyer] : judged.ran.rows.orders) facts.insert(buyer);
  for (const auto& [finding, evidence] : judged.audit.found) facts.emplace(name_of(finding));
  for (const auto& entry : judged.ran.log.entries) {
    const auto* ran = entry.ran();
    if (ran && ran->was_kept && ran->call->effect.has_written && !ran->is_renewal)
      facts.insert(ran->call->shape);
  }
  return fmt::format("{} {} {}", replies_in(judged).english(), judged.ran.rows.stock,
                     fmt::join(facts, ", "));
}

std::optional<Judged> RaceRun::try_schedule(const Lineup& lineup, Strategy& strategy, bool counts) {
  auto judged = judge.attempt(lineup, strategy);
  if (judged) take_in(*judged, counts);
  return judged;
}

void RaceRun::take_in(const Judged& judged, bool counts) {
  const auto& ran = judged.ran;
  const auto& lineup = judged.lineup;
  // Even a void schedule has really happened, and a replay confirms what it shows.
  if (ran.log.trouble == Trouble::none) findings.consider(judged);
  if (judged.awaits_comparison && !ran.log.is_void) waiting_.push_back(judged);
  if (waiting_.size() >= most_waiting) compare_waiting();
  if (!ran.pending_in.empty() && (ran.may_come_due || !ran.log.was_hurried))
    context.gaps.push_back(
        {Gap::Kind::work_owed,
         Message("doubt.work-pending",
                 {{"queues", ran.pending_in},
                  {"advice", Message(ran.lacks_consumer ? "note.consumer-left"
                                                        : "note.wait-for-consumers")}})});
  const bool is_sound = ran.log.trouble == Trouble::none && !ran.log.is_void;
  if (counts && is_sound) ++report.schedules;
  if (!is_sound || ran.log.has_fault() || lineup.requests.size() < race.requests.size()) return;
  if (counts) ++report.outcomes[replies_in(judged)];
  if (!lineup.is_on_one_node) witnesses.add(ran.log);
  results.insert(result_of(judged));
  if (retries.empty() && !lineup.outwaits_rival && !ran.log.retry.empty())
    retry_opening = {lineup, ran.log.moves()};
  if (!ran.log.retry.empty()) retries.insert(ran.log.retry);
  for (const auto& entry : ran.log.entries) {
    if (entry.ran() && entry.request != no_request) changed.add(entry.ran()->call->effect.changed);
  }
  const bool has_waited = std::ranges::any_of(ran.log.entries, &LogEntry::is<LogEntry::Blocked>);
  if (counts && (has_waited || judged.audit.statistics.met_held_lock > 0)) ++report.contended;
}

void RaceRun::compare_waiting() {
  for (auto& judged : std::exchange(waiting_, {})) {
    if (findings.has_violation()) return;
    judge.compare_with_serial_runs(judged);
    for (const auto finding : {Finding::not_serial, Finding::race_error})
      findings.consider(judged, finding);
  }
}

void RaceRun::check_state() {
  if (context.keeps_memory || !stage.restores() || warm_up.repeats_itself()) return;
  context.keeps_memory = true;
  throw StartOver();
}

void RaceRun::start_clock() {
  began_ = steady_now();
  waited_before_ = context.waited;
}

std::size_t RaceRun::violations() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      findings.found(), [&](Finding one) { return context.is_violation(one); }));
}

bool RaceRun::has_found_enough(std::size_t known_violations) {
  const auto& options = context.options;
  if (violations() <= known_violations || options.keeps_going ||
      !std::ranges::includes(context.found, options.expected))
    return false;
  const auto found_at = found_at_.try_emplace(known_violations, steady_now()).first->second;
  return !stage.restores() || steady_now() - found_at > time_after_violation;
}

void RaceRun::hand_over(ServiceReport& whole, RunSummary& summary) {
  report.found = findings.found();
  if (report.schedules > 0 || report.preemptions >= 0 || !report.found.empty())
    whole.races.push_back(report);
  findings.hand_over(whole, summary);
}

}  // namespace seckill::racing
