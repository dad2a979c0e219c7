#pragma once

#include "sim/service/faults/leases.h"
#include "sim/service/judge/gaps.h"
#include "sim/service/judge/invariants.h"
#include "sim/service/profile/profile.h"
#include "sim/service/run/service_driver.h"
#include "sim/service/system/inconclusive.h"
#include "sim/service/system/service_state.h"

namespace seckill::racing {

// We have learnt something about the service that spoils the race's schedules so far.
class StartOver : public std::exception {};

// A search has passed its deadline by too much, in its lone runs or its replays.
class OutOfTime : public std::exception {};

// The releases that ran while the lock was another's, by their signatures.
struct TestedReleases {
  std::set<std::string>
      at_release;  // The lease ended just before it. We may have played the rival.
  std::set<std::string> with_rival;   // A real request took the lock.
  std::set<std::string> on_one_node;  // That request was on the holder's node.
};

enum class MeaningOf202 : std::uint8_t { untried, unclear, queued, ordered };

// What the phases of a run share.
struct Context {
  const Service& service;
  const Sale& sale;
  const ServiceOptions& options;
  const ServiceListener& listener;
  RunningService& running;
  ServiceState& state;

  // What the service has shown of itself.
  KnownLocks locks;
  Profile profile = {};
  LeaseFacts leases = {};
  bool keeps_memory = false;   // Its nodes remember something that a restore does not undo.
  bool dies_late = false;      // A fault may end one of its processes in a later schedule.
  bool has_accepted = false;   // It has accepted some request of a race.
  bool needs_priming = false;  // Its consumers work only on a node that has served a request.
  bool has_consumers = false;  // Its work passes through a store to any of its nodes.
  Duration listened{};         // to the idle nodes, at the longest
  Duration linger = std::chrono::milliseconds(30);  // after a request's first run alone
  std::set<std::string> must_linger = {};           // kinds of request for which that was too short
  std::optional<Response> sold_out_reply = {};      // what a buyer was told at a stock of 0
  bool orders_after_reply = false;  // A sale's order is written once the buyer has the reply.
  std::optional<MeaningOf202> meaning_of_202 = {};  // if that reply has this status
  std::set<std::string> copies_get_same_work = {};  // processes
  std::set<RedisKey> never_emptied = {};            // queues in which even finished work stays

  // What has been tried, and what has come of it.
  TestedReleases tested_releases = {};
  std::set<std::string> raced_timers = {};
  std::set<std::string> endless_retries = {};  // forms with which a rival outwaited us
  bool has_unsplit_write = false;   // We could not let a rival run within some statement.
  std::string lasting_change = {};  // the label of a call that no restore undoes
  std::vector<FaultReport> faults = {};
  std::set<Finding> found = {};
  Gaps gaps = {};
  Duration waited{};  // for restarts and in real waits, which count toward no time limit

  // Whether the service does anything beside answering requests.
  bool has_background() const {
    const auto& habits = profile.habits();
    return !habits.background.empty() || std::ranges::any_of(habits.requests, [](const auto& row) {
      return !row.second.owed.empty();
    });
  }
  void note(Message text) { gaps.push_back({Gap::Kind::remark, std::move(text)}); }
  void leave_out(std::string_view subject, std::optional<Message> text = {}) {
    gaps.push_back({Gap::Kind::left_out, std::move(text), std::string(subject)});
  }
  bool is_violation(Finding finding) const {
    return !is_warning(finding) || options.fail_on.contains(finding);
  }
  Invariants invariants() const { return {running, state}; }
};

}  // namespace seckill::racing
