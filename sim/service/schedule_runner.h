#pragma once

#include "sim/service/idle_traffic.h"
#include "sim/service/named_locks.h"
#include "sim/service/scheduler.h"
#include "sim/service/service_state.h"

namespace seckill {

inline constexpr std::string_view client_gave_up =
    "only a real wait shows whether a lock is renewed, and the client gave up on the command that "
    "we held. Add a [database], so that we can hold a SQL statement, or try pause";

// Runs one schedule. It holds every call of the racing requests, and lets them go one at a time as
// a scheduler chooses. A call belongs to the request that was sent to its node. Work after
// the reply is part of the request, and moves to the node whose consumer has fetched it.
class ScheduleRunner final : private Relay::Observer {
 public:
  // With `learns`, it waits after the last reply to see whether any work follows.
  ScheduleRunner(RunningService& running, ServiceState& state, LearntBehaviour& learnt,
                 const Sale& sale, std::vector<Entrant> entrants, bool learns = false);
  ScheduleRunner(const ScheduleRunner&) = delete;
  ~ScheduleRunner() override;

  // Call it once. After a divergence the requests finish without preemptions. Calls that come
  // during `afterwards`, such as a restarted node's, pass at once and are logged too.
  ScheduleLog run(Scheduler& scheduler,
                  const std::function<void(const ScheduleLog&)>& afterwards = {});

  // What consumers have left undone.
  struct Unfinished {
    std::string queue;  // a key or a table
    bool awaits_claim;  // The service takes over old work, and this has yet to have its turn.
    bool is_still_tried = false;  // A consumer is at it even now, as one that retries without end.
  };
  // For `afterwards`. A fault may make consumers do some work again, so this waits until they rest.
  std::optional<Unfinished> await_consumers(Duration patience);

 private:
  using State = Racer::State;

  // What only the runner knows of a racer.
  struct Progress {
    int node = 0, ticket = 0;
    std::shared_ptr<ProxiedCall> call = {};                     // that is held, or under way
    std::vector<std::shared_ptr<ProxiedCall>> next_calls = {};  // sent without waiting for that one
    // Consumers' fetches that have its work, and wait for their replies.
    std::vector<std::shared_ptr<ProxiedCall>> work = {};
    // While we wait to see whether other nodes' polls bring the same work.
    std::optional<Duration> gathers_until = {};
    std::set<int> nodes_polled = {};
    std::string item = {};  // what its first consumer fetched
    bool has_consumer = false, shares_work = false;
    // The table in which a poll found its work, and a write to it that is not yet committed.
    std::string polled_table = {}, open_mark = {};
    bool has_marked = false;                    // that work as done
    std::shared_ptr<ProxiedCall> late = {};     // It has given this up, and it has yet to arrive.
    std::shared_ptr<ProxiedCall> renewal = {};  // of its timer, held for a fault
    Duration last_heard{}, next_probe{};
    std::optional<Duration> replied = {};
    int calls_after_reply = 0, renewals = 0;
    std::map<RedisKey, int> renewals_of = {};
    std::int64_t session = 0, polling_session = 0;
    bool died = false, struck = false, stalled = false, in_transaction = false;
    bool is_silent = false, said_to_wait = false, got_work = false, wants_renewal = false;
    bool has_news = false, refetched_after_fault = false;
    std::string unloaded_script = {};                 // Redis answered NOSCRIPT to it.
    std::set<RedisKey> locks = {};                    // that it has taken and not removed
    std::map<RedisKey, std::string> refused_by = {};  // unchanged since, with the call that met it
    std::map<std::string, int> repeats = {};          // of each call, since another request moved
    std::map<std::string, int> uses = {};             // of each label
    std::set<std::string> places_passed = {};         // without an error
    std::string last_place = {};
  };
  // A call that is followed.
  struct Watched {
    int request;
    bool by_background;
    std::vector<std::pair<std::int64_t, Reply>> before = {};  // each key's expiry and value
    std::int64_t members = 0;                                 // that its lock had before it ran
    Duration started{};
    bool is_under_way = false, awaits_turn = false;
  };

  // These are in schedule_calls.cpp.
  bool arrives(const std::shared_ptr<ProxiedCall>& call) override;
  void answered(const std::shared_ptr<ProxiedCall>& call) override;
  bool is_idle_work(const std::shared_ptr<ProxiedCall>& call);
  void claim_transaction(int request, std::int64_t session);
  int sender_of(const ProxiedCall& call) const;
  bool names_own_lock(int request, const StoreCall& call);
  bool is_by_timer(int request, const StoreCall& call);
  bool is_sent_ahead(int request, const ProxiedCall& call);
  void take_up(int request, const std::shared_ptr<ProxiedCall>& call);
  void let_next_calls_pass(int request);
  void forget_failed_script(int request);
  void hold(int request, const std::shared_ptr<ProxiedCall>& call);
  void stand_before(int request, const std::string& label);
  void let_go(const std::shared_ptr<ProxiedCall>& call);
  void give_turns();
  void note_answer(int request, const ProxiedCall& proxied, const CallResult& result);
  std::vector<std::pair<std::int64_t, Reply>> read_keys(const StoreCall& call);
  std::vector<KeyReading> readings_after(const StoreCall& call, const Watched& watched);
  void follow_keys(int request, const StoreCall& call, const std::vector<KeyReading>& readings);

  // These are in schedule_workers.cpp.
  void take_delivery(const std::shared_ptr<ProxiedCall>& fetch, const CallResult& result);
  int producer_of(const ProxiedCall& fetch, const CallResult& result);
  void note_poll(const ProxiedCall& poll, bool brought_work);
  bool only_watches(const ProxiedCall& poll, const CallResult& result);
  bool is_gathering(int request);
  bool waits_for_shared_consumers(int request) const;
  bool may_hand_over(int request, const ProxiedCall& fetch);
  void note_new_entries(int request);
  void hand_to_consumer(int request);
  bool awaits_more_work(int request);
  void note_late_work(int request, const StoreCall& call);
  bool was_accepted(int request) const;
  bool has_all_work_ahead(int request);
  const LearntBehaviour::Tail& tail_of(int request) {
    return learnt_.tails[entrant(request).spec->path];
  }

  // These are in schedule_recovery.cpp.
  bool looks_for_unfinished_items(const StoreCall& call) const;
  void note_items_found(const ProxiedCall& look, const CallResult& result);
  std::map<RedisKey, std::int64_t> backlog();
  std::set<RedisKey> queues_with_new_backlog();
  void note_mark(int request, const StoreCall& call, const CallResult& result);
  std::string table_with_unmarked_work() const;
  bool retries_after_unlock_test() const;
  void age_pending_entries();
  bool have_pollers_found_nothing() const;

  // Waits until every request is held, blocked or done.
  void settle(std::optional<int> expected);
  void look_at(int request);
  void look_at_blocking(int request);
  void look_at_silence(int request);
  bool is_another_held(int request) const;
  void update_waiting();
  bool move_unchosen();
  void make(const ServiceMove& move);
  void step(int request);
  void finish();

  // These are in schedule_faults.cpp.
  void strike(int request, FaultKind kind, std::optional<Step> step);
  void strike_call(ProxiedCall& call, int request, FaultKind kind);
  void stall(int request, FaultKind kind, std::optional<Step> step);
  void crash(int request);
  void restart_nodes();
  void land_late_call(int request);
  void resume(int request);

  // These are in schedule_leases.cpp.
  std::int64_t lease_left(const RedisKey& lock);
  std::int64_t lease_left(int request);
  void remove_lock(int request, const RedisKey& lock, bool is_eviction);
  void end_leases(int request);
  void remember_lock(int request, const RedisKey& lock);
  std::int64_t members_of_lock(const StoreCall& acquire);
  void forget_lock(const RedisKey& lock);
  void take_locks_as_stand_in(int request);
  void watch(Duration limit, const std::function<bool()>& has_seen_enough);
  bool watch_renewals(int request, const RedisKey& lock);
  bool await_renewal(int request);
  LearntBehaviour::Renewal renewal_of(int request, const RedisKey& lock);
  void clear_leftovers();

  Duration now();
  void log(int request, decltype(LogEntry::what) what, std::optional<Step> step = {});
  Racer& racer(int request) { return racers_.at(static_cast<std::size_t>(request)); }
  Progress& progress(int request) { return progress_.at(static_cast<std::size_t>(request)); }
  const Entrant& entrant(int request) const {
    return log_.entrants.at(static_cast<std::size_t>(request));
  }
  int size() const { return static_cast<int>(racers_.size()); }

  RunningService& running_;
  ServiceState& state_;
  LearntBehaviour& learnt_;
  const Sale& sale_;
  bool learns_;
  ScheduleLog log_;
  std::vector<Racer> racers_;
  std::vector<Progress> progress_;
  std::map<std::shared_ptr<ProxiedCall>, Watched> watched_;
  // Where nodes poll the database, only a transaction's statements show whose it is. By session:
  std::map<std::int64_t, std::shared_ptr<ProxiedCall>> unclaimed_begins_;
  std::set<std::int64_t> working_sessions_;
  std::map<RedisKey, std::int64_t> first_backlog_;
  std::optional<std::int64_t> claims_when_aged_;
  Duration last_work_{};  // the last call that was no idle one
  std::map<std::pair<int, std::string>, Duration> empty_polls_;  // the last, by node and label
  // How often each node's polls have read the same thing, since anything was written.
  std::map<std::tuple<int, std::string, std::string>, int> idle_reads_;
  std::map<std::string, int> producers_;  // from a stream entry's id to the request that added it
  // By node: the request whose work it has last fetched.
  std::map<int, int> served_by_;
  std::set<RedisKey> stand_ins_locks_;
  NamedLocks named_locks_;
  std::set<int> paused_;  // nodes
  bool is_over_ = false;  // Nothing is held any more.
  int last_ = no_request;
  std::int64_t sequence_ = 0;
  Duration start_, clock_{};
};

// Redis clients give up on a held command after 2 s or more.
inline constexpr auto longest_patience = std::chrono::milliseconds(1200);

}  // namespace seckill
