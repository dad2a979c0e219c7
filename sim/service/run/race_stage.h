#pragma once

#include "sim/service/run/backlog.h"
#include "sim/service/run/context.h"
#include "sim/service/run/crowd.h"

namespace seckill::racing {

// Which of a race's requests a schedule runs, and how.
struct Lineup {
  std::vector<int> requests;
  int first_node = 1;  // of the race's first request; the others follow on the next nodes
  bool is_on_one_node = false;
  std::set<std::size_t> timers = {};  // that race too, beside the consumers
  bool learns = false;                // The requests run one at a time, to show us their calls.
  bool is_patient = false;            // It is to confirm a finding, so all work gets its full time.
  Duration linger{}, pause{};         // as a SchedulePlan has them
  bool outwaits_rival = false;  // A request that waits for its rival gets the time to give up.
  // An experiment of ours, which upsets the service on purpose. We do not wait for its work.
  bool is_trial = false;
  std::optional<KnownLocks::Candidate> planted = {};

  static Lineup all_of(const Race& race);
};

// Gives each schedule of a race the same kind of state to start from, and runs it.
class RaceStage {
 public:
  explicit RaceStage(Context& context) : context_(context) {}
  virtual ~RaceStage() = default;

  // Whether every schedule starts from the very same state.
  virtual bool restores() const = 0;
  // Nothing if the buyers or the stock have run out. The log is void if the schedule has taught us
  // something that it should have been run with.
  std::optional<RanSchedule> run(const Race& race, const Lineup& lineup, Strategy& strategy);
  // Runs the requests one at a time, and again while that is void and the state can be restored.
  std::optional<RanSchedule> run_serially(const Race& race, Lineup lineup);
  // Runs one request on the state as it is.
  RanSchedule run_alone(const Entrant& entrant, Duration linger = {});

  // OutOfTime if a schedule is to begin later than this.
  Duration last_start = Duration::max();
  // Runs just after the state has been made ready, once.
  std::function<void()> before_next_schedule;

 protected:
  // Makes the state ready. Returns what to add to each request's buyer, and the sale's rows so far.
  struct Start {
    int buyer_offset = 0;
    SaleRows rows;                  // that were there before this race's buyers came
    std::vector<OrderRow> earlier;  // those, and what `before` has placed
  };
  virtual std::optional<Start> start(const Race& race, const std::vector<int>& requests) = 0;
  virtual void end(const RanSchedule& /*ran*/) {}

  Context& context_;

 private:
  SchedulePlan plan_for(const std::vector<Entrant>& entrants, const Lineup& lineup,
                        bool is_symmetric) const;
  void execute(RanSchedule& ran, SchedulePlan plan, const Lineup& lineup, Strategy& strategy,
               const std::function<bool()>& has_done_its_work);
  void look_after_processes(LiveSystem& system, const ScheduleLog& log, const Lineup& lineup);
  void note_work_to_come(const LiveSystem& system, const Backlog& backlog, RanSchedule& ran) const;
  void learn_from(RanSchedule& ran, const SchedulePlan& plan, const Lineup& lineup);
  void read_rows(const Start& from, const Lineup& lineup, RanSchedule& ran);
  void refuse_kept_named_lock(const Race& race, const RanSchedule& ran);

  std::set<std::pair<std::string, std::size_t>> watched_timers_;  // after a request of that kind
  bool rows_stayed_wrong_ = false;  // however long we waited for a database that we do not see
};

// For a service whose state we can put back.
class RestoringStage final : public RaceStage {
 public:
  using RaceStage::RaceStage;

  // Returns why the race cannot be run; nothing if it can.
  std::optional<Message> prepare(const Race& race);
  bool is_prepared_for(const Race& race) const { return race_ == &race; }
  void forget_race() { race_ = nullptr; }
  bool restores() const override { return true; }

 private:
  std::optional<Start> start(const Race& race, const std::vector<int>& requests) override;
  void log_in_buyers_of(const Race& race);
  void prime_new_nodes(const Race& race);

  std::set<pid_t> primed_;  // nodes, by their first process
  const Race* race_ = nullptr;
  Start prepared_;
};

// For a sale whose database we cannot see. Each schedule takes buyers who have not come before.
class FreshBuyerStage final : public RaceStage {
 public:
  FreshBuyerStage(Context& context, Crowd& crowd, std::int64_t stock)
      : RaceStage(context), crowd_(crowd), rows_{{}, stock} {}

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
  void end(const RanSchedule& ran) override;

  Crowd& crowd_;
  SaleRows rows_;  // as last read
  int buyers_used_ = 0, reserved_buyers_ = 0;
  std::int64_t reserved_stock_ = 0;
  bool excuses_ = false;
  std::vector<OrderRow> excused_;
};

// The same for two requests that differ only in their buyer.
std::string kind_of(const RequestSpec& spec);
// Those of `now` that are not among `earlier`.
std::vector<OrderRow> rows_added(std::vector<OrderRow> now, const std::vector<OrderRow>& earlier);

}  // namespace seckill::racing
