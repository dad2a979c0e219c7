#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "sim/history/event.h"

namespace seckill {

// What the audit needs to know beyond the events. Never the lock, the flow or the kind of fault.
struct RunSummary {
  std::string run_id = {};  // as in the ledger
  Duration max_lockout = std::chrono::minutes(1);
  int faults_wanted = 0;
  std::vector<std::string> doubts = {};  // the driver's own reasons why a pass would prove nothing
  bool one_lock = false;                 // All buyers' locks are one key.
  Duration lease = {},
           odd_expiry = {};  // The second is the key's real expiry, if far from the first.
};

// A finished history: an opening line, the lines of events, and a closing line. It lies in a file,
// or in memory if it is small by nature.
class History {
 public:
  static constexpr int format = 2;  // Version 1 is read too.

  static History in_file(std::filesystem::path path) { return History(std::move(path)); }
  static History in_memory(std::string text) { return History(std::move(text)); }

  using Visitor = std::function<void(const Actor&, const Event&)>;
  using Filter = std::function<bool(const Actor&)>;
  // Streams the events of the actors that are `wanted`: each actor's in order, but not all in order
  // of time. UsageError, with the line, if the history is damaged or cut short.
  RunSummary read(const Visitor& visit, const Filter& wanted = {}) const;

  void copy_to(const std::filesystem::path& path) const;

 private:
  using Source = std::variant<std::filesystem::path, std::string>;
  explicit History(Source source) : source_(std::move(source)) {}

  Source source_;
};

}  // namespace seckill
