#include "sim/service/run/late_buyers.h"

namespace seckill::racing {
namespace {

constexpr long http_accepted = 202;
// A check of the stock that is off by one lets the first of them in.
constexpr int late_buyers = 2;
constexpr int most_units_to_sell = 1000;

Race race_of_late_buyers(const Service& service, int stock) {
  Race race{.name = "late-buyers", .stock = stock};
  for (int buyer = 1; buyer <= stock + late_buyers; ++buyer)
    (buyer < stock ? race.before : race.requests).emplace_back(service.request).user = buyer;
  return race;
}

MeaningOf202 meaning_in(const RanSchedule& ran) {
  if (ran.rows.stock > 0) return MeaningOf202::unclear;
  for (auto i = ran.replies.size() - late_buyers; i < ran.replies.size(); ++i) {
    if (!is_answer(ran.replies[i].outcome)) return MeaningOf202::unclear;
    if (!ran.succeeded(i) || ran.responses[i].status != http_accepted) return MeaningOf202::ordered;
  }
  return MeaningOf202::queued;
}

}  // namespace

void note_acceptance(Context& context, long status) {
  if (status == http_accepted && !context.meaning_of_202)
    context.meaning_of_202 = MeaningOf202::untried;
}

void send_late_buyers(Context& context, RestoringStage& stage, std::int64_t opening_stock) {
  const int room = std::min(context.sale.users - late_buyers, most_units_to_sell);
  const auto stock = context.state.can_set_stock() ? std::min(1, room) : opening_stock;
  if (context.meaning_of_202 != MeaningOf202::untried || stock < 0 || stock > room) return;
  context.listener.progress(0, 0, say("progress.late-buyers"));
  const auto race = race_of_late_buyers(context.service, static_cast<int>(stock));
  std::optional<RanSchedule> ran;
  if (!stage.prepare(race)) {
    // A node may count the stock in its memory. So all come to one that has just read it.
    auto lineup = Lineup::all_of(race);
    lineup.is_on_one_node = true;
    context.state.restart_at_next_restore();
    ran = stage.run_serially(race, lineup);
  }
  context.meaning_of_202 = ran ? meaning_in(*ran) : MeaningOf202::unclear;
  if (context.meaning_of_202 == MeaningOf202::queued) context.running.disregard_order_ids();
  stage.forget_race();
  context.state.restart_at_next_restore();
  throw StartOver();
}

bool excuses_missing_rows(Context& context, std::int64_t stock, bool were_serial) {
  if (stock > 0) return false;
  const auto meaning = context.meaning_of_202;
  if (meaning == MeaningOf202::queued) {
    context.note(Message("note.only-queued"));
  } else if (meaning == MeaningOf202::ordered) {
    context.note(Message("note.accepted-is-promise"));
  } else if (meaning) {
    context.note(Message("note.accepted-untried", {{"most", most_units_to_sell}}));
  } else if (were_serial && context.has_background()) {
    context.note(Message("note.promised-blindly"));
  }
  return meaning == MeaningOf202::queued;
}

}  // namespace seckill::racing
