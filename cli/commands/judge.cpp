#include "cli/commands/judge.h"

#include "cli/commands/advice.h"
#include "cli/report/coverage_text.h"

namespace seckill {

Result judge(Audit audited, const Expectation& expectation, Excerpts excerpts, const Plan* plan) {
  Result result{Verdict::of(audited.found, audited.coverage, expectation), audited.coverage};
  for (const auto finding : result.verdict.kinds())
    result.explanations.emplace(finding, explain(audited.causes.at(finding), finding, plan));
  if (excerpts == Excerpts::whole) {
    result.stories = whole_story_of(audited.excerpt, audited.found);
  } else if (excerpts == Excerpts::always || result.verdict.violated()) {
    result.stories = stories_of(audited.excerpt, audited.found);
  }
  result.notes = expiry_notes(result.coverage.timing);
  result.timed = excerpts != Excerpts::whole;
  audited.excerpt = {};
  result.audit = std::move(audited);
  return result;
}

Result judge(const RunRecord& record, const Expectation& expectation, Excerpts excerpts,
             const Plan* plan) {
  auto audited = audit(record.final_state, &record.history, excerpts);
  if (!record.whole) audited.found.clear();
  auto result = judge(std::move(audited), expectation, excerpts, plan);
  result.notes.insert(result.notes.end(), record.notes.begin(), record.notes.end());
  result.labels = record.labels;
  return result;
}

}  // namespace seckill
