// The seam. Locks and flows reach the world through a Host and in no other way, so the same code
// runs on a node's thread and on the explorer's fiber.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lockimpl/step.h"
#include "store/base/clock.h"
#include "store/ledger/ledger.h"
#include "store/session/session.h"

namespace seckill {

inline constexpr int most_masters = 3;

inline std::string lock_name(std::int64_t user) { return "lock:order:" + std::to_string(user); }

struct Identity {
  int node = 1;             // from 1
  int thread = 1;           // from 1 on every node
  std::string node_uuid;    // new each time that a node starts
  std::string prefix = {};  // for every key; keeps runs on one Redis apart

  // What this thread writes into a lock, to say that it is its own.
  std::string owner() const { return node_uuid + "-" + std::to_string(thread); }
};

// What a request knows and the stores don't, told for the history.
enum class Note : std::uint8_t { granted, met_held_lock };

// One thread's view of its node. Any call may block, and any may throw to end the request.
class Host : public Clock {
 public:
  class LockServerClient {
   public:
    explicit LockServerClient(Host& host) : host_(host) {}
    Reply call(const Command& command) const { return host_.send_to_lock_server(command); }

   private:
    Host& host_;
  };

  Host(Identity identity, int retries);
  Host(const Host&) = delete;

  const Identity& identity() const { return identity_; }
  // The number of the request that this thread serves.
  virtual int request() const = 0;
  // The time of day, which agrees with Redis's.
  virtual std::int64_t unix_ms() = 0;
  std::string key(std::string_view name) const {
    return std::string(identity_.prefix).append(name);
  }
  std::string lock_key(std::int64_t user) const { return key(lock_name(user)); }

  // Announces the next step. This is where an engine holds the request, or strikes it.
  void step(Step step);
  // Resends a command whose reply was lost, up to --retries times, each as a step of its own.
  Redis& redis(int master = 0) { return clients_.at(static_cast<std::size_t>(master)); }
  // The MySQL or ZooKeeper that holds this sale's locks. It never resends a command.
  LockServerClient lock_server() { return LockServerClient(*this); }
  Ledger& ledger() { return ledger_; }
  // Once a request has its answer: lets the calls that it gave up on arrive after all. A late
  // unlock matters only when the lease has ended, so it waits for that. Returns whether there were
  // any.
  bool land_late_calls(Duration lease);
  virtual void note(Note note) = 0;
  // In an asynchronous flow: says which order this thread now works on.
  virtual void note_order(std::int64_t id) = 0;
  // Business logic that takes this long.
  virtual void work(Duration duration) = 0;

  // The buyer's mutex within this node.
  virtual void lock_mutex(std::int64_t user) = 0;
  virtual void unlock_mutex(std::int64_t user) = 0;

  // A request has one timer. It ticks on another thread of the node, with that thread's Host,
  // until it is stopped or the tick returns false. No tick is running once stop_timer returns.
  using Tick = std::function<bool(Host&)>;
  virtual void start_timer(Duration period, Tick tick) = 0;
  virtual void stop_timer() = 0;

  // The node's in-memory queue. Adding to it wakes the node's consumer.
  virtual void enqueue(const Order& order) = 0;
  virtual std::optional<Order> dequeue() = 0;
  // Stands for the return of XREADGROUP BLOCK in every node's consumer.
  virtual void wake_consumers() = 0;

 protected:
  Step current_step() const { return step_; }
  virtual void reach(Step step) = 0;
  virtual Reply send(int master, const Command& command) = 0;
  virtual Reply send_to_lock_server(const Command& command) = 0;
  virtual LedgerAnswer send(const LedgerCall& call) = 0;

 private:
  class Client final : public Redis {
   public:
    Client(Host& host, int master) : host_(host), master_(master) {}
    Reply call(const Command& command) override;

   private:
    Host& host_;
    int master_;
  };

  class LedgerClient final : public Ledger {
   public:
    explicit LedgerClient(Host& host) : host_(host) {}
    LedgerAnswer execute(const LedgerCall& call) override;

   private:
    Host& host_;
  };

  struct LateCall {
    Step step;
    std::function<void()> send;
  };

  Reply send_once(int master, const Command& command);

  Identity identity_;
  int retries_;
  Step step_ = Step::read_sale;
  std::array<Client, most_masters> clients_;
  LedgerClient ledger_{*this};
  std::vector<LateCall> late_calls_;
};

}  // namespace seckill
