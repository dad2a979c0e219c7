#include "sim/service/run/warm_up.h"

#include "sim/history/log.h"
#include "sim/service/run/late_buyers.h"
#include "sim/service/stores/key_names.h"

namespace seckill::racing {
namespace {

// Whether two of a request's consumers have sent the same INSERT. Then a second row is not the
// fault of the query.
bool was_written_twice(const ScheduleLog& log) {
  std::map<std::string, int> columns;  // by form
  return std::ranges::any_of(log.entries, [&](const LogEntry& entry) {
    const auto* call = entry.ran() ? entry.ran()->call.get() : nullptr;
    return call && call->sent.store == Store::sql && call->effect.has_written &&
           columns.try_emplace(call->form, entry.column).first->second != entry.column;
  });
}

// A wrong query would make a sound service look broken, or hide every duplicate.
void check_order_row(const RunningService& running, const RanSchedule& ran,
                     const RanSchedule* earlier) {
  const std::string rule = say("error.orders-rule");
  if (ran.new_rows.empty()) throw UsageError("error.no-order-row", {{"rule", rule}});
  if (ran.new_rows.size() > 1 && !was_written_twice(ran.log))
    throw UsageError("error.several-order-rows", {{"count", ran.new_rows.size()}, {"rule", rule}});
  const auto& [id, buyer] = ran.new_rows.front();
  const auto row = running.redact(fmt::format("({}, {})", id, buyer));
  const auto& told = ran.replies.front().order_id;
  const auto sent = running.name_of_buyer(ran.entrants.front().buyer);
  if (!told.empty() && std::ranges::count(ran.new_rows, told, &OrderRow::first) == 0)
    throw UsageError("error.other-order-id",
                     {{"id", running.redact(told)}, {"row", row}, {"rule", rule}});
  if (!earlier || earlier->new_rows.empty() ||
      earlier->entrants.front().buyer == ran.entrants.front().buyer)
    return;
  const auto earlier_sent = running.name_of_buyer(earlier->entrants.front().buyer);
  const bool is_swapped =
      id == sent && earlier->new_rows.front().first == earlier_sent && buyer != sent;
  if (is_swapped || earlier->new_rows.front().second == buyer)
    throw UsageError("error.buyers-look-alike", {{"row", row}, {"rule", rule}});
}

bool uses_store(const ScheduleLog& log, Store store) {
  return std::ranges::any_of(log.entries, [&](const LogEntry& entry) {
    return entry.ran() && entry.ran()->call->sent.store == store;
  });
}

// A service need not use both stores. But a node that leaves out what the others use has a store of
// its own.
void check_traffic(const RunningService& running, const std::set<int>& nodes, bool needs_database,
                   bool needs_redis) {
  for (const int node : nodes) {
    if (needs_database && running.stores().traffic(node, *running.database()).wanted_tls)
      throw Inconclusive(Message("doubt.node-wants-tls", {{"node", node}}));
    if (needs_database && running.stores().traffic(node, *running.database()).connections == 0)
      throw Inconclusive(Message("doubt.other-database", {{"node", node}}));
    if (needs_redis && running.stores().redis_traffic(node).connections == 0)
      throw Inconclusive(Message("doubt.other-redis", {{"node", node}}));
  }
}

}  // namespace

std::optional<RanSchedule> WarmUp::run_alone(const Race& race, int request, int node) {
  const auto kind = kind_of(race.requests.at(static_cast<std::size_t>(request)));
  const int nodes = context_.running.nodes();
  const bool is_new =
      !context_.profile.habits().requests.contains(kind) || context_.must_linger.contains(kind);
  context_.listener.progress(0, 0, say("progress.alone", {{"race", race.name}}));
  auto ran = stage_.run_serially(race, {.requests = {request},
                                        .first_node = (node - 1 + nodes * 4 - request) % nodes + 1,
                                        .linger = is_new ? context_.linger : Duration{}});
  if (!ran) return ran;
  context_.must_linger.erase(kind);
  if (ran->log.trouble == Trouble::endless && context_.has_consumers && stage_.restores() &&
      !std::exchange(context_.needs_priming, true))
    throw StartOver();
  if (ran->log.trouble == Trouble::endless) throw Inconclusive(Message("doubt.endless-calls"));
  if (ran->succeeded(0)) context_.profile.learn_debts(ran->log, kind, kinds_.insert(kind).second);
  return ran;
}

// Ids and times differ from run to run, so this has what was written, and not the values.
std::string WarmUp::result_of(const RanSchedule& ran) const {
  std::set<std::string> writes;
  for (const auto& entry : ran.log.entries) {
    const auto* one = entry.ran();
    // A job queue also writes its own records now and then, whatever the request.
    if (one && !one->call->keys.empty() && one->call->sent.runs_script && entry.column > 0 &&
        context_.running.stores().is_of_job_queue(one->call->keys.front().key))
      continue;
    // Whether a new expiry is a renewal depends on the clock.
    if (one && one->call->sent.store == Store::redis && matches(one->call->shape, "p?expire(at)?"))
      continue;
    if (one && entry.request == 0 && one->was_kept && one->call->effect.has_written &&
        !one->call->effect.only_renewed && !one->call->fetches && !one->brings_work)
      writes.insert(one->call->shape +
                    fmt::format(" {}", one->call->keys.empty()
                                           ? ""
                                           : pattern_of(one->call->keys.front().key.second)));
  }
  auto result = fmt::format("{} {} {} {} {}", name_of(ran.replies.front().outcome),
                            ran.responses.front().status, ran.rows.stock, ran.new_rows.size(),
                            fmt::join(writes, ", "));
  for (const auto& [name, what] : context_.invariants().broken_in(race_)) result += " " + name;
  return result;
}

void WarmUp::check_set_up(const RanSchedule& ran, const std::vector<RanSchedule>& earlier) {
  const auto status = ran.responses.front().status;
  // A request that was refused need not have come to a store.
  if (ran.succeeded(0) || status / 100 == 5) served_.insert(ran.entrants.front().node);
  needs_redis_ = needs_redis_ || (race_.stock && context_.service.processes.empty() &&
                                  uses_store(ran.log, Store::redis));
  // A consumer on another node may write the row, so this node need not have come.
  const bool sql_was_seen = !ran.new_rows.empty() || uses_store(ran.log, Store::sql);
  const bool may_do_without_sql =
      !race_.stock && (uses_store(ran.log, Store::redis) || uses_store(ran.log, Store::stub) ||
                       uses_store(ran.log, Store::broker));
  check_traffic(context_.running, served_,
                context_.running.database() && !sql_was_seen && !may_do_without_sql, needs_redis_);
  if (!race_.stock || !ran.succeeded(0)) return;
  // A file without [database] may expect lost-order, so there the audit judges a missing row.
  if (!ran.new_rows.empty() || context_.running.database())
    return check_order_row(context_.running, ran, earlier.empty() ? nullptr : &earlier.back());
  context_.note(Message("note.no-row"));
}

std::vector<RanSchedule> WarmUp::run(SerialOutcomes* serial) {
  const int requests = stage_.restores() ? static_cast<int>(race_.requests.size()) : 1;
  const bool is_first = context_.profile.habits().requests.empty() || !context_.must_linger.empty();
  const int nodes = context_.running.nodes();
  std::vector<RanSchedule> lone;
  for (int turn = 0; turn < std::max({2, requests, is_first ? nodes : 0}); ++turn) {
    const int request = turn % requests;
    auto race = race_;
    auto& spec = race.requests.at(static_cast<std::size_t>(request));
    // In a sale's first race the buyers take turns, so that their rows can be compared.
    if (race.stock && stage_.restores() && is_first && race.before.empty())
      spec.user = std::min(turn % 2 + 1, context_.sale.users);
    if (!stage_.restores()) race.before.clear();
    auto ran = run_alone(race, request, turn % nodes + 1);
    if (!ran) break;
    const auto& own = race_.requests.at(static_cast<std::size_t>(request));
    ran->entrants.front().spec = &own;
    if (spec.user == own.user) {
      results_.try_emplace(request, result_of(*ran));
      if (serial) serial->add(*ran, {.requests = {request}});
    }
    if ((is_first || !race_.stock) && !race_.is_discovered()) check_set_up(*ran, lone);
    if (race_.stock && ran->succeeded(0)) note_acceptance(context_, *ran);
    lone.push_back(std::move(*ran));
  }
  return lone;
}

void WarmUp::check_ok_rule(const std::vector<RanSchedule>& lone, const RanSchedule& both) const {
  const auto has_order = [](const RanSchedule& ran) {
    return ran.succeeded(0) && !ran.new_rows.empty();
  };
  if (context_.meaning_of_202 == MeaningOf202::queued) return;
  if (!race_.stock || both.entrants.size() != 2 || !std::ranges::all_of(lone, has_order) ||
      !both.succeeded(0) || !both.succeeded(1) || both.new_rows.size() != 1)
    return;
  const auto &accepted = both.responses[0], &second = both.responses[1];
  const bool is_repeat = both.entrants[0].buyer == both.entrants[1].buyer;
  const auto& id = both.new_rows.front().first;
  // A service may rightly answer a repeat with the order that the buyer has.
  const bool names_order =
      !both.replies[1].order_id.empty() ||
      (accepted.body.find(id) != std::string::npos && second.body.find(id) != std::string::npos);
  if (is_repeat && (names_order || accepted.status != second.status)) return;
  const auto rule = rule_that_tells_apart(accepted, lone.back().responses.front(), second);
  const auto is_met_by = [&](const RanSchedule& ran) {
    return rule_that_tells_apart(accepted, ran.responses.front(), second) == rule;
  };
  if (rule.empty() || !std::ranges::all_of(lone, is_met_by)) return;
  const auto& running = context_.running;
  throw UsageError(
      "error.refusal-counts-as-success",
      {{"request", is_repeat ? say("error.second-request") : say("error.request-after-last-unit")},
       {"accepted", running.describe(accepted)},
       {"refused", running.describe(second)},
       {"rule", running.redact(rule)}});
}

bool WarmUp::repeats_itself() {
  for (int request = 0; request < std::ssize(race_.requests); ++request) {
    const auto& spec = race_.requests.at(static_cast<std::size_t>(request));
    const auto ran = run_alone(race_, request, request % context_.running.nodes() + 1);
    if (!ran) return true;
    // Twins give the same result.
    const bool is_twin = kind_of(spec) == kind_of(race_.requests.front()) &&
                         spec.user == race_.requests.front().user;
    const auto result = result_of(*ran);
    const auto& first = results_.try_emplace(is_twin ? 0 : request, result).first->second;
    if (first == result) continue;
    log_remark([&] { return fmt::format("alone it gave {}; and then {}", first, result); });
    return false;
  }
  return true;
}

}  // namespace seckill::racing
