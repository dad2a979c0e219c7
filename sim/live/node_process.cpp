#include "sim/live/node_process.h"

#include <pthread.h>

#include <thread>

#include "sim/live/live_host.h"

namespace seckill {
namespace {

// A node's share of the round-robin. Requests of the buyers at whom faults aim come last.
class Balancer {
 public:
  Balancer(const Site& site, int node)
      : site_(site),
        node_(node),
        share_((site.sale.requests() - node + site.sale.nodes) / site.sale.nodes) {}

  int next() {
    const int nodes = site_.sale.nodes;
    const int aimed = site_.board.shared().aimed_buyers * site_.sale.attempts;
    const int skipped = (aimed - node_ + nodes) / nodes;
    for (;;) {
      const int turn = site_.board.node(node_).dealt++;
      if (turn >= share_) return no_request;
      const int request = (turn + skipped) % share_ * nodes + node_ - 1;
      if (!site_.board.staged(request)) return request;
    }
  }

 private:
  const Site& site_;
  int node_;
  int share_;
};

// Serves what the main process puts on this seat, until requests are admitted freely.
void serve_assigned(const Site& site, LiveHost& host) {
  auto& shared = site.board.shared();
  auto& seat = host.seat();
  for (;;) {
    seat.bell.wait(
        [&] { return seat.assigned != no_request || shared.admission != Admission::nobody; });
    const int request = seat.assigned;
    if (request == no_request) return;
    host.serve(request);
    seat.stops = StepSet{};
    seat.assigned = no_request;
    seat.state = Seat::State::idle;
    shared.news.ring();
  }
}

// While a fault is being aimed, the crowd must not sell out under the victim and the rival.
// Returns whether the request has borrowed a unit of the spare stock.
bool await_admission(const Site& site, int request) {
  auto& shared = site.board.shared();
  bool borrowed = false;
  shared.door.wait([&] {
    if (shared.admission != Admission::other_buyers) return true;
    if (site.sale.user_of(request) <= shared.aimed_buyers) return false;
    for (auto spare = shared.spare_stock.load(); spare > 0 && !borrowed;) {
      borrowed = shared.spare_stock.compare_exchange_weak(spare, spare - 1);
    }
    return borrowed;
  });
  return borrowed;
}

void serve_requests(const Site& site, LiveHost& host) {
  serve_assigned(site, host);
  if (site.scheduled) return;
  auto& shared = site.board.shared();
  Balancer balancer(site, host.identity().node);
  for (int request = balancer.next(); request != no_request; request = balancer.next()) {
    const bool borrowed = await_admission(site, request);
    if (!host.serve(request) && borrowed) {
      ++shared.spare_stock;
      shared.door.ring();
    }
  }
}

void consume(const Site& site, LiveHost& host) {
  auto& board = site.board.node(host.identity().node);
  for (bool last = false; !last;) {
    last = site.board.shared().admission == Admission::over;
    board.has_work = false;
    host.drain();
    // A steered consumer is held at its next step instead.
    if (!host.seat().stops.load().empty()) continue;
    board.work.wait(
        [&] { return board.has_work || site.board.shared().admission == Admission::over; });
  }
}

[[noreturn]] void run_timers(const Site& site, Node& node, LiveHost& host) {
  auto& seat = host.seat();
  for (;;) {
    if (site.scheduled) seat.bell.wait([&] { return seat.assigned != no_request; });
    const int request = site.scheduled ? seat.assigned.exchange(no_request) : node.due_timer();
    node.tick(request, [&](const auto& timer) { return host.tick(timer); });
    if (!site.scheduled) continue;
    seat.state = Seat::State::idle;
    site.board.shared().news.ring();
  }
}

// Does not return after a failure: the main process will see it, and end the node.
template <class Body>
void reporting_failure(const Site& site, Body body) {
  try {
    body();
  } catch (const std::exception& failure) {
    site.board.report(failure);
    for (;;) pause();
  }
}

// Thousands of threads would not fit a limit on address space with the usual 8 MB stacks.
void tune_threads() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);

#ifndef __SANITIZE_THREAD__  // TSan keeps more than this on each stack.
  pthread_attr_setstacksize(&attributes, std::size_t{512} * 1024);
#endif

  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  // A woken thread then waits its turn instead of preempting the one that is waking a whole batch.
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);
}

// Where nodes fill the cores anyway, each keeps to one: waking a thread on another core costs more
// than a request does. A sale with faults stays free to move, since its timers must not be late.
void settle_on_a_core(const Sale& sale, int node) {
  cpu_set_t cores;
  if (!sale.faults.empty() || sched_getaffinity(0, sizeof cores, &cores) != 0) return;
  if (sale.nodes % CPU_COUNT(&cores) != 0) return;
  int place = (node - 1) % CPU_COUNT(&cores);
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && place-- != 0) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

}  // namespace

int run_node(const Site& site, int number, int life) {
  reporting_failure(site, [&] {
    tune_threads();
    settle_on_a_core(site.sale, number);
    Node node(site, number);
    const auto uuid = site.sale.node_uuid(number, life);
    std::vector<std::thread> threads;
    const auto start = [&](int thread, const std::function<void(const Site&, LiveHost&)>& body) {
      try {
        threads.emplace_back([&, thread, body] {
          reporting_failure(site, [&] {
            LiveHost host(site, node, thread, uuid);
            body(site, host);
          });
        });
      } catch (const std::system_error& cause) {
        site.board.report(EnvironmentError(
            "cannot start {} x {} threads: {}. Raise `ulimit -u` (or `ulimit -v`, the container's "
            "pids.max, kernel.threads-max), or lower --threads",
            site.sale.nodes, site.sale.threads, cause.code().message()));
        for (;;) pause();
      }
    };
    for (int thread = 1; thread <= site.sale.threads; ++thread) start(thread, serve_requests);
    if (site.sale.asynchronous()) start(site.board.consumer_thread(), consume);
    start(site.board.timer_thread(),
          [&](const Site&, LiveHost& host) { run_timers(site, node, host); });
    threads.back().detach();
    threads.pop_back();

    auto& shared = site.board.shared();
    site.board.node(number).ready = true;
    shared.news.ring();
    for (auto& thread : threads) thread.join();
    shared.door.wait([&] { return shared.admission == Admission::over; });
    _exit(0);  // The timer's thread still uses the node.
  });
  return 1;
}

}  // namespace seckill
