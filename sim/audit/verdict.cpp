#include "sim/audit/verdict.h"

namespace seckill {
namespace {

std::vector<Message> doubts_about(const Coverage& coverage) {
  std::vector<Message> doubts;
  doubts.reserve(coverage.driver_doubts.size());
  for (const auto& doubt : coverage.driver_doubts) doubts.push_back(Message::verbatim(doubt));
  if (!coverage.cut_short.empty())
    doubts.push_back({"doubt.cut-short", {{"limit", coverage.cut_short}}});
  if (const auto missed = coverage.faults_wanted - coverage.faults_fired; missed > 0)
    doubts.push_back(
        {"doubt.faults-missed", {{"missed", missed}, {"wanted", coverage.faults_wanted}}});
  for (const auto& fault : coverage.never_fired)
    doubts.push_back({"doubt.never-fired", {{"fault", fault.text()}}});
  for (const auto& [node, requests] : coverage.silent_nodes)
    doubts.push_back({"doubt.silent-node", {{"node", node}, {"requests", requests}}});
  return doubts;
}

std::map<Finding, Message> gaps_in(const Coverage& coverage) {
  std::map<Finding, Message> gaps;
  for (const auto& row : findings) {
    if (row.needs == Needs::history && !coverage.has_history)
      gaps.emplace(row.value, Message("gap.no-history"));
  }
  return gaps;
}

}  // namespace

Verdict Verdict::of(const Findings& found, const Coverage& coverage,
                    const Expectation& expectation) {
  Verdict verdict{
      {}, {}, doubts_about(coverage), gaps_in(coverage), expectation, expectation.expected};
  for (const auto& [finding, reason] : verdict.not_checked) {
    if (expectation.expected.contains(finding) || expectation.fail_on.contains(finding))
      verdict.doubts.push_back({"doubt.needs-history", {{"finding", name_of(finding)}}});
  }
  for (const auto& [finding, evidence] : found) {
    const bool only_warns = is_warning(finding) && !expectation.fail_on.contains(finding);
    (only_warns ? verdict.warnings : verdict.violations)[finding] = evidence.count;
    verdict.missing.erase(finding);
  }
  return verdict;
}

std::set<Finding> Verdict::kinds() const {
  std::set<Finding> kinds;
  for (const auto& [finding, count] : violations) kinds.insert(finding);
  return kinds;
}

int Verdict::exit_code() const {
  if (inconclusive()) return exit_code::inconclusive;
  const bool met = expectation.expected.empty() ? !violated() : missing.empty();
  return met ? exit_code::passed : exit_code::failed;
}

std::string Verdict::summary() const {
  std::string text(name());
  const char* separator = ": ";
  for (const auto& [finding, count] : violations) {
    text += fmt::format("{}{} ({})", separator, name_of(finding), count);
    separator = ", ";
  }
  if (inconclusive()) text += ": " + doubts.front().english();
  if (!missing.empty()) text += "; expected " + names_of(missing);
  if (violated() && expectation.expected.empty()) text += "; expected clean";
  return text;
}

std::string names_of(const std::set<Finding>& some) {
  std::string names;
  for (const auto finding : some) names.append(names.empty() ? "" : ", ").append(name_of(finding));
  return names;
}

}  // namespace seckill
