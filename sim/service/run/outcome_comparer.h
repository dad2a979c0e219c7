#pragma once

#include "sim/service/judge/difference.h"
#include "sim/service/judge/key_values.h"
#include "sim/service/run/race_stage.h"

namespace seckill::racing {

// What a schedule's requests got, and what they changed.
struct RaceOutcome {
  bool was_on_one_node = false;
  Duration length{};  // from its first call to its last
  Duration pause{};   // between the requests of a serial run
  std::set<int> successes;
  std::map<std::string, SqlSnapshot::ChangedRows> tables;
  KeyValues::Changes keys;
  std::map<std::string, int> stub_calls;  // by stub
  // Of a discovered race.
  std::map<int, std::vector<Difference::Part>> writes;  // by each request that has any
  std::map<int, std::string> replies;                   // without their numbers and ids
};

// Reads the outcomes of one race, and compares two of them. It leaves out what the user ignores,
// and what differs from run to run.
class OutcomeComparer {
 public:
  struct Distance {
    std::size_t places;  // the tables and keys that differ
    Difference difference;
  };

  OutcomeComparer(Context& context, const Race& race)
      : context_(context), race_(race), keys_(context.service, race) {}

  // Of the schedule that has just run.
  RaceOutcome outcome_of(const RanSchedule& ran, const Lineup& lineup) const;
  // These two are of the same serial order, so what differs in them is left out from now on.
  void note_differences(const RaceOutcome& one, const RaceOutcome& other);
  std::vector<std::string> varying_columns() const;

  bool has_same_successes(const RaceOutcome& raced, const RaceOutcome& serial) const;
  bool has_same_state(const RaceOutcome& one, const RaceOutcome& other);
  Distance distance(const RaceOutcome& raced, const RaceOutcome& serial);

 private:
  using Rows = std::multiset<std::vector<std::string>>;

  Footprint reads_of(const std::string& table) const;
  bool leaves_out(const std::string& table) const;
  bool is_ignored(const std::string& table, const SqlRows::Column& column) const;
  void add_rows(Rows& rows, const std::string& table, const SqlRows& more) const;
  std::vector<Difference::Part> differing_tables(const RaceOutcome& one, const RaceOutcome& other);
  std::vector<Difference::Part> writes_of(const ScheduleLog& log, int request) const;

  Context& context_;
  const Race& race_;
  std::set<std::pair<std::string, std::string>> generated_;  // a table and a column
  KeyValues keys_;
};

// Such as "A and B".
Message lanes_of(const std::set<int>& requests);

}  // namespace seckill::racing
