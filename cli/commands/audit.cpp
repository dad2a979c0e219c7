#include "cli/commands/commands.h"
#include "store/ledger/ledger_file.h"

namespace seckill {
namespace {

Result judge(const std::filesystem::path& ledger, const Gate& gate) {
  auto books = read_ledger(ledger);
  const auto history = ledger.parent_path() / "history.jsonl";
  if (std::filesystem::exists(history)) {
    return Result::of({std::move(books), History::in_file(history)}, gate,
                      Result::Stories::if_violated);
  }
  auto audited = audit(books, nullptr);
  std::vector<std::string> doubts;
  for (const auto finding : audited.not_checked) {
    if (gate.expected.contains(finding) || gate.fail_on.contains(finding)) {
      doubts.push_back(fmt::format("{} cannot be checked without history.jsonl", name_of(finding)));
    }
  }
  auto verdict = Verdict::of(audited.found, doubts, gate);
  return {std::move(verdict), std::move(audited)};
}

}  // namespace

int audit_command(const Invocation& invocation) {
  const Plan plan(invocation.flags, Engine::live);
  const Delivery delivery(plan.outputs);
  std::filesystem::path ledger = invocation.operands.front();
  if (std::error_code ignored; std::filesystem::is_directory(ledger, ignored))
    ledger /= "ledger.sqlite";
  auto result = judge(ledger, plan.gate);
  result.source = ledger;
  return delivery.deliver(result, nullptr);
}

}  // namespace seckill
