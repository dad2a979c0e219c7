#include "cli/commands/judge.h"

#include "cli/commands/advice.h"
#include "cli/report/coverage_text.h"

namespace seckill {

Result judge(Audit audited, const Expectation& expectation, Excerpts excerpts, const Plan* plan) {
  auto found = audited.found;
  for (const auto& [finding, count] : audited.found_in_races)
    found[finding].count = std::max(found[finding].count, count);
  Result result{Verdict::of(found, audited.coverage, expectation), audited.coverage};
  for (const auto finding : result.verdict.kinds()) {
    const auto cause = audited.causes.find(finding);
    const Cause in_a_race{"unknown", {"why.found-by-race"}, {{{"advice.replay-the-trace"}}}};
    result.explanations.emplace(
        finding, explain(cause == audited.causes.end() ? in_a_race : cause->second, finding, plan));
  }
  if (excerpts == Excerpts::whole) {
    result.stories = whole_story_of(audited.excerpt, audited.found);
  } else if (excerpts == Excerpts::always || !audited.found.empty()) {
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
