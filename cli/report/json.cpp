#include "cli/report/json.h"

#include <nlohmann/json.hpp>

#include "cli/report/discoveries.h"

namespace seckill {
namespace {

Json counts_of(const std::map<Finding, std::int64_t>& counts) {
  auto json = Json::object();
  for (const auto& [finding, count] : counts) json[std::string(name_of(finding))] = count;
  return json;
}

template <class Some>
Json list_of(const Some& some) {
  auto json = Json::array();
  for (const auto finding : some) json.push_back(name_of(finding));
  return json;
}

// What a verdict rests on, and what to do about it.
void add_reasons(Json& json, const Result& result) {
  auto& causes = json["causes"] = Json::object();
  for (const auto& [finding, explanation] : result.explanations)
    causes[std::string(name_of(finding))] = explanation.cause;
  json["doubts"] = in_english(result.verdict.doubts);
  auto& not_checked = json["not_checked"] = Json::array();
  for (const auto& [name, reason] : result.verdict.not_checked) not_checked.push_back(name);
  json["notes"] = in_english(result.notes);
  auto& advice = json["advice"] = Json::object();
  for (const auto& [finding, explanation] : result.explanations) {
    advice[std::string(name_of(finding))] = {{"why", explanation.why.english()},
                                             {"next", explanation.advice.english()},
                                             {"try", explanation.flags}};
  }
}

void add_service_search(Json& json, const Result& result, const ServiceSearch& search) {
  json["schedules"] = search.schedules();
  json["search_s"] = in_seconds(search.elapsed);
  json["broken_invariants"] = search.broken_invariants;
  json["met_held_lock"] = search.contended();
  auto& deciding = json["deciding_calls"] = Json::object();
  for (const auto& [finding, calls] : search.deciding_calls) {
    auto& list = deciding[std::string(name_of(finding))] = Json::array();
    for (const auto& call : calls) {
      list.push_back({{"request", call.sender}, {"call", call.whole}});
      if (!call.source.empty()) list.back()["source"] = call.source;
    }
  }
  if (!search.discoveries.empty()) json["findings"] = json_of(search.discoveries);
  if (!search.untried_pairs.empty()) json["untried_pairs"] = search.untried_pairs;
  if (!search.database.empty()) json["database"] = search.database;
  auto& faults = json["faults"] = Json::array();
  for (const auto& tally : search.faults)
    faults.push_back({{"fault", tally.fault.text()},
                      {"places", tally.places.size()},
                      {"schedules", tally.schedules},
                      {"before", tally.places}});
  auto& races = json["races"] = Json::array();
  for (const auto& race : search.races) {
    auto found = race.found;
    std::erase_if(found,
                  [&](Finding finding) { return !result.verdict.violations.contains(finding); });
    auto counts = Json::object();
    for (const auto& [replies, count] : race.outcomes) counts[replies.english()] = count;
    races.push_back(
        {{"name", race.name},
         {"schedules", race.schedules},
         {"preemptions",
          race.preemptions == all_preemptions ? Json("all") : Json(std::max(0, race.preemptions))},
         {"exhaustive", race.exhaustive},
         {"all_orders", race.all_orders},
         {"search_s", in_seconds(race.search_time)},
         {"outcomes", counts},
         {"violations", list_of(found)}});
  }
}

void add_audit(Json& json, const Result& result, const Audit& audit) {
  const auto& statistics = audit.statistics;
  const auto ms = [](Duration duration) { return static_cast<double>(duration.count()) / 1000; };

  json["orders"] = audit.orders;
  json["initial_stock"] = audit.initial_stock;
  json["stock_left"] = audit.stock_left;
  json["max_orders_per_user"] = audit.most_orders_of_one_buyer;
  auto rows = audit.offending_orders();
  json["offending_orders_total"] = rows.size();
  rows.resize(std::min(rows.size(), most_offending_shown));
  auto& offending = json["offending_orders"] = Json::array();
  for (const auto& order : rows) {
    offending.push_back({{"id", result.label(order.id)},
                         {"user", result.label(order.user)},
                         {"node", order.node},
                         {"thread", order.thread}});
  }
  if (!audit.coverage.has_history) return;
  json["requests"] = statistics.requests;
  json["met_held_lock"] = statistics.met_held_lock;
  json["faults_fired"] = statistics.faults_fired;
  json["elapsed_s"] = in_seconds(statistics.elapsed);
  json["orders_per_s"] = statistics.elapsed > Duration{}
                             ? static_cast<double>(audit.orders) / in_seconds(statistics.elapsed)
                             : 0.0;
  json["latency_ms"] = {{"p50", ms(statistics.latency.p50)},
                        {"p99", ms(statistics.latency.p99)},
                        {"max", ms(statistics.latency.max)}};
  auto& by_outcome = json["outcomes"] = Json::object();
  for (const auto& [outcome, count] : statistics.by_outcome)
    by_outcome[std::string(name_of(outcome))] = count;
  auto& by_node = json["by_node"] = Json::array();
  for (const auto& [node, its] : statistics.by_node) {
    by_node.push_back({{"node", node},
                       {"requests", its.requests},
                       {"answered", its.answered},
                       {"ordered", its.ordered}});
  }
}

}  // namespace

Json json_of(const Result& result) {
  auto json = stamped(result_format);
  if (!result.title.empty()) json["title"] = result.title;
  json["verdict"] = result.verdict.name();
  json["violations"] = counts_of(result.verdict.violations);
  json["warnings"] = counts_of(result.verdict.warnings);
  add_reasons(json, result);
  json["expected"] = list_of(result.verdict.expectation.expected);
  json["exit_code"] = result.verdict.exit_code();
  if (!result.config.empty()) json["config"] = json_of(result.config);
  if (const auto& search = result.exploration) {
    json["exhaustive"] = search->exhaustive;
    json["states"] = search->states;
    json["schedules"] = search->schedules;
    json["elapsed_s"] = in_seconds(search->elapsed);
  }
  if (result.audit) add_audit(json, result, *result.audit);
  if (const auto& search = result.search_of_service) add_service_search(json, result, *search);
  return json;
}

std::string json_text(const Result& result) { return text_of(json_of(result)); }

std::string json_text(const Matrix& matrix) {
  auto json = stamped(result_format);
  for (const auto& cell : matrix) {
    const auto& search = search_of(cell.result);
    Json one{{"lock", cell.lock},
             {"fault", cell.fault},
             {"violations", list_of(cell.result.verdict.kinds())},
             {"exhaustive", search.exhaustive},
             {"states", search.states},
             {"verdict", cell.result.verdict.name()}};
    add_reasons(one, cell.result);
    if (cell.confirmed) one["confirmed"] = *cell.confirmed;
    json["cells"].push_back(one);
  }
  return text_of(json);
}

std::string json_text(std::span<const Result> results,
                      const std::map<std::string, std::string>& skipped) {
  auto json = stamped(result_format);
  const auto passed = std::ranges::count(results, exit_code::passed,
                                         [](const Result& one) { return one.verdict.exit_code(); });
  json["passed"] = passed;
  json["failed"] = std::ssize(results) - passed;
  json["skipped"] = skipped;
  for (const auto& result : results) {
    auto& one = json["scenarios"].emplace_back(json_of(result));
    if (!result.moral.empty()) one["notes"].push_back(result.moral);
    one["file"] = result.source;
    one["passed"] = result.verdict.exit_code() == exit_code::passed;
  }
  return text_of(json);
}

}  // namespace seckill
