// Waiting for consumers to get over a fault. The rows may look right while some work is still to be
// done a second time.
#include "sim/service/schedule_runner.h"

namespace seckill {

using namespace std::chrono_literals;

// A consumer that keeps its items in a list until they are done reads that list after a fault.
bool ScheduleRunner::looks_for_unfinished_items(const StoreCall& call) const {
  return log_.has_fault() && (call.signature == "LRANGE" || call.signature == "LINDEX") &&
         !call.keys.empty() && learnt_.queues.contains({call.database, call.keys.front()}) &&
         !learnt_.request_labels.contains(label_of(call)) && !is_idle_call(learnt_, call);
}

void ScheduleRunner::note_items_found(const ProxiedCall& look, const CallResult& result) {
  if (result.rows == 0) return;
  running_.redis().demand({"SELECT", std::to_string(look.call.database)});
  const auto items = running_.redis().call({"LRANGE", look.call.keys.front(), "0", "-1"}).items;
  // Of a long item we have kept only the start.
  const auto start_of = [](std::string_view item) {
    return item.substr(0, longest_shown_text - 20);
  };
  for (int request = 0; request < size(); ++request) {
    auto& its = progress(request);
    const auto is_its_item = [&](const Reply& one) {
      return start_of(one.text) == start_of(its.item);
    };
    if (!its.has_consumer || !(its.died || its.struck) || std::ranges::none_of(items, is_its_item))
      continue;
    its.node = look.node;
    served_by_[look.node] = request;
    last_work_ = now();
    return log(request, LoggedCall{.call = look.call, .result = result, .brings_work = true});
  }
}

// A stream's entries that are not acknowledged, and a list's items.
std::map<RedisKey, std::int64_t> ScheduleRunner::backlog() {
  auto queues = running_.streams();
  queues.insert(learnt_.queues.begin(), learnt_.queues.end());
  std::map<RedisKey, std::int64_t> sizes;
  auto& redis = running_.redis();
  for (const auto& queue : queues) {
    redis.demand({"SELECT", std::to_string(queue.first)});
    const auto type = redis.demand({"TYPE", queue.second}).text;
    if (type == "list") sizes[queue] = redis.demand({"LLEN", queue.second}).number;
    if (type != "stream") continue;
    constexpr std::size_t place_of_pending = 5;
    for (const auto& group : redis.demand({"XINFO", "GROUPS", queue.second}).items)
      sizes[queue] += group.items.at(place_of_pending).number;
  }
  return sizes;
}

std::set<RedisKey> ScheduleRunner::queues_with_new_backlog() {
  std::set<RedisKey> queues;
  for (const auto& [queue, size] : backlog()) {
    if (size > first_backlog_[queue]) queues.insert(queue);
  }
  return queues;
}

void ScheduleRunner::note_mark(int request, const StoreCall& call, const CallResult& result) {
  auto& its = progress(request);
  if (its.polled_table.empty() || call.store != Store::sql) return;
  if (call.access == Access::write && call.effect.table == its.polled_table)
    its.open_mark = label_of(call);
  if (result.failed || call.access == Access::rollback) its.open_mark.clear();
  if (result.in_transaction || its.open_mark.empty()) return;
  auto& last_mark = learnt_.last_marks[its.polled_table];
  if (learns_) last_mark = its.open_mark;
  // After a fault, another write may mark the row as failed, or only put it off until later.
  its.has_marked = std::exchange(its.open_mark, {}) == last_mark ||
                   ((its.struck || its.died) && !learnt_.rows_come_due(its.polled_table));
}

// A row that a consumer has claimed is hidden from the polls until that claim runs out.
std::string ScheduleRunner::table_with_unmarked_work() const {
  for (const auto& its : progress_) {
    const auto mark = learnt_.last_marks.find(its.polled_table);
    if ((its.struck || its.died) && !its.has_marked && mark != learnt_.last_marks.end() &&
        !mark->second.empty())
      return its.polled_table;
  }
  return "";
}

// A consumer whose release has failed may take up the same work for ever. The test is over by then.
bool ScheduleRunner::retries_after_unlock_test() const {
  return std::ranges::any_of(progress_, &Progress::refetched_after_fault) &&
         std::ranges::all_of(progress_,
                             [](const Progress& its) { return its.replied.has_value(); }) &&
         log_.tests_unlock();
}

// Some consumers take over an entry when it has been pending for long.
void ScheduleRunner::age_pending_entries() {
  for (const auto& [database, key] : running_.streams()) {
    running_.redis().demand({"SELECT", std::to_string(database)});
    running_.redis().eval(pending_entries_script(), {key}, {"age"});
  }
  claims_when_aged_ = running_.claims();
}

bool ScheduleRunner::have_pollers_found_nothing() const {
  for (const auto& [label, poll] : learnt_.idle_calls) {
    for (const int node : poll.has_brought_work ? poll.nodes : std::set<int>{}) {
      const auto last = empty_polls_.find({node, label});
      if (last == empty_polls_.end() || last->second < last_work_) return false;
    }
  }
  return true;
}

std::optional<ScheduleRunner::Unfinished> ScheduleRunner::await_consumers(Duration patience) {
  if (!learnt_.has_consumers() && running_.streams().empty()) return std::nullopt;
  const auto began = last_work_ = now();
  bool was_busy = log_.has_crash();
  std::set<RedisKey> left;
  const auto are_at_rest = [&] {
    left = queues_with_new_backlog();
    if (running_.claims() == 0)
      std::erase_if(left, [&](const RedisKey& key) { return learnt_.never_emptied.contains(key); });
    was_busy = was_busy || !left.empty();
    const bool is_quiet = now() - last_work_ > 200ms;
    // An entry that a consumer is working on must not be offered to another.
    if (!left.empty() && is_quiet && !claims_when_aged_) age_pending_entries();
    return left.empty() && (is_quiet || !was_busy) && have_pollers_found_nothing() &&
           table_with_unmarked_work().empty();
  };
  running_.await(patience, are_at_rest, 20ms);
  const bool is_still_tried = last_work_ > std::max<Duration>(began, now() - 500ms);
  if (!left.empty())
    return Unfinished{left.begin()->second,
                      running_.claims() > 0 && claims_when_aged_ == running_.claims(),
                      is_still_tried};
  const auto table = table_with_unmarked_work();
  if (table.empty()) return std::nullopt;
  return Unfinished{table, learnt_.rows_come_due(table), is_still_tried};
}

}  // namespace seckill
