#pragma once

#include "sim/service/run/race_search.h"

namespace seckill::racing {

// What every run of a service has, whoever chooses its races: the running system, what we have
// learnt of it, and the report so far.
class ServiceRun {
 public:
  ServiceRun(const Service& service, const Sale& sale, const ServiceOptions& options, int nodes,
             const std::optional<ServiceTrace>& its_replay, const ServiceListener& listener);

  // Starts the service and does the work. If that is inconclusive or interrupted, the report says
  // so, and has what was found until then.
  void conduct(const std::function<void()>& work);
  // Runs a race's requests alone, searches their orders, and tries its faults. Returns why it could
  // not; empty if it could.
  std::optional<Message> search(const Race& race, Depth depth, ServiceReport& into,
                                RunSummary& its_summary);
  ServiceReport finish();

  const std::optional<ServiceTrace>& replay;
  std::shared_ptr<Workspace> workspace = std::make_shared<Workspace>();
  RunningService running;
  ServiceState state{running};
  Context context;
  RestoringStage stage{context};
  HistoryWriter history{workspace->path() / "history.jsonl"};
  ServiceReport report{{{}, History::in_memory("")}};
  RunSummary summary;

 private:
  std::optional<Message> search_once(RaceRun& run, const Depth& depth);
  std::optional<Message> rehearse(RaceRun& run, std::vector<RanSchedule>& lone);
  void check_on_new_nodes(RaceRun& run);
  Message refusal_in(const RanSchedule& lone) const;

  Duration opened_{};  // when the first request was sent
  bool has_checked_new_nodes_ = false;
};

}  // namespace seckill::racing
