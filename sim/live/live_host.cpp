#include "sim/live/live_host.h"

#include <algorithm>
#include <thread>

namespace seckill {

using namespace std::chrono_literals;

// Spans each use of a store or of the event buffer. A node is stopped or killed only while none of
// its threads is in such a span: stopped inside SQLite, it would stall all the other nodes too.
class LiveHost::StoreAccess {
 public:
  explicit StoreAccess(LiveHost& host)
      : node_control_(host.context_.memory.node(host.node_.number())), host_(host) {
    for (++node_control_.inside; node_control_.freezing; ++node_control_.inside) {
      leave();
      node_control_.thaw.wait([&] { return !node_control_.freezing; });
    }
    if (host.events_.full()) host.context_.history.append(host.events_.take());
  }
  StoreAccess(const StoreAccess&) = delete;
  ~StoreAccess() { leave(); }

 private:
  void leave() {
    if (--node_control_.inside == 0 && node_control_.freezing)
      host_.context_.memory.cluster().state_changed.notify();
  }

  NodeControl& node_control_;
  LiveHost& host_;
};

LiveHost::LiveHost(const ClusterContext& context, Node& node, int thread,
                   const std::string& node_uuid)
    : Host({node.number(), thread, node_uuid, context.prefix}, context.sale.retries),
      context_(context),
      node_(node),
      control_(context.memory.control(node.number(), thread)),
      events_(control_.events) {}

void LiveHost::act_as(Role role, int request) {
  const int user = request == no_request ? 0 : context_.sale.user_of(request);
  events_.open({role, request, user, identity().node, identity().thread});
  lock_key_ = context_.lock_keys.lock_of(user);
}

bool LiveHost::serve(int request) {
  holding_ = took_stock_ = false;
  control_.granted = control_.holds_session_lock = false;
  {
    const StoreAccess access(*this);
    act_as(Role::request, request);
    events_.add({now(), Began{}});
    control_.in_request = true;
  }
  const auto told = context_.sale.serve(*this, context_.sale.user_of(request));
  const StoreAccess access(*this);
  events_.add({now(), Ended{told}});
  context_.memory.node(node_.number()).heal(request);
  control_.outcome = told.outcome;
  control_.in_request = false;
  auto& cluster = context_.memory.cluster();
  if (++cluster.finished == context_.sale.requests()) cluster.state_changed.notify();
  return took_stock_ || told.outcome == Outcome::ordered || told.outcome == Outcome::unknown;
}

void LiveHost::drain() {
  {
    const StoreAccess access(*this);
    act_as(Role::consumer, no_request);
  }
  context_.sale.flow->drain(*this, context_.sale);
  control_.waited = true;
}

bool LiveHost::tick(const Node::Timer& timer) {
  {
    const StoreAccess access(*this);
    act_as(Role::timer, timer.actor.request);
  }
  return timer.tick(*this);
}

void LiveHost::reach(Step step) {
  if (holding_ && leaves_lock(step)) {
    holding_ = false;
    record(Leaving{});
  }
  const auto stops = control_.stops.load();
  if (!stops.has(step) && (stops.empty() || !control_.waited)) return;
  control_.step = step;
  control_.state = ThreadControl::State::held;
  context_.memory.cluster().state_changed.notify();
  control_.wakeup.wait([&] { return control_.state != ThreadControl::State::held || !steered(); });
  if (!steered()) control_.state = ThreadControl::State::running;
  // After a pause, which of the request and its timer woke first would be luck. The timer goes
  // first.
  if (!context_.scheduled && events_.actor().role == Role::request)
    node_.await_overdue_tick(events_.actor().request);
}

Reply LiveHost::send(int master, const Command& command) {
  const StoreAccess access(*this);
  const auto fault = control_.call_fault.exchange(std::nullopt);
  if (fault == FaultKind::late_request) return {Reply::Type::delayed};
  const bool arrives = context_.memory.node(node_.number()).can_reach(master);
  if (!arrives || fault == FaultKind::error_reply) {
    auto reply = arrives ? Reply::busy() : Reply{Reply::Type::lost};
    events_.add({now(), operation_of(current_step(), command, reply, {}), current_step()});
    return reply;
  }
  const bool on_lock = works_on_lock(current_step());
  auto watch = RedisPipeline::Watch::lease;
  if (context_.sale.lock_settings.has_users_lua()) watch = RedisPipeline::Watch::value;
  if (command.script && current_step() == Step::acquire)
    watch = RedisPipeline::Watch::value_of_acquire;
  auto [reply, key_change] =
      node_.redis(master).call(command, on_lock ? lock_key_ : std::string_view(), watch);
  if (key_change) {
    key_change->place.master = master;
    if (context_.lock_keys.is_shared())
      key_change->lock = context_.lock_keys.lock_number_of(events_.actor().user);
  }
  if (fault) reply = {Reply::Type::lost};
  events_.add({now(), operation_of(current_step(), command, reply, key_change), current_step()});
  return std::move(reply);
}

Reply LiveHost::send_to_lock_server(const Command& command) {
  const StoreAccess access(*this);
  auto& cluster = context_.memory.cluster();
  const auto store = context_.sale.lock->store;
  const auto fault = control_.call_fault.exchange(std::nullopt);
  const auto number_before = ++cluster.session_calls;
  auto answer =
      fault == FaultKind::error_reply
          ? SessionAnswer{refusal_by(store)}
          : node_.sessions().call({command, lock_key_, identity().node_uuid, identity().owner()},
                                  cluster.outages);
  auto change = key_change_of(answer, control_.holds_session_lock);
  if (change) {
    control_.holds_session_lock = answer.holder == SessionAnswer::Holder::caller;
    // These servers do not number their commands. A grant is numbered after it and a release
    // before it, so two holds that did not overlap never seem to.
    change->place.sequence = change->took_key() ? ++cluster.session_calls : number_before;
  }
  if (fault == FaultKind::lost_reply) answer.reply = {Reply::Type::lost};
  events_.add(
      {now(), operation_of(current_step(), command, answer.reply, change, store), current_step()});
  return answer.reply;
}

LedgerAnswer LiveHost::send(const LedgerCall& call) {
  const auto fault = control_.call_fault.exchange(std::nullopt);
  if (fault == FaultKind::late_request) return {LedgerAnswer::Status::delayed};
  if (fault == FaultKind::error_reply) return {LedgerAnswer::Status::failed};
  const bool decrements =
      call.kind == LedgerCall::Kind::commit || call.kind == LedgerCall::Kind::take_stock;
  if (decrements) await_rival_for_last_unit();
  const StoreAccess access(*this);
  const auto answer = node_.ledger().execute(call);
  took_stock_ = took_stock_ || (decrements && answer.done());
  events_.add({now(), operation_of(call, answer), current_step()});
  return fault ? LedgerAnswer{LedgerAnswer::Status::failed} : answer;
}

// Overselling needs a second request that has read the stock before the last unit goes. Whether one
// has would be luck, so the request that is about to take that unit waits briefly for one.
void LiveHost::await_rival_for_last_unit() {
  const auto& sale = context_.sale;
  auto& cluster = context_.memory.cluster();
  const auto place = ++cluster.decrements;
  if (place == sale.stock + 1) cluster.admission_changed.notify();
  if (place != sale.stock || sale.users <= sale.stock || sale.asynchronous() || steered()) return;
  if (sale.nodes * sale.threads == 1) return;
  cluster.admission_changed.wait_for(std::min<Duration>(2 * sale.think + 200ms, sale.lease() / 10),
                                     [&] { return cluster.decrements > sale.stock; });
}

std::int64_t LiveHost::unix_time() {
  return std::time(nullptr) + context_.memory.cluster().seconds_skipped;
}

std::int64_t LiveHost::unix_ms() {
  return std::chrono::floor<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

// A steered thread does not sleep: it holds at its next step, until the main process moves it.
void LiveHost::sleep(Duration duration) {
  if (steered()) {
    control_.waited = true;
  } else {
    std::this_thread::sleep_for(duration);
  }
}

void LiveHost::work(Duration duration) {
  if (!context_.scheduled) std::this_thread::sleep_for(duration);
}

void LiveHost::note(Note note) {
  holding_ = note == Note::granted;
  if (holding_) control_.granted = true;
  record(holding_ ? Event::What(Granted{}) : MetHeldLock{});
}

void LiveHost::lock_mutex(std::int64_t user) {
  if (!node_.try_lock(user, control_)) {
    record(MetHeldLock{});
    if (steered()) context_.memory.cluster().state_changed.notify();
    control_.wakeup.wait([&] { return control_.state != ThreadControl::State::blocked; });
  }
  record(mutex_operation(Access::lock));
}

void LiveHost::unlock_mutex(std::int64_t user) {
  record(mutex_operation(Access::unlock));
  node_.unlock(user);
}

void LiveHost::start_timer(Duration period, Tick tick) {
  node_.start_timer({events_.actor(), period, now() + period, now(), std::move(tick)});
}

void LiveHost::enqueue(const Order& order) {
  record(queue_operation(Access::write, order.id));
  node_.enqueue(order);
  signal_work(node_.number());
}

std::optional<Order> LiveHost::dequeue() {
  const auto order = node_.dequeue();
  record(queue_operation(Access::read, order ? order->id : 0));
  return order;
}

void LiveHost::wake_consumers() {
  for (int node = 1; node <= context_.sale.nodes; ++node) signal_work(node);
}

void LiveHost::signal_work(int node) {
  auto& node_control = context_.memory.node(node);
  if (!node_control.has_work.exchange(true)) node_control.work.notify();
}

void LiveHost::record(Event::What what) {
  const StoreAccess access(*this);
  events_.add({now(), std::move(what), current_step()});
}

}  // namespace seckill
