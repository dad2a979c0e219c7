#pragma once

#include <set>
#include <string>

#include "sim/audit/coverage.h"
#include "store/base/messages.h"

namespace seckill {

namespace exit_code {
inline constexpr int passed = 0, failed = 1, usage = 2, inconclusive = 3, environment = 4,
                     interrupted = 130;
}  // namespace exit_code

// What the user wants of a sale: --expect, --fail-on and --forbid.
struct Expectation {
  std::set<Finding> expected, fail_on, forbidden;
  bool expects_clean = false;
};

struct Verdict {
  // The one rule by which every command turns evidence into a verdict. A violation outranks a
  // doubt.
  static Verdict of(const Findings& found, const Coverage& coverage,
                    const Expectation& expectation);

  bool violated() const { return !violations.empty(); }
  bool inconclusive() const { return !violated() && !doubts.empty(); }
  std::string_view name() const {
    if (violated()) return "violated";
    return inconclusive() ? "inconclusive" : "clean";
  }
  bool checked(Finding finding) const;
  std::set<Finding> kinds() const;  // of violation
  int exit_code() const;
  // One line in English, for logs: "violated: duplicate-order (2)".
  std::string summary() const;

  std::map<Finding, std::int64_t> violations, warnings;
  std::vector<Message> doubts;  // why finding nothing would prove nothing
  // What could not have shown here, and why not. Each name is a finding's, `sql-races` or
  // `same-node-races`.
  std::vector<std::pair<std::string, Message>> not_checked;
  Expectation expectation;
  std::set<Finding> missing;  // expected, and not found
};

std::string names_of(const std::set<Finding>& some);

}  // namespace seckill
