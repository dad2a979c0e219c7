#include "cli/commands/commands.h"
#include "cli/trace_file.h"
#include "sim/live/live.h"
#include "store/text.h"

namespace seckill {

int replay_command(const Invocation& invocation) {
  const auto& file = invocation.operands.front();
  const auto trace = Trace::parse(read_text_file(file, 16 * megabyte), file, invocation.flags);
  const auto& plan = trace.plan;
  const Delivery delivery(plan.outputs);
  const auto record = invocation.live ? replay_live(plan.sale, trace.schedule, plan.redis)
                                      : replay_simulated(plan.sale, trace.schedule);
  auto gate = plan.gate;
  gate.fail_on.insert(trace.finding);  // A warning has a trace only if it was a violation then.
  auto result = Result::of(record, gate, Result::Stories::whole);
  result.source = file;
  result.config = plan.sale_settings();
  result.repeat = command_line("replay " + shell_word(file) + (invocation.live ? " --live" : ""),
                               invocation.flags);
  return delivery.deliver(result, &record, {}, OutputFolder::OldTraces::keep);
}

}  // namespace seckill
