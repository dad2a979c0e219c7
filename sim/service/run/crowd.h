#pragma once

#include "sim/history/history_writer.h"
#include "sim/service/judge/gaps.h"
#include "sim/service/judge/promises.h"
#include "sim/service/judge/ran_schedule.h"
#include "sim/service/run/deadlock_spacing.h"
#include "sim/service/system/service_state.h"
#include "store/os/interrupt.h"

namespace seckill::racing {

// The whole sale at once, in no order of ours: each buyer's requests together, a few buyers at a
// time.
class Crowd {
 public:
  // No request is sent after one send() has lasted for `time_limit`.
  Crowd(RunningService& running, const Sale& sale, const ServiceListener& listener,
        Duration time_limit)
      : running_(running), sale_(sale), listener_(listener), time_limit_(time_limit) {}

  // Counts a race's requests among the buyers' attempts, where state is not restored between them.
  void count_in(const RanSchedule& ran);
  // Sends the attempts that these buyers have left, and waits for the replies.
  void send(int first_buyer, int last_buyer);

  bool all_have_rows(const std::vector<OrderRow>& rows) const;
  // Whether some buyer was refused, and none of that buyer's requests can have got through.
  bool has_turned_buyer_away() const;
  // Writes every request, and what it was told.
  void write(HistoryWriter& history, const std::vector<OrderRow>& rows, Ids& ids,
             bool sells_out_later) const;
  // Why these replies cannot support a pass, with the details for the reader.
  void assess(Gaps& gaps) const;

 private:
  struct Sent {
    Duration begin, end;
    int node;
    long status = 0;
    JudgedReply reply = {};
  };

  Duration now() const;
  void take_in(int request, const Response& response, const JudgedReply& reply);
  void await_at_most(std::size_t in_flight);
  std::int64_t deadlocks() const;
  std::vector<Promise> promises() const;

  RunningService& running_;
  const Sale& sale_;
  const ServiceListener& listener_;
  Duration time_limit_;
  bool ran_out_of_time_ = false;
  Duration start_ = steady_now();
  std::map<int, Sent> sent_;      // by request
  std::map<int, int> in_flight_;  // from a ticket to its request
  int unanswered_ = 0, timeouts_ = 0, successes_ = 0, troubled_node_ = 1;
  std::map<Message, int> troubles_;
  std::string last_refusal_;
  std::int64_t deadlocks_at_last_answer_ = 0;
  std::optional<DeadlockSpacing> spacing_;
  bool needed_spacing_ = false;
};

}  // namespace seckill::racing
