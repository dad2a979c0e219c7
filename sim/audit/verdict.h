#pragma once

#include <set>
#include <string>

#include "sim/audit/finding.h"

namespace seckill {

namespace exit_code {
inline constexpr int passed = 0, failed = 1, usage = 2, inconclusive = 3, environment = 4,
                     interrupted = 130;
}  // namespace exit_code

// What the user wants of a sale: --expect and --fail-on.
struct Expectation {
  std::set<Finding> expected, fail_on;
  bool expects_clean = false;
};

struct Verdict {
  // A violation outranks a doubt.
  static Verdict of(const Findings& found, std::vector<std::string> doubts,
                    const Expectation& expectation);

  bool violated() const { return !violations.empty(); }
  bool inconclusive() const { return !violated() && !doubts.empty(); }
  std::string_view name() const {
    if (violated()) return "violated";
    return inconclusive() ? "inconclusive" : "clean";
  }
  std::set<Finding> kinds() const;  // of violation
  int exit_code() const;
  // One line in English, for logs: "violated: duplicate-order (2)".
  std::string summary() const;

  std::map<Finding, std::int64_t> violations, warnings;
  std::vector<std::string> doubts;
  Expectation expectation;
  std::set<Finding> missing;  // expected, and not found
};

std::string names_of(const std::set<Finding>& some);

}  // namespace seckill
