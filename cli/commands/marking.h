// Marks one student's file against a rubric.
#pragma once

#include "cli/config/rubric.h"
#include "cli/report/marks.h"

namespace seckill {

class Marker {
 public:
  // Every file has this check first: that it can be read, compiles, and ends without an error.
  static constexpr const char* runs = "runs";

  // `flags` are those of `grade`. UsageError if they are wrong for any file.
  Marker(Rubric rubric, Settings flags);

  std::vector<std::string> check_names() const;
  // A script that never ends may end the process.
  std::vector<CheckResult> mark(const std::string& file) const;
  CheckResult does_not_run(const std::string& file, const std::string& why) const;

 private:
  Settings settings_for(const std::string& file) const;
  std::string command_for(const std::string& file, const std::string& check) const;
  CheckResult run_trials(const Rubric::Check& check, const std::string& file,
                         const Sale& sale) const;
  void search(const Rubric::Check& check, const std::string& file, CheckResult& result) const;
  void refuse_general_error(const Sale& sale) const;

  Rubric rubric_;
  Settings flags_;                     // those that describe a sale
  std::vector<Rubric::Check> wanted_;  // all of the rubric's, unless --check names some
};

}  // namespace seckill
