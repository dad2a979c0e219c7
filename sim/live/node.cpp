#include "sim/live/node.h"

#include <algorithm>

namespace seckill {

Node::Node(const ClusterContext& context, int number, const std::string& uuid)
    : context_(context), number_(number), ledger_(context.ledger) {
  for (int master = 0; master < context.sale.masters(); ++master) redis(master);
  if (context.lock_server) sessions_ = context.lock_server->connect(uuid);
}

// Masters are replaced only while every node is frozen, so no thread is in the old pipeline.
RedisPipeline& Node::redis(int master) {
  const auto index = static_cast<std::size_t>(master);
  auto& link = masters_.at(index);
  const int server = context_.memory.cluster().servers.at(index);
  if (link.server != server) {
    const std::lock_guard lock(mutex_);
    if (link.server != server) {
      link.pipeline = std::make_unique<RedisPipeline>(
          context_.address_of(server), context_.redis_timeout, context_.sequence_key());
      link.server = server;
    }
  }
  return *link.pipeline;
}

bool Node::try_lock(std::int64_t user, ThreadControl& control) {
  const std::lock_guard lock(mutex_);
  const auto [mutex, was_free] = mutexes_.try_emplace(user);
  if (was_free) return true;
  mutex->second.push_back(&control);
  control.state = ThreadControl::State::blocked;
  return false;
}

void Node::unlock(std::int64_t user) {
  const std::lock_guard lock(mutex_);
  auto& waiters = mutexes_.at(user);
  if (waiters.empty()) {
    mutexes_.erase(user);
    return;
  }
  waiters.front()->state = ThreadControl::State::running;
  waiters.front()->wakeup.notify();
  waiters.erase(waiters.begin());
}

void Node::enqueue(const Order& order) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(order);
}

std::optional<Order> Node::dequeue() {
  const std::lock_guard lock(mutex_);
  if (queue_.empty()) return std::nullopt;
  const auto order = queue_.front();
  queue_.pop_front();
  return order;
}

void Node::start_timer(Timer timer) {
  const std::lock_guard lock(timer_mutex_);
  // Periods are all the same, so only the first timer can be due sooner than the thread expects.
  if (timers_.empty()) timers_changed_.notify_all();
  const int request = timer.actor.request;
  timers_.insert_or_assign(request, std::move(timer));
}

void Node::stop_timer(int request) {
  std::unique_lock lock(timer_mutex_);
  timers_changed_.wait(lock, [&] { return ticking_ != request; });
  timers_.erase(request);
}

void Node::await_overdue_tick(int request) {
  std::unique_lock lock(timer_mutex_);
  if (!timers_.contains(request) || timers_.at(request).due > context_.memory.now()) return;
  const auto due = timers_.at(request).due;
  timers_changed_.wait(
      lock, [&] { return !timers_.contains(request) || timers_.at(request).due != due; });
}

int Node::due_timer() {
  std::unique_lock lock(timer_mutex_);
  Duration wait = std::chrono::seconds(1);
  if (!timers_.empty()) {
    const auto& [request, timer] =
        *std::ranges::min_element(timers_, {}, [](const auto& row) { return row.second.due; });
    wait = timer.due - context_.memory.now();
    if (wait <= Duration{}) return request;
  }
  timers_changed_.wait_for(lock, wait);
  return no_request;
}

void Node::tick(int request, const std::function<bool(const Timer&)>& run) {
  std::unique_lock lock(timer_mutex_);
  const auto found = timers_.find(request);
  if (found == timers_.end()) return;
  ticking_ = request;
  lock.unlock();
  const auto began = context_.memory.now();
  const bool again = run(found->second);
  lock.lock();
  const auto gap = context_.memory.now() - std::exchange(found->second.last_began, began);
  if (!again && gap > context_.sale.lease()) context_.memory.cluster().had_late_renewal = true;
  found->second.due = context_.memory.now() + found->second.period;
  if (!again) timers_.erase(found);
  ticking_ = no_request;
  timers_changed_.notify_all();
}

}  // namespace seckill
