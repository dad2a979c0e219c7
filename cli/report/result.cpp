#include "cli/report/result.h"

#include "store/base/duration.h"
#include "store/base/messages.h"

namespace seckill {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

std::string config_value(const Result& result, std::string_view name) {
  const auto found = result.config.find(name);
  std::string text;
  if (found == result.config.end()) return text;
  for (const auto& value : found->second.values) text += (text.empty() ? "" : " ") + value;
  return text;
}

std::string sale_text(const Result& result) {
  std::string text;
  for (const auto* name :
       {"nodes", "threads", "users", "attempts", "lock", "flow", "lease", "fault", "seed"}) {
    const auto value = config_value(result, name);
    if (!value.empty()) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

void add_requests(Facts& facts, const Statistics& statistics) {
  std::string by_outcome;
  for (const auto& [outcome, count] : statistics.by_outcome) {
    by_outcome += fmt::format("{}{} {}", by_outcome.empty() ? "" : ", ", count, name_of(outcome));
  }
  facts.emplace_back(say("Requests", "请求"),
                     fmt::format("{}: {}", statistics.requests, by_outcome));
  std::string by_node;
  for (const auto& [node, its] : statistics.by_node) {
    by_node += (by_node.empty() ? "" : "; ") + say("node {}: {} sent, {} ordered",
                                                   "节点 {}：{} 个，成交 {}", node, its.requests,
                                                   its.ordered);
  }
  facts.emplace_back(say("By node", "各节点"), by_node);
  facts.emplace_back(
      say("Contention", "锁竞争"),
      say("met a held lock: {}; faults fired: {}", "{} 个请求遇到锁被占用；触发故障 {} 次",
          statistics.met_held_lock, statistics.faults_fired));
}

void add_audit(Facts& facts, const Result& result, const Audit& audit) {
  const auto& statistics = audit.statistics;
  if (statistics.requests > 0) add_requests(facts, statistics);
  facts.emplace_back(say("Orders", "订单"),
                     say("{} orders for a stock of {}; stock left {}; at most {} for one buyer",
                         "{} 张订单，初始库存 {}，剩余库存 {}，单个用户最多 {} 张", audit.orders,
                         audit.initial_stock, audit.stock_left, audit.order_facts.most_per_buyer));
  if (result.timed && statistics.elapsed > Duration{}) {
    facts.emplace_back(say("Speed", "性能"),
                       say("{:.0f} orders/s over {}; latency p50 {}, p99 {}, max {}",
                           "每秒 {:.0f} 单，用时 {}；延迟 p50 {}，p99 {}，最大 {}",
                           static_cast<double>(audit.orders) / in_seconds(statistics.elapsed),
                           rough_text(statistics.elapsed), rough_text(statistics.latency.p50),
                           rough_text(statistics.latency.p99), rough_text(statistics.latency.max)));
  }
  std::string rows;
  for (const auto& order : audit.order_facts.offending) {
    rows += say("order {} buyer {}", "订单 {} 用户 {}", result.label(order.id),
                result.label(order.user));
    if (order.node > 0) rows += say(" node {}", " 节点 {}", order.node);
    rows += order.thread > 0 ? say(" thread {}\n", " 线程 {}\n", order.thread) : "\n";
  }
  if (!rows.empty()) facts.emplace_back(say("Offending", "问题订单"), rows.erase(rows.size() - 1));
}

}  // namespace

Result Result::of(const RunRecord& record, const Expectation& expectation, Stories stories) {
  auto audited = seckill::audit(record.final_state, &record.history);
  if (!record.whole) audited.found.clear();
  Result result{Verdict::of(audited.found, audited.doubts, expectation)};
  if (stories == Stories::whole) {
    result.stories = {whole_story_of(record.history, audited.found)};
  } else if (stories == Stories::always || result.verdict.violated()) {
    result.stories = stories_of(record.history, audited.found);
  }
  result.timed = stories != Stories::whole;
  result.notes = record.notes;
  result.labels = record.labels;
  if (audited.orders + audited.stock_left > audited.initial_stock && !result.verdict.violated()) {
    result.notes.push_back(
        say("Orders plus stock left exceed the initial stock: some orders took no stock.",
            "订单数加剩余库存大于初始库存：有些订单没有扣减库存。"));
  }

  result.audit = std::move(audited);
  return result;
}

Facts facts_of(const Result& result) {
  Facts facts;
  if (!result.config.empty()) facts.emplace_back(say("Sale", "场景"), sale_text(result));
  if (const auto& search = result.exploration) {
    facts.emplace_back(
        say("Search", "搜索"),
        say("{}: {} states, {} schedules, {}; max-faults={}",
            "{}：{} 个状态，{} 种调度，用时 {}；max-faults={}",
            search->exhaustive ? say("exhaustive", "已穷尽") : say("not exhaustive", "未穷尽"),
            search->states, search->schedules, rough_text(search->elapsed),
            config_value(result, "max-faults")));
  }
  if (result.audit) add_audit(facts, result, *result.audit);
  return facts;
}

std::string headline_of(const Result& result) {
  const auto& verdict = result.verdict;
  if (verdict.inconclusive())
    return say("INCONCLUSIVE: this proves nothing",
               "无法判定（inconclusive）：这次结果说明不了问题");
  if (verdict.violated())
    return say("VIOLATED: {}", "发现违规（violated）：{}", names_of(verdict.kinds()));
  if (result.exploration) {
    return say("CLEAN: no violation in {} schedules within these bounds",
               "通过（clean）：在此范围内的 {} 种调度中没有发现违规",
               result.exploration->schedules);
  }
  if (!result.audit || result.audit->statistics.requests == 0)
    return say("CLEAN: no violation in the ledger", "通过（clean）：账本中没有发现违规");
  return say("CLEAN: no violation in {} requests", "通过（clean）：{} 个请求中没有发现违规",
             result.audit->statistics.requests);
}

std::vector<std::string> remarks_on(const Result& result) {
  const auto& verdict = result.verdict;
  auto remarks = verdict.doubts;
  if (!verdict.missing.empty())
    remarks.push_back(
        say("Expected, and not found: {}", "预期出现却没有出现：{}", names_of(verdict.missing)));
  if (verdict.missing.empty() && !verdict.expectation.expected.empty()) {
    remarks.push_back(
        say("As expected: {}", "符合预期：{}", names_of(verdict.expectation.expected)));
  }
  if (result.audit && !result.audit->not_checked.empty()) {
    const auto& skipped = result.audit->not_checked;
    remarks.push_back(say("Not checked, for want of history.jsonl: {}",
                          "缺少 history.jsonl，未检查：{}",
                          names_of({skipped.begin(), skipped.end()})));
  }
  const bool sold = result.exploration ? result.exploration->any_order_placed
                                       : result.audit && result.audit->orders > 0;
  if (!sold && verdict.name() == "clean") {
    remarks.push_back(say("No order was placed, so little was tested.",
                          "没有产生任何订单，几乎没有检验到什么。"));
  }
  remarks.insert(remarks.end(), result.notes.begin(), result.notes.end());
  return remarks;
}

}  // namespace seckill
