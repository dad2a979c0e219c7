// What `grade` has found, and its reports.
#pragma once

#include "cli/report/result_writer.h"

namespace seckill {

struct CheckResult {
  std::string name;
  bool passed = true;
  // Of a failure.
  std::string sentence = {}, command = {};
  std::string summary = {};   // what went wrong, in a line or two
  std::string evidence = {};  // each call that was made, or a timeline
};

struct Submission {
  std::string file;
  std::vector<CheckResult> checks = {};
  std::string source = {};

  std::vector<std::string> failed_checks() const;
  bool passed() const { return failed_checks().empty(); }
};

using Submissions = std::span<const Submission>;

std::string table_of(Submissions all, bool with_evidence);
std::string json_text(std::string_view exercise, Submissions all);
// A column for each of `checks`.
std::string csv_of(Submissions all, const std::vector<std::string>& checks);
// Whether a file that starts like this is such a table.
bool is_our_csv(std::string_view start);
std::vector<JUnitCase> junit_cases_of(Submissions all);
// A page for each student, and report.html, which lists them.
ResultWriter::Files pages_of(std::string_view exercise, Submissions all);

// For passing results between processes.
std::string packed(const std::vector<CheckResult>& checks);
std::vector<CheckResult> unpacked(const std::string& text);

}  // namespace seckill
