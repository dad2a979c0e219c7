#pragma once

#include "sim/service/learnt_behaviour.h"
#include "sim/service/scheduler.h"
#include "sim/service/service_state.h"

namespace seckill {

// Runs one schedule. It holds every call of the racing requests, and lets them go one at a time as
// a scheduler chooses. A call belongs to the request that was sent to its node.
class ScheduleRunner final : private Relay::Observer {
 public:
  // With `learns`, it waits after the last reply to see whether any work follows.
  ScheduleRunner(RunningService& running, ServiceState& state, LearntBehaviour& learnt,
                 const Sale& sale, std::vector<Entrant> entrants, bool learns = false);
  ScheduleRunner(const ScheduleRunner&) = delete;
  ~ScheduleRunner() override { running_.relay().observe(nullptr); }

  // Call it once. After a divergence the requests finish without preemptions.
  ScheduleLog run(Scheduler& scheduler);

 private:
  using State = Racer::State;

  // What only the runner knows of a racer.
  struct Progress {
    int ticket = 0;
    std::shared_ptr<ProxiedCall> call = {};  // that is held, or under way
    Duration last_heard{}, next_probe{};
    std::optional<Duration> replied = {};
    int calls_after_reply = 0;
    bool died = false, stalled = false, paused = false, in_transaction = false;
    bool is_silent = false, said_to_wait = false;
    std::string unloaded_script = {};                 // Redis answered NOSCRIPT to it.
    std::set<RedisKey> locks = {};                    // that it has taken and not removed
    std::map<RedisKey, std::string> refused_by = {};  // unchanged since, with the call that met it
    std::map<std::string, int> repeats = {};          // of each call, since another request moved
  };
  // A call that is followed.
  struct Watched {
    int request;
    bool by_background;
    std::vector<std::pair<std::int64_t, Reply>> before = {};  // each key's expiry and value
    Duration started{};
  };

  bool arrives(const std::shared_ptr<ProxiedCall>& call) override;
  void answered(const std::shared_ptr<ProxiedCall>& call) override;
  bool is_idle_work(const ProxiedCall& call);
  int sender_of(const ProxiedCall& call) const;
  void hold(int request, const std::shared_ptr<ProxiedCall>& call);
  void let_go(const std::shared_ptr<ProxiedCall>& call);
  std::vector<std::pair<std::int64_t, Reply>> read_keys(const StoreCall& call);
  std::vector<KeyReading> readings_after(const StoreCall& call, const Watched& watched);
  void follow_keys(int request, const StoreCall& call, const std::vector<KeyReading>& readings);

  // Waits until every request is held, blocked or done.
  void settle(std::optional<int> expected);
  void look_at(int request);
  void look_at_blocking(int request);
  bool awaits_more_work(int request) const;
  void update_waiting();
  bool move_unchosen();
  void make(const ServiceMove& move);
  void step(int request);
  ScheduleLog finish();

  // These are in schedule_faults.cpp.
  void strike(int request, FaultKind kind, Step step);
  void stall(int request, FaultKind kind, Step step);
  void crash(int request);
  std::int64_t lease_left(int request);
  void end_leases(int request);
  void resume(int request);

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
  std::set<std::int64_t> idle_sessions_;  // in a transaction that no request began
  int last_ = no_request;
  std::int64_t sequence_ = 0;
  Duration start_, clock_{};
};

// A call without its values, by which it is known again in another run.
std::string label_of(const StoreCall& call);
// Listens to the nodes for a moment, and returns the labels of what they keep sending unasked.
std::set<std::string> listen_while_idle(RunningService& running);

}  // namespace seckill
