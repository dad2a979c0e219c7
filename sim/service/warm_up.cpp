#include "sim/service/warm_up.h"

namespace seckill {
namespace {

// Whether something has worked for a lone request, and we do not know how it heard of it.
bool hints_at_unknown_consumer(const ServiceContext& context, const ScheduleLog& lone) {
  bool has_replied = false, has_late_sql = false, was_fetched = false;
  for (const auto& entry : lone.entries) {
    const auto* logged = std::get_if<LoggedCall>(&entry.what);
    has_replied = has_replied || std::holds_alternative<LogEntry::Replied>(entry.what);
    was_fetched = was_fetched || (logged && logged->brings_work);
    has_late_sql = has_late_sql || (has_replied && logged && logged->call.store == Store::sql &&
                                    !only_frames_work(logged->call));
  }
  return context.learnt.saw_stray_call || (!was_fetched && (has_late_sql || context.writes_late));
}

// A poller may be too slow, or start too late, for the moment that we first listened. Returns
// whether there is one. What was learnt without knowing of it is then forgotten.
bool finds_another_consumer(ServiceContext& context, const LearntBehaviour& before) {
  using namespace std::chrono_literals;
  // A write from another node is sure to have some source, so that is worth a longer wait.
  const Duration wanted = context.learnt.stray_write.empty() ? 2200ms : 5200ms;
  if (context.listened_again >= wanted) return false;
  context.listened_again = wanted;
  auto learnt = before;
  listen_while_idle(context.running, learnt, wanted);
  if (learnt.idle_calls.size() == before.idle_calls.size() && learnt.queues == before.queues)
    return false;
  context.learnt = std::move(learnt);
  context.writes_late = context.rows_stayed_wrong = false;
  return true;
}

// Whether the last run showed that some poll only watches rows. What was learnt while we took it
// for a consumer is then forgotten.
bool finds_a_watcher(ServiceContext& context, LearntBehaviour learnt) {
  bool has_found = false;
  for (auto& [label, idle] : learnt.idle_calls) {
    if (context.learnt.idle_calls.at(label).is_always_answered)
      has_found = !std::exchange(idle.is_always_answered, true) || has_found;
  }
  if (has_found) context.learnt = std::move(learnt);
  return has_found;
}

// A second row is not the query's fault if the request's node and another have sent the same write.
void check_for_second_writer(const ServiceContext& context, const RanSchedule& ran) {
  const auto& write = context.learnt.stray_write;
  const auto is_same_write = [&](const LogEntry& entry) {
    const auto* logged = std::get_if<LoggedCall>(&entry.what);
    return logged && label_of(logged->call) == write;
  };
  if (ran.new_rows.size() < 2 || was_written_twice(ran.log) ||
      std::ranges::none_of(ran.log.entries, is_same_write))
    return;
  throw Inconclusive(context.running.redact(
      fmt::format("One order was placed, and `orders` shows {} new rows. More than one node sent "
                  "this write, so it seems that each of them did the order's work: {}. We did not "
                  "see how they got that work, and cannot search it.",
                  ran.new_rows.size(), write)));
}

// A wrong query would make a sound service look broken, or hide every duplicate.
void check_order_row(const RunningService& running, const RanSchedule& ran,
                     const std::optional<RanSchedule>& earlier) {
  const std::string rule = "`orders` must give one row for each order: its id, and then its buyer";
  if (ran.new_rows.empty())
    throw UsageError(
        "one order was placed, and `orders` shows 0 new rows. {}. If the service writes the row "
        "more than 5 s after its reply, shorten that time for the test",
        rule);
  if (ran.new_rows.size() > 1 && !was_written_twice(ran.log))
    throw UsageError("one order was placed, and `orders` shows {} new rows. {}",
                     ran.new_rows.size(), rule);
  const auto& [id, buyer] = ran.new_rows.front();
  const auto row = running.redact(fmt::format("({}, {})", id, buyer));
  const auto& told = ran.log.replies.front().order_id;
  const auto sent = running.name_of_buyer(ran.log.entrants.front().buyer);
  if (!told.empty() && std::ranges::count(ran.new_rows, told, &OrderRow::first) == 0)
    throw UsageError("the service answered with the order id {}, and `orders` shows the row {}. {}",
                     running.redact(told), row, rule);
  if (!earlier || earlier->new_rows.empty() ||
      earlier->log.entrants.front().buyer == ran.log.entrants.front().buyer)
    return;
  const auto earlier_sent = running.name_of_buyer(earlier->log.entrants.front().buyer);
  const bool is_swapped =
      id == sent && earlier->new_rows.front().first == earlier_sent && buyer != sent;
  if (is_swapped || earlier->new_rows.front().second == buyer)
    throw UsageError(
        "two buyers placed an order each, and the second column of `orders` does not tell them "
        "apart: the second's row is {}. {}",
        row, rule);
}

bool uses_store(const ScheduleLog& log, Store store) {
  return std::ranges::any_of(log.entries, [&](const LogEntry& entry) {
    const auto* logged = std::get_if<LoggedCall>(&entry.what);
    return logged && logged->call.store == store;
  });
}

void check_traffic(const RunningService& running, const std::set<int>& nodes, bool needs_database,
                   bool needs_redis, std::vector<std::string>& notes) {
  const auto uses_redis = [&](int node) { return running.redis_traffic(node).connections > 0; };
  const auto& service = running.service();
  auto settings = service.start;
  for (const auto& [name, value] : service.environment) settings += value;
  for (const int node : nodes) {
    if (needs_database && running.sql_traffic(node).wanted_tls)
      throw Inconclusive(fmt::format(
          "Node {} requires TLS of its database, and ours has none. Turn that off in its settings.",
          node));
    if (needs_database && running.sql_traffic(node).connections == 0)
      throw Inconclusive(
          fmt::format("Node {} served a request and never came to our database, so it may be using "
                      "your own. Give it {{db_url}}, {{jdbc_url}} or {{db_port}}.",
                      node));
    if (uses_redis(node) ||
        (settings.find("{redis_") == std::string::npos && service.lock_keys.empty()))
      continue;
    const auto remark = fmt::format(
        "Node {} served a request and never came to our Redis, so it may be using your own. If it "
        "needs one, give it {{redis_url}} or {{redis_port}}.",
        node);
    if (needs_redis) throw Inconclusive(remark);
    if (std::ranges::count(notes, remark) == 0) notes.push_back(remark);
  }
}

// The race's other requests may go on working after their replies, too.
void learn_other_requests(ServiceContext& context, RaceStage& stage, const Race& race) {
  for (int request = 1; request < std::ssize(race.requests); ++request) {
    if (!context.learnt.tails[race.requests[static_cast<std::size_t>(request)].path]
             .last_place.empty())
      continue;
    SerialScheduler in_turn;
    const auto ran = stage.run(race, {request}, in_turn, true);
    if (ran && !ran->log.succeeded(0)) stage.run(race, {0, request}, in_turn, true);
  }
}

}  // namespace

std::optional<ScheduleLog> warm_up(ServiceContext& context, RaceStage& stage, const Race& race,
                                   std::vector<std::string>& notes) {
  std::optional<ScheduleLog> first;
  std::optional<RanSchedule> earlier;
  std::set<int> served;
  context.learnt.is_warming_up = true;
  const auto learnt_before = context.learnt;
  bool needs_redis = false;  // This same request has used our Redis on some node.
  for (int turn = 0; turn < std::max(2, context.running.nodes()); ++turn) {
    // The sale's buyers take turns, so that their rows can be compared.
    auto lone = race;
    if (race.stock && stage.restores())
      lone.requests.front().user = std::min(turn % 2 + 1, context.sale.users);
    if (!stage.restores() || race.stock) lone.before.clear();
    SerialScheduler alone;
    auto ran =
        stage.run(race.stock ? lone : race, {0}, alone,
                  turn == 0 || context.learnt.tails[lone.requests.front().path].trails, turn + 1);
    if (!ran) break;
    if (finds_a_watcher(context, learnt_before)) return warm_up(context, stage, race, notes);
    if (ran->log.trouble == endless_schedule)
      throw Inconclusive("The calls that followed a single request did not come to an end.");
    if (context.running.database() && hints_at_unknown_consumer(context, ran->log) &&
        finds_another_consumer(context, learnt_before))
      return warm_up(context, stage, race, notes);
    if (ran->log.was_cut_short) {
      const auto pause = context.learnt.longest_pause;
      context.learnt = learnt_before;
      context.learnt.longest_pause = pause;
      context.writes_late = false;
      return warm_up(context, stage, race, notes);
    }
    if (ran->log.responses.front().status != 0 && ran->log.responses.front().status / 100 != 4)
      served.insert(ran->log.entrants.front().node);
    needs_redis = needs_redis || uses_store(ran->log, Store::redis);
    // A consumer on another node may write the row, so this node need not have come.
    const bool sql_was_seen = !ran->new_rows.empty() || uses_store(ran->log, Store::sql);
    check_traffic(context.running, served, context.running.database() && !sql_was_seen, needs_redis,
                  notes);
    ran->log.entrants.front().spec = &race.requests.front();
    if (race.stock && ran->log.succeeded(0)) {
      // A file without [database] may expect lost-order, so there the audit judges a missing row.
      if (!ran->new_rows.empty() || context.running.database()) {
        check_for_second_writer(context, *ran);
        check_order_row(context.running, *ran, earlier);
      } else if (turn == 0) {
        notes.emplace_back(
            "Even a lone order left no row. If the service did write one, `orders` is wrong.");
      }
    }
    if (!first) first = ran->log;
    earlier = std::move(ran);
  }
  if (!race.stock) learn_other_requests(context, stage, race);
  context.learnt.is_warming_up = false;
  context.learnt.longest_pause = {};  // The tails now say how long the work takes.
  return first;
}

}  // namespace seckill
