#pragma once

#include "sim/service/system/rows.h"
#include "sim/service/system/running_service.h"
#include "store/base/messages.h"

namespace seckill::racing {

// A sale's rows and stock, as the file's queries or commands give them.
struct SaleRows {
  std::vector<OrderRow> orders;
  std::int64_t stock = 0;
};

// What the service keeps in its database and in Redis: setting it up, restoring it and reading it.
class ServiceState {
 public:
  explicit ServiceState(RunningService& running) : running_(running), service_(running.service()) {}

  // Loads or resets what the nodes need in order to start, and starts them. Returns what the user
  // should know about their SQL files.
  std::vector<Message> open();
  // Keeps the state that the started nodes have left, which each reset begins from.
  void remember_start();
  // Whether `reset` says what the stock is to be.
  bool can_set_stock() const;
  // Goes back to the state that the started nodes left, and runs the resets and seed-redis. Without
  // a database of ours, that is only as good as the file's `reset` command.
  void reset(std::int64_t stock, const SqlText& races_own = {});
  // Remembers the present state, for restore().
  void remember();
  void restore();
  // Keeps the present state under a name, to which go_back_to() returns.
  void save(const std::string& name);
  void go_back_to(const std::string& name);
  // Sends the file's [[login]] requests for a buyer who has not logged in since the last reset.
  void log_in(int buyer);
  // The next restore then kills the nodes and starts them again, so that they forget what they keep
  // in memory.
  void restart_at_next_restore() { must_restart_ = true; }
  bool must_restart() const;
  // Remembers the present state, and starts the nodes anew on it.
  void restart_on_present_state();
  // As if Redis had restarted empty, and been seeded again.
  void empty_redis();
  // Does nothing without a database.
  void with_remembered_tables(const std::function<void(SqlSnapshot&)>& work);

  SaleRows read_sale();
  // A verdict on the stock is only as good as the state that it starts from, so this checks that
  // there is no order, and that the stock is what `reset` was to make it. Returns the stock.
  std::int64_t check_opening(std::int64_t wanted_stock);
  // An asynchronous service may still be writing. Reads until `is_complete`, or until the rows have
  // not changed for `standstill`.
  SaleRows settle(const std::function<bool(const SaleRows&)>& is_complete, Duration standstill);
  // UsageError, with the file's line and the server's message.
  SqlRows query(const SqlText& sql);

 private:
  void restore_stores(const std::string& name);
  void let_transactions_end();
  void check_queries_early();
  std::vector<OrderRow> read_orders();
  std::int64_t read_stock();

  RunningService& running_;
  const Service& service_;
  std::set<std::string> saved_;
  bool must_restart_ = false;
};

}  // namespace seckill::racing
