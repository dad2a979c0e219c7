#include "cli/commands/commands.h"
#include "cli/config/toml_table.h"
#include "cli/report/terminal.h"
#include "sim/live/live.h"

namespace seckill {

Settings settings_of(const Invocation& invocation) {
  if (invocation.operands.empty()) return invocation.flags;
  return overlay(invocation.flags, read_scenario(invocation.operands.front()));
}

std::pair<Result, RunRecord> run_sale(const Plan& plan, Excerpts excerpts) {
  ProgressLine progress;
  auto record = run_live(plan.sale, plan.redis, [&](int done, int all) {
    progress.show(done, all, say("progress.requests"));
  });
  auto result = judge(record, plan.expectation, excerpts, &plan);
  result.source = "seckill-sim run";
  result.title = plan.title;
  result.config = plan.sale_settings();
  if (plan.redis.own) result.config["redis"] = {{plan.redis.own->shown()}};
  result.repeat = command_line("run", plan.settings);
  return {std::move(result), std::move(record)};
}

int run_command(const Invocation& invocation) {
  const Plan plan(settings_of(invocation), Engine::live);
  const ResultWriter writer(plan.outputs);
  const auto [result, record] = run_sale(
      plan, plan.sale.faults.empty() || plan.outputs.json ? writer.excerpts() : Excerpts::always);
  return writer.write(result, &record);
}

}  // namespace seckill
