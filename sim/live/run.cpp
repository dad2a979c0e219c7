#include "sim/live/live.h"
#include "sim/live/live_fault_target.h"

namespace seckill {
namespace {

// Lines up the first request of every thread just before its commit, and only then lets them go.
// A race that is open at all is then lost in every run, on any number of cores.
void open_with_a_race(Cluster& cluster) {
  const auto& sale = cluster.sale();
  const StepSet line{Step::commit};
  std::vector<ThreadControl*> wave;
  for (int request = 0; request < std::min(sale.requests(), sale.nodes * sale.threads); ++request) {
    if (sale.own_thread_of(request) > sale.threads) continue;
    wave.push_back(cluster.send(request, line, sale.own_thread_of(request)));
    // The first goes alone, so that those behind it meet whatever it holds at the line.
    if (request == 0) cluster.settle(*wave.front());
  }
  for (const auto* control : wave) cluster.settle(*control);
  // The first buyer commits before the others can take the stock.
  for (int request = 0; request < std::min<int>(sale.attempts, static_cast<int>(wave.size()));
       ++request) {
    auto& control = *wave[static_cast<std::size_t>(request)];
    if (control.state == ThreadControl::State::held && !control.waited)
      cluster.advance(control, StepSet::all());
  }
  for (auto* control : wave) Cluster::set_free(*control);
}

// Faults whose step one buyer's victim does not live to reach pass to the next buyer.
void aim_faults(Cluster& cluster, std::vector<Message>& doubts) {
  const auto& sale = cluster.sale();
  std::vector<AimedFault> faults;
  faults.reserve(sale.faults.size());
  for (const auto& fault : sale.faults) faults.push_back({fault.kind, sale.aim_of(fault)});
  for (int user = 1; user <= sale.users && !faults.empty(); ++user) {
    const auto before = faults.size();
    LiveFaultTarget target(cluster, user);
    inject_faults(target, faults);
    if (const auto& doubt = target.doubt(); doubt && doubts.empty()) doubts.push_back(*doubt);
    if (faults.size() == before) break;
  }
}

// Whether the run is to show what a watchdog does while only its holder stalls.
bool leaves_watchdog_running(const Sale& sale) {
  return !sale.faults.empty() && std::ranges::all_of(sale.faults, [&](const Fault& fault) {
    return fault.kind == FaultKind::slow && sale.aim_of(fault) != Step::renew;
  });
}

}  // namespace

RunRecord run_live(const Sale& sale, const RedisChoice& redis, const Progress& progress) {
  constexpr int most_tries = 3;
  for (int tries = 1;; ++tries) {
    Cluster cluster(sale, redis, Cluster::Pace::free, progress);
    RunSummary summary{.faults_wanted = static_cast<int>(sale.faults.size())};
    if (sale.faults.empty()) {
      open_with_a_race(cluster);
    } else {
      aim_faults(cluster, summary.doubts);
    }
    auto record = cluster.finish(summary);
    // A machine that freezes the watchdog too has turned our `slow` into a `pause`.
    const bool was_frozen = leaves_watchdog_running(sale) && cluster.had_late_renewal();
    if (was_frozen && tries < most_tries) continue;
    if (tries > 1)
      record.notes.push_back(was_frozen ? Message("note.frozen-each-time", {{"tries", tries}})
                                        : Message("note.frozen"));
    return record;
  }
}

}  // namespace seckill
