#pragma once

#include "sim/service/crowd.h"
#include "sim/service/schedule_runner.h"

namespace seckill {

// After a fault, consumers have this long to write an order that was accepted before it.
inline constexpr auto longest_recovery = std::chrono::seconds(10);

// The test that the user asked for cannot take place. The text says why.
class Inconclusive : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What the parts of the driver share.
struct ServiceContext {
  const Service& service;
  const Sale& sale;
  const ServiceOptions& options;
  const ServiceListener& listener;
  RunningService& running;
  ServiceState& state;
  LearntBehaviour learnt;
  bool writes_late = false;        // An order's row came well after its reply.
  bool rows_stayed_wrong = false;  // A schedule's rows did not add up, however long we waited.
  bool rows_stayed_wrong_after_fault = false;
  bool keeps_memory = false;  // Its nodes remember something that a restore does not undo.
  Duration restart_time{};    // of restarts and real waits, which count toward no time limit
  std::vector<FaultReport> faults = {};
  std::optional<Response> sold_out_reply = {};  // what a buyer was told at a stock of 0
  // Some work stayed in it after a fault, however long we waited.
  std::string unfinished_queue = {};
  std::string stuck_after_unlock = {};  // likewise, after our own test of the unlock
  Duration listened_again{};            // for pollers, after a lone request had hinted at one

  void note_wrong_rows(const ScheduleLog& log) {
    if (log.tests_unlock()) return;  // That says nothing about the user's faults.
    (log.has_fault() ? rows_stayed_wrong_after_fault : rows_stayed_wrong) = true;
  }
};

// One schedule that has run, and the state that it left.
struct RanSchedule {
  ScheduleLog log;
  // Of a sale's race.
  std::int64_t stock_before = 0;
  SaleRows rows = {};                   // only those of this race's buyers
  std::vector<OrderRow> new_rows = {};  // those that the racing requests placed
  bool was_hurried = false;   // Its rows did not add up, and were not given the full time.
  bool awaits_claim = false;  // A consumer may yet take over its work, later than we waited.
};

// Gives each schedule of a race the same kind of state to start from.
class RaceStage {
 public:
  explicit RaceStage(ServiceContext& context) : context_(context) {}
  virtual ~RaceStage() = default;

  // Returns why the race cannot be run; empty if it can.
  virtual std::string prepare(const Race& race) = 0;
  // Whether every schedule starts from the very same state.
  virtual bool restores() const = 0;
  // Runs these of the race's requests, each on its own node if there are enough. Nothing if the
  // buyers or the stock have run out.
  std::optional<RanSchedule> run(const Race& race, const std::vector<int>& requests,
                                 Scheduler& scheduler, bool learns = false, int first_node = 1);

  // Runs just after the state has been made ready, once.
  std::function<void()> before_next_schedule;
  bool confirms = false;  // The schedule is to confirm a finding, so its rows get the full time.

  // How long rows that do not add up are given to change.
  Duration patience_after(const ScheduleLog& log, bool learns = false) const;

 protected:
  // Makes the state ready. Returns what to add to each request's buyer, and the sale's rows so far.
  struct Start {
    int buyer_offset = 0;
    SaleRows rows;                  // that were there before this race's buyers came
    std::vector<OrderRow> earlier;  // those, and what `before` has placed
  };
  virtual std::optional<Start> start(const Race& race, const std::vector<int>& requests) = 0;
  virtual void end(const Race& /*race*/, const RanSchedule& /*ran*/) {}

  ServiceContext& context_;

 private:
  void read_rows(const ScheduleLog& log, const Start& from, Duration patience, RanSchedule& ran);
};

// For a service whose state we can put back.
class RestoringStage final : public RaceStage {
 public:
  using RaceStage::RaceStage;

  std::string prepare(const Race& race) override;
  bool restores() const override { return true; }

 private:
  std::optional<Start> start(const Race& race, const std::vector<int>& requests) override;

  Start prepared_;
};

// For a sale whose database we cannot see. Each schedule takes buyers who have not come before.
class FreshBuyerStage final : public RaceStage {
 public:
  FreshBuyerStage(ServiceContext& context, Crowd& crowd, std::int64_t stock)
      : RaceStage(context), crowd_(crowd), rows_{{}, stock} {}

  std::string prepare(const Race& /*race*/) override { return ""; }
  bool restores() const override { return false; }

  // Later schedules leave this many buyers, and this much stock, untouched.
  void reserve(int buyers, std::int64_t stock);
  // Lets the crowd buy until one unit is left, if it can do so and leave two buyers.
  bool sell_down_to_last_unit();
  // While this is on, a schedule's extra orders are our own doing, and are left out of the sale.
  void excuse_extra_orders(bool excuses) { excuses_ = excuses; }
  // The sale's rows, as the audit is to see them.
  SaleRows without_excused(SaleRows rows) const;

 private:
  std::optional<Start> start(const Race& race, const std::vector<int>& requests) override;
  void end(const Race& race, const RanSchedule& ran) override;

  Crowd& crowd_;
  SaleRows rows_;  // as last read
  int buyers_used_ = 0, reserved_buyers_ = 0;
  std::int64_t reserved_stock_ = 0;
  bool excuses_ = false;
  std::vector<OrderRow> excused_;
};

// What each of its buyers was told.
std::vector<Promise> promises_in(const ScheduleLog& log, const RunningService& running);
// Whether a request's work was fetched twice, and the same INSERT ran after each fetch.
bool was_written_twice(const ScheduleLog& log);
// The numbers of all of a race's requests.
std::vector<int> all_requests_of(const Race& race);

}  // namespace seckill
