#include "cli/commands/commands.h"
#include "store/ledger/ledger_file.h"

namespace seckill {

int audit_command(const Invocation& invocation) {
  const Plan plan(invocation.flags, Engine::live);
  const ResultWriter writer(plan.outputs);
  std::filesystem::path ledger = invocation.operands.front();
  if (std::error_code ignored; std::filesystem::is_directory(ledger, ignored))
    ledger /= "ledger.sqlite";
  const auto state = read_ledger(ledger);
  const auto history_file = ledger.parent_path() / "history.jsonl";
  const auto history = History::in_file(history_file);
  auto audited = audit(state, std::filesystem::exists(history_file) ? &history : nullptr);
  auto result = judge(std::move(audited), plan.expectation, Excerpts::if_found, nullptr);
  result.source = ledger;
  return writer.write(result, nullptr);
}

}  // namespace seckill
