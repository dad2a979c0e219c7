#include "cli/commands/commands.h"
#include "store/ledger/ledger_file.h"

namespace seckill {
namespace {

Result judge(const std::filesystem::path& ledger, const Expectation& expectation) {
  auto state = read_ledger(ledger);
  const auto history = ledger.parent_path() / "history.jsonl";
  if (std::filesystem::exists(history)) {
    return Result::of({std::move(state), History::in_file(history)}, expectation,
                      Result::Stories::if_violated);
  }
  auto audited = audit(state, nullptr);
  std::vector<std::string> doubts;
  for (const auto finding : audited.not_checked) {
    if (expectation.expected.contains(finding) || expectation.fail_on.contains(finding)) {
      doubts.push_back(fmt::format("{} cannot be checked without history.jsonl", name_of(finding)));
    }
  }
  auto verdict = Verdict::of(audited.found, doubts, expectation);
  return {std::move(verdict), std::move(audited)};
}

}  // namespace

int audit_command(const Invocation& invocation) {
  const Plan plan(invocation.flags, Engine::live);
  const ResultWriter writer(plan.outputs);
  std::filesystem::path ledger = invocation.operands.front();
  if (std::error_code ignored; std::filesystem::is_directory(ledger, ignored))
    ledger /= "ledger.sqlite";
  auto result = judge(ledger, plan.expectation);
  result.source = ledger;
  return writer.write(result, nullptr);
}

}  // namespace seckill
