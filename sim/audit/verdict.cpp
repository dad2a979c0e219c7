#include "sim/audit/verdict.h"

namespace seckill {

Verdict Verdict::of(const Findings& found, std::vector<std::string> doubts,
                    const Expectation& expectation) {
  Verdict verdict{{}, {}, std::move(doubts), expectation, expectation.expected};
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
  if (inconclusive()) text += ": " + doubts.front();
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
