#include "sim/live/cluster.h"

#include <fcntl.h>

#include <algorithm>

#include "sim/live/node_process.h"
#include "store/interrupt.h"
#include "store/ledger/ledger_file.h"

namespace seckill {

using namespace std::chrono_literals;
using State = Seat::State;

Cluster::Cluster(const Sale& sale, const RedisChoice& redis, Pace pace, Progress progress)
    : workspace_(std::make_shared<Workspace>()),
      run_id_(unique_id()),
      progress_(std::move(progress)),
      site_{sale, Board(sale), pace == Pace::scheduled},
      masters_(site_, *workspace_, redis, run_id_) {
  auto books = sale.opening_books(std::time(nullptr));
  books.run_id = run_id_;
  site_.ledger = workspace_->path() / "ledger.sqlite";
  create_ledger(site_.ledger, books, sale.unique_index);
  share_ledger(site_.ledger);
  site_.history = Descriptor(open((workspace_->path() / "history.jsonl").c_str(),
                                  O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  site_.append(History::opening_line());
  for (int node = 1; node <= sale.nodes; ++node) start_node(node);
  for (int node = 1; node <= sale.nodes; ++node) await_start(node);
}

void Cluster::start_node(int node) {
  if (sale().asynchronous()) {
    consumer(node).stops = StepSet::all();
    consumer(node).state = State::running;
  }
  const int life = lives_[node]++;
  nodes_.insert_or_assign(node, Child::fork([&] { return run_node(site_, node, life); }));
}

void Cluster::await_start(int node) {
  await([&] { return site_.board.node(node).ready.load(); });
  settle(consumer(node));
}

// Gives up when nothing has moved for longer than any healthy request can take.
void Cluster::await(const std::function<bool()>& holds) {
  const auto patience = 45s + sale().think + 2 * sale().wait;
  auto& shared = site_.board.shared();
  std::int64_t moves = -1;
  Duration idle{};
  // Counted in naps and not by the clock, so that Ctrl-Z and fg do no harm.
  for (constexpr auto nap = 20ms; !shared.news.wait_for(nap, holds); idle += nap) {
    check_health();
    if (progress_) progress_(shared.finished, sale().requests());
    if (const auto now = shared.finished + shared.decrements; std::exchange(moves, now) != now)
      idle = {};
    if (idle > patience) {
      throw EnvironmentError(
          "no request has moved for {:.0f} s. Is a node stopped, or the machine overloaded?",
          in_seconds(idle));
    }
  }
  check_interrupt();
}

void Cluster::check_health() const {
  check_interrupt();
  if (site_.board.shared().failure.written) masters_.blame_endless_script();
  site_.board.throw_if_failed();
  const bool over = site_.board.shared().admission == Admission::over;
  for (const auto& [node, process] : nodes_) {
    if (const auto ending = process.ending(); ending && !(over && process.succeeded())) {
      throw EnvironmentError(
          "node {} died unasked, with {}, so there is no verdict. If nobody killed it, look for "
          "an out-of-memory kill in the kernel's log",
          node, *ending);
    }
  }
}

Seat* Cluster::send(int request, StepSet stops, int thread) {
  const auto threads =
      site_.board.seats(sale().node_of(request)).first(static_cast<std::size_t>(sale().threads));
  const auto seat = std::ranges::find_if(threads.subspan(static_cast<std::size_t>(thread - 1)),
                                         [](const Seat& s) { return s.state == State::idle; });
  if (seat == threads.end()) return nullptr;
  site_.board.staged(request) = true;
  seat->stops = stops;
  seat->waited = false;
  seat->state = State::running;
  seat->assigned = request;
  seat->bell.ring();
  return &*seat;
}

void Cluster::settle(const Seat& seat) {
  // Once the crowd is in, a thread whose request has ended goes on to serve others, unsteered.
  const bool crowd = site_.board.shared().admission != Admission::nobody;
  await([&] { return seat.state != State::running || (crowd && seat.stops.load().empty()); });
}

void Cluster::advance(Seat& seat, StepSet stops) {
  require(seat.state == State::held, "only a held thread is advanced");
  seat.stops = stops;
  seat.waited = false;
  seat.state = State::running;
  seat.bell.ring();
  settle(seat);
}

void Cluster::set_free(Seat& seat) {
  seat.stops = StepSet{};
  seat.bell.ring();
}

void Cluster::await_end(const Seat& seat) {
  await([&] { return seat.assigned == no_request; });
  settle(seat);
}

void Cluster::tick(int request) {
  auto& seat = site_.board.seat(sale().node_of(request), site_.board.timer_thread());
  seat.state = State::running;
  seat.assigned = request;
  seat.bell.ring();
  settle(seat);
}

void Cluster::strike(FaultKind kind, Seat& victim, int master) {
  const auto actor = victim.journal.actor();
  const auto record = [&](std::optional<Probe> place = {}) {
    site_.append(line_of(
        actor, {site_.board.now(), Mark::fault, victim.step.load(), name_of(kind), {}, place}));
  };
  switch (kind) {
    case FaultKind::slow:
      stalled_.emplace(actor.node, actor.thread);
      return record();
    case FaultKind::lost_reply:
      victim.lose_reply = true;
      return record();
    case FaultKind::pause:
      freeze(actor.node);
      nodes_.at(actor.node).stop();
      thaw(actor.node);
      paused_.insert(actor.node);
      return record();
    case FaultKind::crash:
      freeze(actor.node);
      record();
      return crash(actor.node);
    case FaultKind::restart:
      return on_frozen_cluster([&] { record(masters_.restart(master)); });
    case FaultKind::failover:
      if (!masters_.is_cut(master)) cut_replica(master);
      return on_frozen_cluster([&] { record(masters_.promote_replica(master)); });
  }
}

void Cluster::cut_replica(int master) {
  on_frozen_cluster([&] {
    const auto place = masters_.cut_replica(master);
    site_.append(line_of({}, {.at = site_.board.now(), .mark = Mark::cut, .probe = place}));
  });
}

void Cluster::resume(const Actor& actor) {
  const bool was_paused = paused_.erase(actor.node) > 0;
  const bool was_stalled = stalled_.erase({actor.node, actor.thread}) > 0;
  if (was_paused || was_stalled) site_.append(line_of(actor, {site_.board.now(), Mark::resume}));
  if (was_paused) nodes_.at(actor.node).resume();
}

void Cluster::let_pass(Duration duration) {
  poll_until(duration, [&] {
    check_health();
    return false;
  });
}

void Cluster::freeze(int node) {
  auto& board = site_.board.node(node);
  board.freezing = true;
  // A stopped thread may be counted, on its way to finding that it must wait outside.
  if (!is_paused(node)) await([&] { return board.inside == 0; });
}

void Cluster::thaw(int node) const {
  site_.board.node(node).freezing = false;
  site_.board.node(node).thaw.ring();
}

void Cluster::on_frozen_cluster(const std::function<void()>& act) {
  for (int node = 1; node <= sale().nodes; ++node) freeze(node);
  act();
  for (int node = 1; node <= sale().nodes; ++node) thaw(node);
}

void Cluster::crash(int node) {
  nodes_.erase(node);
  paused_.erase(node);
  std::erase_if(stalled_, [&](const auto& thread) { return thread.first == node; });
  for (auto& seat : site_.board.seats(node)) {
    site_.append(seat.journal.take());
    if (seat.in_request) {
      seat.journal.add_end(site_.board.now(), {Outcome::unknown});
      site_.append(seat.journal.take());
      ++site_.board.shared().finished;
    }
    std::construct_at(&seat);
  }
  auto& board = site_.board.node(node);
  board.ready = board.freezing = false;
  board.inside = 0;
  start_node(node);
  await_start(node);
}

void Cluster::admit(Admission admission) const {
  auto& shared = site_.board.shared();
  const bool first = shared.admission.exchange(admission) == Admission::nobody;
  shared.door.ring();
  for (int node = 1; node <= sale().nodes; ++node) {
    site_.board.node(node).work.ring();
    if (!first) continue;
    for (auto& seat : site_.board.seats(node)) seat.bell.ring();
  }
}

void Cluster::admit_other_buyers(int aimed_buyers) {
  auto& shared = site_.board.shared();
  shared.aimed_buyers = aimed_buyers;
  shared.spare_stock = sale().stock - 2 * std::int64_t{aimed_buyers};
  admit(Admission::other_buyers);
}

void Cluster::admit_everybody() {
  for (int node = 1; node <= sale().nodes; ++node) set_free(consumer(node));
  admit(Admission::everybody);
}

Record Cluster::finish(Terms terms) {
  admit_everybody();
  await([&] { return site_.board.shared().finished == sale().requests(); });
  admit(Admission::over);
  // A node's exit rings no bell, and an idle one's takes a moment.
  const auto exited = [&] {
    return std::ranges::all_of(nodes_, [](const auto& node) { return node.second.succeeded(); });
  };
  if (!poll_until(20ms, exited)) await(exited);
  return close(std::move(terms));
}

Record Cluster::abandon(Terms terms) {
  check_health();
  for (int node = 1; node <= sale().nodes; ++node) freeze(node);
  return close(std::move(terms));
}

Record Cluster::close(Terms terms) {
  nodes_.clear();
  for (int node = 1; node <= sale().nodes; ++node) {
    for (auto& seat : site_.board.seats(node)) site_.append(seat.journal.take());
  }
  terms.run_id = run_id_;
  terms.max_lockout = sale().max_lockout;
  site_.append(History::closing_line(terms));
  seal_ledger(site_.ledger);
  return {read_ledger(site_.ledger), History::in_file(workspace_->path() / "history.jsonl"),
          workspace_, site_.ledger};
}

}  // namespace seckill
