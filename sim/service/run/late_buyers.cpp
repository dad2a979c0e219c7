#include "sim/service/run/late_buyers.h"

namespace seckill::racing {
namespace {

// A check of the stock that is off by one lets the first of them in.
constexpr int late_buyers = 2;
constexpr int most_units_to_sell = 1000;

// Whether no consumer had written SQL before the reply, and some is written after it. Of a database
// that is not ours we see nothing, so there any store counts.
bool writes_after_reply(const ScheduleLog& log, bool sees_sql) {
  const auto writes = [&](const LogEntry& entry) {
    const auto* call = entry.ran() ? entry.ran()->call.get() : nullptr;
    return call && entry.request != no_request && call->effect.has_written &&
           (call->sent.store == Store::sql || !sees_sql);
  };
  const auto reply = std::ranges::find_if(log.entries, &LogEntry::is<LogEntry::Replied>);
  return std::any_of(reply, log.entries.end(), writes) &&
         std::none_of(log.entries.begin(), reply,
                      [&](const LogEntry& entry) { return entry.column > 0 && writes(entry); });
}

Race race_of_late_buyers(const Service& service, int stock) {
  Race race{.name = "late-buyers", .stock = stock};
  for (int buyer = 1; buyer <= stock + late_buyers; ++buyer)
    (buyer < stock ? race.before : race.requests).emplace_back(service.request).user = buyer;
  return race;
}

MeaningOf202 meaning_in(const RanSchedule& ran, const Response& accepted) {
  if (ran.rows.stock > 0 || ran.log.trouble != Trouble::none) return MeaningOf202::unclear;
  const auto first = ran.replies.size() - late_buyers;
  for (auto late = first; late < ran.replies.size(); ++late) {
    if (!tells_of_stock(ran.replies[late], ran.responses[late].status))
      return MeaningOf202::unclear;
    if (!ran.succeeded(late) || ran.responses[late].status != http_accepted)
      return MeaningOf202::ordered;
  }
  // A refusal may have the status 202 too. Unlike a ticket's number, it is the same for both.
  return rule_that_tells_apart(ran.responses[first], ran.responses.back(), accepted).empty()
             ? MeaningOf202::queued
             : MeaningOf202::ordered;
}

}  // namespace

void note_acceptance(Context& context, const RanSchedule& lone) {
  if (!writes_after_reply(lone.log, context.running.database() != nullptr)) return;
  context.orders_after_reply = true;
  if (lone.responses.front().status == http_accepted && !context.meaning_of_202)
    context.meaning_of_202 = MeaningOf202::untried;
}

void send_late_buyers(Context& context, RestoringStage& stage, const RanSchedule& lone) {
  auto& state = context.state;
  const int room = std::min(context.sale.users - late_buyers, most_units_to_sell);
  const auto stock = state.can_set_stock() ? std::min(1, room) : lone.stock_before;
  if (context.meaning_of_202 != MeaningOf202::untried || !lone.succeeded(0) || stock < 0 ||
      stock > room)
    return;
  context.listener.progress(0, 0, say("progress.late-buyers"));
  // A node may count the stock in its memory. So all buyers come to one that has just read it.
  state.reset(stock);
  state.restart_on_present_state();
  const auto race = race_of_late_buyers(context.service, static_cast<int>(stock));
  auto lineup = Lineup::all_of(race);
  lineup.is_on_one_node = true;
  const auto ran = stage.prepare(race) ? std::nullopt : stage.run_serially(race, lineup);
  context.meaning_of_202 = ran ? meaning_in(*ran, lone.responses.front()) : MeaningOf202::unclear;
  context.running.take_202_for_queued(context.meaning_of_202 == MeaningOf202::queued);
  stage.forget_race();
  state.restart_at_next_restore();
  state.reset(context.sale.stock);
  throw StartOver();
}

void note_turned_away_buyer(Context& context) {
  if (context.meaning_of_202 == MeaningOf202::queued)
    context.meaning_of_202 = MeaningOf202::ordered;
}

bool excuses_missing_rows(Context& context, std::int64_t stock, bool were_serial) {
  if (stock > 0) return false;
  const auto meaning = context.meaning_of_202;
  if (meaning == MeaningOf202::queued) {
    context.note(Message("note.only-queued"));
  } else if (meaning == MeaningOf202::ordered) {
    std::erase_if(context.gaps,
                  [](const Gap& gap) { return gap.text == Message("note.only-queued"); });
    context.note(Message("note.accepted-is-promise"));
  } else if (meaning == MeaningOf202::unclear) {
    context.note(Message("note.accepted-unclear"));
  } else if (meaning == MeaningOf202::untried) {
    context.note(Message("note.accepted-untried", {{"most", most_units_to_sell}}));
  } else if (were_serial && context.orders_after_reply) {
    context.note(Message("note.promised-blindly"));
  }
  return meaning == MeaningOf202::queued;
}

}  // namespace seckill::racing
