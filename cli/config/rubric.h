// How an exercise is marked. Each rubric is a file in scenarios/rubrics, built into the program.
#pragma once

#include "cli/config/settings.h"
#include "sim/audit/finding.h"

namespace seckill {

struct Rubric {
  // It fails if one of its trials does, or if a search of its sale shows one of its findings.
  struct Check {
    std::string name, sentence;  // The sentence is for a student who has failed it.
    std::vector<std::vector<std::string>> trials;  // as sim/sale/rehearsal.h reads them
    Settings sale;
    std::vector<Finding> findings;
    std::string only_in_flow;  // empty for any
  };

  // In the chosen language. UsageError if there is no such exercise.
  static Rubric of(std::string_view exercise);

  std::string name;
  std::string script;  // the setting that names a student's file
  Settings settings;   // of every check
  std::vector<Check> checks;
};

}  // namespace seckill
