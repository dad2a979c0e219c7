#include "cli/commands/commands.h"
#include "cli/config/trace_file.h"
#include "store/base/messages.h"

namespace seckill {

std::pair<Result, ResultWriter::Files> explore_sale(const Plan& plan) {
  auto exploration = explore(plan.sale, plan.bounds);
  Findings found;
  std::vector<Story> stories;
  ResultWriter::Files traces;
  for (const auto& [finding, schedule] : exploration.counterexamples) {
    // The search only proposes. What is reported is the audit's finding on the schedule's history.
    const auto record = replay_simulated(plan.sale, schedule);
    const auto audited = audit(record.final_state, &record.history);
    require(record.whole && audited.found.contains(finding), "the audit agrees with the search");
    found[finding] = audited.found.at(finding);
    if (is_warning(finding) && !plan.expectation.fail_on.contains(finding)) continue;
    stories.push_back(whole_story_of(record.history, {{finding, found[finding]}}));
    traces[fmt::format("{}.trace.json", name_of(finding))] = Trace{plan, finding, schedule}.text();
  }
  Result result{Verdict::of(found, exploration.doubts, plan.expectation),
                {},
                std::move(exploration),
                std::move(stories)};
  result.source = "seckill-sim explore";
  result.title = plan.title;
  result.config = plan.sale_settings();
  result.config["max-faults"] = {{std::to_string(plan.bounds.max_faults)}};
  result.config["strategy"] = {{std::string(row_of(strategies, plan.bounds.strategy).name)}};
  result.repeat = command_line("explore", plan.settings);
  result.timed = false;
  if (plan.bounds.max_faults == 0 && !plan.sale.faults.empty()) {
    result.notes.push_back(
        say("With --max-faults 0, no fault was tried.", "--max-faults 为 0，没有注入任何故障。"));
  }
  if (plan.settings.contains("think") && plan.sale.think >= plan.sale.lease()) {
    result.notes.push_back(say(
        "In a search, --think takes no time. For work that outlasts the lease, give --fault slow.",
        "搜索时 --think 不占时间。要模拟业务超过锁的有效期，请加 --fault slow。"));
  }
  return {std::move(result), std::move(traces)};
}

int explore_command(const Invocation& invocation) {
  const Plan plan(settings_of(invocation), Engine::explorer);
  const ResultWriter writer(plan.outputs);
  const auto [result, traces] = explore_sale(plan);
  return writer.write(result, nullptr, traces);
}

}  // namespace seckill
