#include "cli/report/facts.h"

#include <cmath>
#include <span>

#include "cli/report/captions.h"
#include "cli/report/discoveries.h"
#include "store/base/duration.h"
#include "store/base/messages.h"

namespace seckill {
namespace {

std::string config_value(const Result& result, std::string_view name) {
  const auto found = result.config.find(name);
  std::string text;
  if (found == result.config.end()) return text;
  for (const auto& value : found->second.values) text += (text.empty() ? "" : " ") + value;
  return text;
}

std::string sale_text(const Result& result) {
  std::string text;
  for (const auto* name : {"nodes", "threads", "balance", "users", "attempts", "orders-per-user",
                           "lock", "flow", "lease", "fault", "stall", "shard", "seed"}) {
    const auto value = config_value(result, name);
    if (!value.empty()) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

void add_requests(Facts& facts, const Statistics& statistics, bool saw_locks) {
  std::string by_outcome;
  for (const auto& [outcome, count] : statistics.by_outcome) {
    by_outcome += fmt::format("{}{} {}", by_outcome.empty() ? "" : ", ", count,
                              say(fmt::format("outcome.{}", name_of(outcome))));
  }
  facts.emplace_back(say("label.requests"), fmt::format("{}: {}", statistics.requests, by_outcome));
  std::string by_node;
  for (const auto& [node, its] : statistics.by_node) {
    if (!by_node.empty()) by_node += "; ";
    by_node += say("fact.node", {{"node", node}, {"sent", its.requests}, {"ordered", its.ordered}});
  }
  facts.emplace_back(say("label.by-node"), by_node);
  if (saw_locks)
    facts.emplace_back(say("label.contention"),
                       say("fact.contention", {{"met", statistics.met_held_lock},
                                               {"faults", statistics.faults_fired}}));
}

void add_races(Facts& facts, const Result& result, const ServiceSearch& search) {
  if (!search.database.empty()) facts.emplace_back(say("label.database"), search.database);
  std::ranges::copy(facts_of(search.discoveries), std::back_inserter(facts));
  std::string rows;
  for (const auto& race : search.races) {
    auto found = race.found;
    std::erase_if(found,
                  [&](Finding finding) { return !result.verdict.violations.contains(finding); });
    const auto* within_bound = race.preemptions < 0 ? "fact.race-unfinished" : "fact.race";
    rows +=
        (rows.empty() ? "" : "\n") + say(race.all_orders ? "fact.race-all-orders" : within_bound,
                                         {{"name", race.name},
                                          {"schedules", race.schedules},
                                          {"preemptions", race.preemptions}});
    if (!found.empty()) rows += say("semicolon") + titles_of(found);
    for (const auto& [replies, count] : race.outcomes)
      rows += fmt::format("\n- {} x {}", count, replies.text());
  }
  if (!rows.empty()) facts.emplace_back(say("label.races"), rows);
  if (search.contended() > 0)
    facts.emplace_back(say("label.contention"),
                       say("fact.contended", {{"schedules", search.contended()}}));
  rows.clear();
  for (const auto& tally : search.faults)
    rows += (rows.empty() ? "" : "\n") + say("fact.fault", {{"name", tally.fault.text()},
                                                            {"places", tally.places.size()},
                                                            {"schedules", tally.schedules}});
  if (!rows.empty()) facts.emplace_back(say("label.faults"), rows);
}

void add_offending(Facts& facts, const Result& result, const std::vector<Order>& orders) {
  std::string rows;
  for (const auto& order : std::span(orders).first(std::min(orders.size(), most_offending_shown))) {
    if (!rows.empty()) rows += "\n";
    rows +=
        say("fact.order", {{"order", result.label(order.id)}, {"buyer", result.label(order.user)}});
    if (order.node > 0) rows += say("fact.order-node", {{"node", order.node}});
    if (order.thread > 0) rows += say("fact.order-thread", {{"thread", order.thread}});
  }
  if (orders.size() > most_offending_shown)
    rows += "\n" + say("fact.more-orders", {{"count", orders.size() - most_offending_shown}});
  if (!rows.empty()) facts.emplace_back(say("label.offending"), rows);
}

void add_audit_facts(Facts& facts, const Result& result, const Audit& audit) {
  const auto& statistics = audit.statistics;
  if (statistics.requests > 0)
    add_requests(facts, statistics, !result.search_of_service && !result.coverage.gaps_of_races);
  facts.emplace_back(say("label.orders"),
                     say("fact.orders", {{"orders", audit.orders},
                                         {"stock", audit.initial_stock},
                                         {"left", audit.stock_left},
                                         {"most", audit.most_orders_of_one_buyer}}));
  if (result.timed && statistics.elapsed > Duration{}) {
    const auto rate =
        std::llround(static_cast<double>(audit.orders) / in_seconds(statistics.elapsed));
    facts.emplace_back(say("label.speed"),
                       say("fact.speed", {{"rate", rate},
                                          {"elapsed", rough_text(statistics.elapsed)},
                                          {"p50", rough_text(statistics.latency.p50)},
                                          {"p99", rough_text(statistics.latency.p99)},
                                          {"max", rough_text(statistics.latency.max)}}));
  }
  add_offending(facts, result, audit.offending_orders());
}

}  // namespace

Facts facts_of(const Result& result) {
  Facts facts;
  const bool is_sale = !result.search_of_service || result.search_of_service->is_sale;
  if (!result.config.empty())
    facts.emplace_back(say(is_sale ? "label.sale" : "label.set-up"), sale_text(result));
  if (const auto& search = result.exploration) {
    facts.emplace_back(say("label.search"),
                       say(search->exhaustive ? "fact.search-exhaustive" : "fact.search-partial",
                           {{"states", search->states},
                            {"schedules", search->schedules},
                            {"elapsed", rough_text(search->elapsed)},
                            {"faults", config_value(result, "max-faults")}}));
  }
  if (const auto& search = result.search_of_service) add_races(facts, result, *search);
  if (result.audit) add_audit_facts(facts, result, *result.audit);
  return facts;
}

}  // namespace seckill
