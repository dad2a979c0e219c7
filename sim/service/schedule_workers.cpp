// Work that goes on after a request's reply: an unlock that trails, or a consumer that writes its
// order.
#include "sim/service/schedule_runner.h"

namespace seckill {

using namespace std::chrono_literals;

constexpr auto longest_allowed_pause = 5s;

// A script does not say which entry it added, but only one call runs at a time.
void ScheduleRunner::note_new_entries(int request) {
  for (const auto& [database, key] : running_.streams()) {
    running_.redis().demand({"SELECT", std::to_string(database)});
    for (const auto& entry :
         running_.redis().call({"XREVRANGE", key, "+", "-", "COUNT", "1"}).items)
      producers_.try_emplace(entry.items.at(0).text, request);
  }
}

int ScheduleRunner::producer_of(const ProxiedCall& fetch, const CallResult& result) {
  if (const auto known = producers_.find(result.entry); known != producers_.end())
    return known->second;
  for (int request = 0; request < size(); ++request) {
    const auto& its = progress(request);
    if (its.gathers_until && !its.work.empty() &&
        label_of(its.work.front()->call) == label_of(fetch.call))
      return request;
    const bool shows_item = moves_item(fetch.call.signature) ||
                            (fetch.call.store == Store::sql && !result.reply.empty());
    if ((its.struck || its.died) && its.has_consumer && shows_item && its.item == result.reply)
      return request;
  }
  // Items and rows have no ids that we know. They come in order, so those who have waited are
  // served first.
  for (int request = 0; request < size() && result.entry.empty(); ++request) {
    if (has_all_work_ahead(request)) return request;
  }
  // A poll need not show its row. Unless a request is just leaving new work, it is unfinished work.
  const auto leaves_work = [&](const LogEntry& entry) {
    const auto* logged = std::get_if<LoggedCall>(&entry.what);
    return logged && entry.request == last_ && !progress(last_).replied && !progress(last_).died &&
           logged->call.access == Access::write && logged->result.rows > 0;
  };
  const bool is_left_over =
      fetch.call.store == Store::sql && std::ranges::none_of(log_.entries, leaves_work);
  for (int request = 0; request < size() && is_left_over; ++request) {
    const auto& its = progress(request);
    if ((its.struck || its.died) && its.has_consumer && !its.has_marked) return request;
  }
  return last_;
}

void ScheduleRunner::note_poll(const ProxiedCall& poll, bool brought_work) {
  const auto label = label_of(poll.call);
  if (!brought_work) empty_polls_[{poll.node, label}] = now();
  for (auto& its : progress_) {
    if (!its.work.empty() && label_of(its.work.front()->call) == label)
      its.nodes_polled.insert(poll.node);
  }
}

// A timer may read the orders, say to find old ones. It then brings the same rows again and again,
// and nothing is written.
bool ScheduleRunner::only_watches(const ProxiedCall& poll, const CallResult& result) {
  if (poll.call.fetches) return false;
  const auto label = label_of(poll.call);
  auto& idle = learnt_.idle_calls.at(label);
  // While we hold one of a node's consumers, its others read the same row through no fault of
  // theirs.
  const bool is_kept_waiting = std::ranges::any_of(progress_, [&](const Progress& its) {
    return (its.has_consumer && its.call && its.node == poll.node) ||
           std::ranges::any_of(its.work, [&](const auto& one) { return one->node == poll.node; });
  });
  if (!is_kept_waiting && !idle.is_always_answered && poll.call.access != Access::write &&
      result.rows > 0 && !log_.has_fault() &&
      ++idle_reads_[{poll.node, label, result.reply}] >= 3) {
    idle.is_always_answered = true;
    idle.has_brought_work = idle.is_shared = false;
    log_.diverged = true;  // Its first readings were taken for work.
  }
  return idle.is_always_answered;
}

void ScheduleRunner::take_delivery(const std::shared_ptr<ProxiedCall>& fetch,
                                   const CallResult& result) {
  if (only_watches(*fetch, result)) return;
  const auto& call = fetch->call;
  const bool is_of_stream = call.fetches && call.signature.starts_with('X');
  // A request may itself wait on a list, as some locks do.
  const bool is_by_consumer =
      !call.fetches || is_of_stream ||
      (!call.keys.empty() && learnt_.queues.contains({call.database, call.keys.front()}));
  const bool brings_work =
      is_of_stream ? !result.entry.empty() && result.rows >= 3 : result.rows > 0;
  const int request =
      is_by_consumer && brings_work && !result.failed ? producer_of(*fetch, result) : no_request;
  if (request == no_request) return note_poll(*fetch, brings_work);
  last_work_ = now();
  if (call.store == Store::sql) working_sessions_.insert(fetch->session);
  auto& its = progress(request);
  if (!call.fetches) {
    auto& poll = learnt_.idle_calls.at(label_of(call));
    poll.has_brought_work = true;
    poll.is_shared = poll.is_shared || (learns_ && its.gathers_until && !its.work.empty() &&
                                        its.work.front()->node != fetch->node);
    // Whether a second node gets the same work must not be left to the timing of its poll.
    if (!its.got_work && (poll.is_shared || (learns_ && !learnt_.reply_awaits_worker)))
      its.gathers_until = now() + 2 * poll.interval + 200ms;
  }
  its.got_work = true;
  its.work.push_back(fetch);
  fetch->hold_reply = true;
  note_poll(*fetch, true);
  if (is_over_ || its.died) return hand_to_consumer(request);
  if (!its.call) racer(request).state = State::running;
}

// Whether some node has yet to poll while the request's first consumer stands still.
bool ScheduleRunner::is_gathering(int request) {
  auto& its = progress(request);
  if (!its.gathers_until) return false;
  const auto& nodes = learnt_.idle_calls.at(label_of(its.work.front()->call)).nodes;
  if (now() > *its.gathers_until || std::ranges::includes(its.nodes_polled, nodes))
    its.gathers_until.reset();
  return its.gathers_until.has_value();
}

// Where every node's poll gets the same work, they are all busy until that is done.
bool ScheduleRunner::waits_for_shared_consumers(int request) const {
  for (std::size_t other = 0; other < racers_.size(); ++other) {
    if (std::cmp_not_equal(other, request) && progress_[other].shares_work &&
        racers_[other].state != State::done)
      return true;
  }
  return false;
}

bool ScheduleRunner::may_hand_over(int request, const ProxiedCall& fetch) {
  auto& its = progress(request);
  const auto quiet_for = now() - its.last_heard;
  // Consumers that have the same work do it one after another, even within one node.
  const bool is_same_consumer = fetch.node == its.node && (fetch.call.store != Store::sql ||
                                                           fetch.session == its.polling_session);
  if (its.has_consumer)
    return is_same_consumer || quiet_for > (its.in_transaction ? longest_patience : 250ms);
  if (waits_for_shared_consumers(request)) {
    if (its.gathers_until)
      its.gathers_until = now() + 2 * learnt_.idle_calls.at(label_of(fetch.call)).interval + 200ms;
    return false;
  }
  // The consumer waits until the buyer has the reply. Otherwise a crash could show no broken
  // promise.
  if (!its.replied && !learnt_.reply_awaits_worker) {
    if (quiet_for < longest_patience) return false;
    learnt_.reply_awaits_worker = learns_;
  }
  return !is_gathering(request);
}

void ScheduleRunner::hand_to_consumer(int request) {
  auto& its = progress(request);
  const bool is_scheduled = !is_over_ && !its.died;
  if (is_scheduled && !may_hand_over(request, *its.work.front())) return;
  // Two groups may each get an entry, and which of them is answered first is chance.
  const auto next = std::ranges::min_element(
      its.work, {}, [](const auto& one) -> const std::string& { return one->call.text; });
  const auto fetch = std::move(*next);
  its.work.erase(next);
  its.gathers_until.reset();
  if (std::exchange(its.has_consumer, true) && fetch->abandoned) return;
  auto result = fetch->result.value_or(CallResult{});
  if (!result.entry.empty()) result.reply = result.entry;
  if (its.item.empty()) its.item = result.reply;
  its.node = fetch->node;
  served_by_[fetch->node] = request;
  if (fetch->call.store == Store::sql) {
    claim_transaction(request, fetch->session);
    its.polled_table = fetch->call.effect.table;
    its.in_transaction = result.in_transaction;
    its.session = its.polling_session = fetch->session;
  }
  log(request, LoggedCall{.call = fetch->call, .result = result, .brings_work = true});
  fetch->hold_reply = is_scheduled;
  if (!is_scheduled) return;
  its.shares_work = !fetch->call.fetches && learnt_.idle_calls.at(label_of(fetch->call)).is_shared;
  its.refetched_after_fault = its.struck;
  its.call = fetch;
  its.has_news = true;
  its.is_silent = false;
  stand_before(request, "the work from " + label_of(fetch->call));
}

bool ScheduleRunner::was_accepted(int request) const {
  return judge_reply(log_.responses[static_cast<std::size_t>(request)], *entrant(request).spec)
             .outcome == Outcome::succeeded;
}

bool ScheduleRunner::has_all_work_ahead(int request) {
  const auto& its = progress(request);
  return its.replied && its.calls_after_reply == 0 && !its.got_work && tail_of(request).trails &&
         !its.places_passed.contains(tail_of(request).last_place) && was_accepted(request);
}

// A consumer may stand still for a while, say to open its first connection. Its remaining calls
// were then not held, so the schedule must run again with more patience. A retry is no new work.
void ScheduleRunner::note_late_work(int request, const StoreCall& call) {
  const auto& its = progress(request);
  const auto label = label_of(call);
  const bool is_its_work = learns_ || (learnt_.request_labels.contains(label) &&
                                       !its.places_passed.contains(tail_of(request).last_place));
  if (log_.has_fault() || log_.was_cut_short || !is_its_work || its.uses.contains(label) ||
      !was_accepted(request) || only_frames_work(call) ||
      2 * learnt_.longest_pause >= longest_allowed_pause)
    return;
  learnt_.longest_pause =
      std::max<Duration>({2 * learnt_.longest_pause, now() - its.last_heard, 250ms});
  log_.was_cut_short = log_.diverged = true;
}

bool ScheduleRunner::awaits_more_work(int request) {
  const auto& its = progress(request);
  const auto pause = std::min<Duration>(2 * learnt_.longest_pause, longest_allowed_pause);
  const auto quiet_for = now() - its.last_heard - pause;
  Duration next_poll{};  // A consumer that only polls may have just done so.
  for (const auto& [label, poll] : learnt_.idle_calls) {
    if (!its.got_work && (learns_ || poll.has_brought_work))
      next_poll = std::max(next_poll, poll.interval);
  }
  if (learns_) {
    const bool has_named_key = std::ranges::any_of(
        racer(request).keys_made, [&](const RedisKey& key) { return learnt_.locks.is_named(key); });
    // A consumer may be slow to start.
    const bool has_consumer = !running_.streams().empty() || learnt_.has_consumers();
    const auto usual = (has_consumer && !its.got_work ? 1500ms : 250ms) + next_poll;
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
  if (tail.last_place.empty() || its.places_passed.contains(tail.last_place) ||
      (!was_accepted(request) && !its.got_work))
    return false;
  if (!tail.trails) return quiet_for < 50ms;
  // After a fault, a consumer usually pauses before it tries again.
  const auto least = has_all_work_ahead(request) || its.struck ? longest_patience : 250ms;
  return quiet_for < 2 * tail.lasts + least + next_poll;
}

}  // namespace seckill
