// What a command has found, ready for any report.
#pragma once

#include "cli/config/plan.h"
#include "cli/story/story.h"
#include "sim/audit/audit.h"

namespace seckill {

struct Result {
  enum class Stories : std::uint8_t { if_violated, always, whole };
  // Audits what an engine has recorded.
  static Result of(const RunRecord& record, const Expectation& expectation, Stories stories);

  // A service's ids and buyers need not be numbers.
  std::string label(std::int64_t number) const {
    return labels.contains(number) ? labels.at(number) : std::to_string(number);
  }

  Verdict verdict;
  std::optional<Audit> audit = {};
  std::optional<Exploration> exploration = {};
  std::vector<Story> stories = {};
  std::vector<std::string> notes = {};
  std::map<std::int64_t, std::string> labels = {};

  std::string source = {};  // its file, or else its command
  std::string title = {};
  std::string narration = {};  // a lesson's
  Settings config = {};
  std::string repeat = {};     // the command that does it again
  bool timed = true;           // false if its times are virtual, or a schedule's
  bool simulated_sale = true;  // false for a user's service, which our flags cannot repair
};

// One lock under one fault.
struct MatrixCell {
  std::string_view lock, fault;
  Result result;
  std::optional<bool> confirmed = {};  // on real processes
};

using Matrix = std::vector<MatrixCell>;

// A result's figures, each with its label.
std::vector<std::pair<std::string, std::string>> facts_of(const Result& result);
// The verdict in a few words, and then what it rests on.
std::string headline_of(const Result& result);
std::vector<std::string> remarks_on(const Result& result);

}  // namespace seckill
