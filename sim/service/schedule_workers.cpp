// Work that goes on after a request's reply: an unlock that trails, or a consumer that writes its
// order.
#include "sim/service/schedule_runner.h"

namespace seckill {

using namespace std::chrono_literals;

std::set<RedisKey> ScheduleRunner::streams() const {
  std::set<RedisKey> keys;
  for (int node = 1; node <= running_.nodes(); ++node) {
    for (const auto& [key, command] : running_.redis_traffic(node).queues) {
      if (command.starts_with('X')) keys.insert(key);
    }
  }
  return keys;
}

// A script does not say which entry it added, but only one call runs at a time.
void ScheduleRunner::note_new_entries(int request) {
  for (const auto& [database, key] : streams()) {
    running_.redis().demand({"SELECT", std::to_string(database)});
    for (const auto& entry :
         running_.redis().call({"XREVRANGE", key, "+", "-", "COUNT", "1"}).items)
      producers_.try_emplace(entry.items.at(0).text, request);
  }
}

int ScheduleRunner::producer_of(const std::string& entry) {
  if (const auto known = producers_.find(entry); known != producers_.end()) return known->second;
  // A list's items have no ids. They come in order, so those who have waited are served first.
  for (int request = 0; request < size() && entry.empty(); ++request) {
    if (has_all_work_ahead(request) && !progress(request).work) return request;
  }
  return last_;
}

void ScheduleRunner::take_delivery(const std::shared_ptr<ProxiedCall>& fetch,
                                   const CallResult& result) {
  const auto& call = fetch->call;
  const bool is_of_stream = call.fetches && call.signature.starts_with('X');
  // A request may itself wait on a list, as some locks do.
  const bool is_by_consumer =
      !call.fetches || is_of_stream ||
      (!call.keys.empty() && learnt_.queues.contains({call.database, call.keys.front()}));
  const bool brings_work =
      is_of_stream ? !result.entry.empty() && result.rows >= 3 : result.rows > 0;
  const int request =
      is_by_consumer && brings_work && !result.failed ? producer_of(result.entry) : no_request;
  // Of two consumers that get the same work, we follow the first.
  if (request == no_request || progress(request).work) return;
  idle_sessions_.erase(fetch->session);
  auto& its = progress(request);
  its.got_work = true;
  its.work = fetch;
  fetch->hold_reply = true;
  if (is_over_ || its.died) return hand_to_consumer(request);
  if (!its.call) racer(request).state = State::running;
}

// The consumer waits until the buyer has the reply. Otherwise a crash could show no broken promise.
void ScheduleRunner::hand_to_consumer(int request) {
  auto& its = progress(request);
  const bool is_scheduled = !is_over_ && !its.died;
  if (is_scheduled && !its.replied && !learnt_.reply_awaits_worker) {
    if (now() - its.last_heard < longest_patience) return;
    learnt_.reply_awaits_worker = learns_;
  }
  const auto fetch = std::exchange(its.work, nullptr);
  auto result = fetch->result.value_or(CallResult{});
  if (!result.entry.empty()) result.reply = result.entry;
  its.node = fetch->node;
  log(request, LoggedCall{.call = fetch->call, .result = result, .brings_work = true});
  fetch->hold_reply = is_scheduled;
  if (!is_scheduled) return;
  its.call = fetch;
  its.has_news = true;
  stand_before(request, "the work from " + label_of(fetch->call));
}

bool ScheduleRunner::has_all_work_ahead(int request) {
  const auto& its = progress(request);
  return its.replied && its.calls_after_reply == 0 && !its.got_work && tail_of(request).trails &&
         !its.places_passed.contains(tail_of(request).last_place) &&
         judge_reply(log_.responses[static_cast<std::size_t>(request)], *entrant(request).spec)
                 .outcome == Outcome::succeeded;
}

bool ScheduleRunner::awaits_more_work(int request) {
  const auto& its = progress(request);
  const auto quiet_for = now() - its.last_heard;
  if (learns_) {
    const bool has_named_key = std::ranges::any_of(
        racer(request).keys_made, [&](const RedisKey& key) { return learnt_.locks.is_named(key); });
    // A consumer may be slow to start, or may only poll.
    const bool has_consumer =
        !streams().empty() || !learnt_.queues.empty() || !learnt_.idle_calls.empty();
    const auto usual = has_consumer && !its.got_work ? 1500ms : 250ms;
    const bool must_go_on =
        has_named_key || (its.got_work && (its.calls_after_reply < 2 || its.in_transaction));
    return quiet_for < (must_go_on ? 5s : usual) && its.replied && now() - *its.replied < 8s;
  }
  const auto& tail = tail_of(request);
  if (!its.locks.empty() && learnt_.locks.any_is_released()) {
    if (tail.trails) return quiet_for < (its.struck ? longest_patience : 5s);
    return quiet_for < (its.struck ? 100ms : 1s);
  }
  // A connection that is left in a transaction is often rolled back just after the reply.
  if (its.in_transaction && tail.trails) return quiet_for < 1s;
  const auto outcome =
      judge_reply(log_.responses[static_cast<std::size_t>(request)], *entrant(request).spec)
          .outcome;
  if (tail.last_place.empty() || its.places_passed.contains(tail.last_place) ||
      (outcome != Outcome::succeeded && !its.got_work))
    return false;
  if (!tail.trails) return quiet_for < 50ms;
  // After a fault, a consumer usually pauses before it tries again.
  const auto least = has_all_work_ahead(request) || its.struck ? longest_patience : 250ms;
  return quiet_for < 2 * tail.lasts + least;
}

}  // namespace seckill
