#include "sim/live/live_host.h"

#include <algorithm>
#include <thread>

namespace seckill {

using namespace std::chrono_literals;

// Spans each use of a store or of the journal. A node is stopped or killed only while none of its
// threads is in such a span: stopped inside SQLite, it would stall all the other nodes too.
class LiveHost::Busy {
 public:
  explicit Busy(LiveHost& host) : board_(host.site_.board.node(host.node_.number())), host_(host) {
    for (++board_.inside; board_.freezing; ++board_.inside) {
      leave();
      board_.thaw.wait([&] { return !board_.freezing; });
    }
    if (host.journal_.full()) host.site_.append(host.journal_.take());
  }
  Busy(const Busy&) = delete;
  ~Busy() { leave(); }

 private:
  void leave() {
    if (--board_.inside == 0 && board_.freezing) host_.site_.board.shared().news.ring();
  }

  NodeBoard& board_;
  LiveHost& host_;
};

LiveHost::LiveHost(const Site& site, Node& node, int thread, const std::string& node_uuid)
    : Host({node.number(), thread, node_uuid, site.prefix}, site.sale.retries),
      site_(site),
      node_(node),
      seat_(site.board.seat(node.number(), thread)),
      journal_(seat_.journal) {}

void LiveHost::act_as(Role role, int request) {
  const int user = request == no_request ? 0 : site_.sale.user_of(request);
  journal_.open({role, request, user, identity().node, identity().thread});
  lock_key_ = lock_key(user);
}

bool LiveHost::serve(int request) {
  holding_ = took_stock_ = false;
  {
    const Busy busy(*this);
    act_as(Role::request, request);
    journal_.add({now(), Mark::begin});
    seat_.in_request = true;
  }
  const auto told = site_.sale.flow->serve(*this, site_.sale, site_.sale.user_of(request));
  const Busy busy(*this);
  journal_.add_end(now(), told);
  seat_.outcome = told.outcome;
  seat_.in_request = false;
  auto& shared = site_.board.shared();
  if (++shared.finished == site_.sale.requests()) shared.news.ring();
  return took_stock_ || told.outcome == Outcome::ordered || told.outcome == Outcome::unknown;
}

void LiveHost::drain() {
  {
    const Busy busy(*this);
    act_as(Role::consumer, no_request);
  }
  site_.sale.flow->drain(*this, site_.sale);
  seat_.waited = true;
}

bool LiveHost::tick(const Node::Timer& timer) {
  {
    const Busy busy(*this);
    act_as(Role::timer, timer.actor.request);
  }
  return timer.tick(*this);
}

void LiveHost::reach(Step step) {
  if (holding_ && leaves_lock(step)) {
    holding_ = false;
    record(Mark::leaving);
  }
  const auto stops = seat_.stops.load();
  if (!stops.has(step) && (stops.empty() || !seat_.waited)) return;
  seat_.step = step;
  seat_.state = Seat::State::held;
  site_.board.shared().news.ring();
  seat_.bell.wait([&] { return seat_.state != Seat::State::held || !steered(); });
  if (!steered()) seat_.state = Seat::State::running;
}

Reply LiveHost::send(int master, const Command& command) {
  const Busy busy(*this);
  const bool on_lock = std::ranges::find(command.words, lock_key_) != command.words.end();
  using Watch = RedisPipeline::Watch;
  const auto watch =
      command.script && current_step() == Step::acquire ? Watch::lease_and_value : Watch::lease;
  auto [reply, probe] =
      node_.redis(master).call(command, on_lock ? lock_key_ : std::string_view(), watch);
  if (probe) probe->master = master;
  if (seat_.lose_reply.exchange(false)) reply = {Reply::Type::lost};
  journal_.add_call(now(), current_step(), command, reply, probe);
  return std::move(reply);
}

LedgerAnswer LiveHost::execute(const LedgerCall& call) {
  const bool decrements =
      call.kind == LedgerCall::Kind::commit || call.kind == LedgerCall::Kind::take_stock;
  if (decrements) await_rival_for_last_unit();
  const Busy busy(*this);
  const auto answer = node_.ledger().execute(call);
  took_stock_ = took_stock_ || (decrements && answer.done());
  journal_.add_call(now(), current_step(), call, answer);
  return answer;
}

// Overselling needs a second request that has read the stock before the last unit goes. Whether one
// has would be luck, so the request that is about to take that unit waits briefly for one.
void LiveHost::await_rival_for_last_unit() {
  const auto& sale = site_.sale;
  auto& shared = site_.board.shared();
  const auto place = ++shared.decrements;
  if (place == sale.stock + 1) shared.door.ring();
  if (place != sale.stock || sale.users <= sale.stock || sale.asynchronous() || steered()) return;
  if (sale.nodes * sale.threads == 1) return;
  shared.door.wait_for(std::min<Duration>(2 * sale.think + 200ms, sale.lease() / 10),
                       [&] { return shared.decrements > sale.stock; });
}

std::int64_t LiveHost::unix_time() {
  return std::time(nullptr) + site_.board.shared().seconds_skipped;
}

// A steered thread does not sleep: it holds at its next step, until the main process moves it.
void LiveHost::sleep(Duration duration) {
  if (steered()) {
    seat_.waited = true;
  } else {
    std::this_thread::sleep_for(duration);
  }
}

void LiveHost::work(Duration duration) {
  if (!site_.scheduled) std::this_thread::sleep_for(duration);
}

void LiveHost::note(Note note) {
  holding_ = note == Note::granted;
  record(holding_ ? Mark::granted : Mark::met);
}

void LiveHost::lock_mutex(std::int64_t user) {
  if (!node_.try_lock(user, seat_)) {
    record(Mark::met);
    if (steered()) site_.board.shared().news.ring();
    seat_.bell.wait([&] { return seat_.state != Seat::State::blocked; });
  }
  record(Mark::call, fmt::format("synchronized({})", user), "entered");
}

void LiveHost::unlock_mutex(std::int64_t user) {
  record(Mark::call, fmt::format("synchronized({})", user), "left");
  node_.unlock(user);
}

void LiveHost::start_timer(Duration period, Tick tick) {
  node_.start_timer({journal_.actor(), period, now() + period, std::move(tick)});
}

void LiveHost::enqueue(const Order& order) {
  record(Mark::call, "queue.add", std::to_string(order.id));
  node_.enqueue(order);
  signal_work(node_.number());
}

std::optional<Order> LiveHost::dequeue() {
  const auto order = node_.dequeue();
  record(Mark::call, "queue.poll", order ? std::to_string(order->id) : "empty");
  return order;
}

void LiveHost::wake_consumers() {
  for (int node = 1; node <= site_.sale.nodes; ++node) signal_work(node);
}

void LiveHost::signal_work(int node) {
  auto& board = site_.board.node(node);
  if (!board.has_work.exchange(true)) board.work.ring();
}

void LiveHost::record(Mark mark, std::string_view text, std::string_view result) {
  const Busy busy(*this);
  journal_.add(
      {now(), mark, text.empty() ? std::nullopt : std::optional(current_step()), text, result});
}

}  // namespace seckill
