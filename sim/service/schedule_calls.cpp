// Whose each call is, and what it did to the keys that it names.
#include "sim/service/schedule_runner.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

bool only_frames_work(const StoreCall& call) {
  return call.access == Access::begin || call.access == Access::commit ||
         call.access == Access::rollback;
}

}  // namespace

std::string label_of(const StoreCall& call) {
  return call.keys.empty() ? call.signature
                           : call.signature + " " + escaped_bytes(family_of(call.keys.front()));
}

std::set<std::string> listen_while_idle(RunningService& running) {
  class Listener final : public Relay::Observer {
   public:
    bool arrives(const std::shared_ptr<ProxiedCall>& call) override {
      // What comes once may be the end of a node's start, and the same as a request's own call.
      if (!only_frames_work(call->call) && ++times[{call->node, label_of(call->call)}] > 2)
        repeated.insert(label_of(call->call));
      return false;
    }
    void answered(const std::shared_ptr<ProxiedCall>& /*call*/) override {}

    std::map<std::pair<int, std::string>, int> times;
    std::set<std::string> repeated;
  } listener;
  running.relay().observe(&listener);
  running.let_pass(std::chrono::milliseconds(200));
  if (listener.times.size() > listener.repeated.size()) running.let_pass(std::chrono::seconds(1));
  running.relay().observe(nullptr);
  return listener.repeated;
}

bool ScheduleRunner::is_idle_work(const ProxiedCall& call) {
  if (only_frames_work(call.call)) return idle_sessions_.erase(call.session) > 0;
  const bool is_idle = learnt_.idle_calls.contains(label_of(call.call));
  is_idle ? (void)idle_sessions_.insert(call.session) : (void)idle_sessions_.erase(call.session);
  return is_idle;
}

// Requests share a node only where there are too few. The one that is on the move then sent it.
int ScheduleRunner::sender_of(const ProxiedCall& call) const {
  int sender = no_request;
  const auto rank = [&](int request) {
    const auto index = static_cast<std::size_t>(request);
    return std::tuple(progress_[index].call == nullptr, racers_[index].state != State::done,
                      request == last_);
  };
  for (int request = 0; request < size(); ++request) {
    const auto index = static_cast<std::size_t>(request);
    if (entrant(request).node != call.node || racers_[index].state == State::unsent ||
        progress_[index].died)
      continue;
    if (sender == no_request || rank(request) > rank(sender)) sender = request;
  }
  return sender;
}

bool ScheduleRunner::arrives(const std::shared_ptr<ProxiedCall>& call) {
  const int request = sender_of(*call);
  if (request == no_request || is_idle_work(*call)) return false;
  look_at(request);  // Its reply may have come first.
  auto& its = progress(request);
  const bool by_background = its.call != nullptr;
  watched_.emplace(call, Watched{request, by_background});
  if (by_background) {
    let_go(call);
    return true;
  }
  if (!its.replied && !learns_ && size() == 1)
    learnt_.longest_silence = std::max(learnt_.longest_silence, now() - its.last_heard);
  its.call = call;
  its.is_silent = its.said_to_wait = false;
  its.last_heard = now();
  racer(request).state = State::running;
  // A script that is sent again after NOSCRIPT is still the same call.
  const bool is_resent = std::exchange(its.unloaded_script, {}) == call->call.signature;
  if (is_resent) {
    const auto failed = std::ranges::find_if(
        log_.entries.rbegin(), log_.entries.rend(), [&](const LogEntry& entry) {
          return entry.request == request && std::holds_alternative<LoggedCall>(entry.what);
        });
    if (failed != log_.entries.rend()) log_.entries.erase(std::prev(failed.base()));
  }
  if (is_resent || !call->call.is_choice) {
    let_go(call);
  } else {
    hold(request, call);
  }
  return true;
}

void ScheduleRunner::hold(int request, const std::shared_ptr<ProxiedCall>& call) {
  auto& its = progress(request);
  const auto& held = call->call;
  const bool names_own_lock = std::ranges::any_of(
      held.keys, [&](const std::string& key) { return its.locks.contains({held.database, key}); });
  const bool writes_rows = held.store == Store::sql && held.access == Access::write;
  call->hold_call = true;
  if (its.replied) ++its.calls_after_reply;
  auto& seen = racer(request);
  seen.state = State::ready;
  seen.at = running_.redact(label_of(held));
  seen.at_release = names_own_lock && learnt_.locks.is_release(held);
  seen.at_work = running_.database() ? writes_rows : seen.has_lock && !names_own_lock;
}

void ScheduleRunner::let_go(const std::shared_ptr<ProxiedCall>& call) {
  auto& watched = watched_.at(call);
  watched.started = now();
  watched.before = read_keys(call->call);
  call->hold_call = false;
}

std::vector<std::pair<std::int64_t, Reply>> ScheduleRunner::read_keys(const StoreCall& call) {
  std::vector<std::pair<std::int64_t, Reply>> readings;
  if (call.keys.empty()) return readings;
  auto& redis = running_.redis();
  redis.queue({"SELECT", std::to_string(call.database)});
  for (const auto& key : call.keys) {
    redis.queue({"PTTL", key});
    redis.queue({"GETRANGE", key, "0", "255"});
  }
  redis.next_reply();
  for (std::size_t i = 0; i < call.keys.size(); ++i) {
    const auto ttl = redis.next_reply().number;
    auto value = redis.next_reply();
    readings.emplace_back(ttl, ttl == ttl_no_key ? Reply{} : std::move(value));
  }
  return readings;
}

std::vector<KeyReading> ScheduleRunner::readings_after(const StoreCall& call,
                                                       const Watched& watched) {
  const auto after = read_keys(call);
  std::vector<KeyReading> readings;
  for (std::size_t i = 0; i < after.size(); ++i) {
    const RedisKey key{call.database, call.keys[i]};
    KeyChange change{{0, ++sequence_}, watched.before[i].first, after[i].first};
    // From outside, a write to a hash cannot be told from a refusal, so only strings change hands.
    if (!after[i].second.failed())
      change.value = value_change(watched.before[i].second, after[i].second,
                                  learnt_.locks.is_acquire(call, key));
    change.allow_for_expiry(now() - watched.started);
    readings.push_back({key, change});
  }
  return readings;
}

void ScheduleRunner::follow_keys(int request, const StoreCall& call,
                                 const std::vector<KeyReading>& readings) {
  auto& its = progress(request);
  auto& made = racer(request).keys_made;
  for (const auto& [key, change] : readings) {
    const bool changed_hands =
        change.took_key() || !change.exists() || change.value != ValueChange::none;
    const bool is_anothers = std::ranges::any_of(racers_, [&, &wanted = key](const Racer& other) {
      return &other != &racer(request) && std::ranges::count(other.keys_made, wanted) > 0;
    });
    if (!changed_hands && is_anothers && call.signature.find("INCR") == std::string::npos)
      its.refused_by[key] = call.signature;
    for (auto& each : progress_) {
      if (changed_hands) each.refused_by.erase(key);
    }
    if (change.took_key()) made.push_back(key);
    if (change.took_key() && learnt_.locks.is_acquire(call, key)) its.locks.insert(key);
    // After a release that found the lock gone, or another's, there is nothing more to wait for.
    if (!change.exists() || (is_anothers && !change.took_key() && call.access != Access::read))
      its.locks.erase(key);
    if (!change.exists()) std::erase(made, key);
  }
  racer(request).has_lock = !its.locks.empty();
}

void ScheduleRunner::answered(const std::shared_ptr<ProxiedCall>& call) {
  const auto found = watched_.extract(call);
  const auto& answer = call->result;
  if (!found || !answer) return;
  const auto& watched = found.mapped();
  const auto& result = *answer;
  const int request = watched.request;
  const auto readings = readings_after(call->call, watched);
  log(request, LoggedCall{call->call, result, readings, call->lose_reply, watched.by_background});
  if (watched.by_background) return;
  follow_keys(request, call->call, readings);
  auto& its = progress(request);
  its.last_heard = now();
  ++its.repeats[call->call.text];
  if (call->call.store == Store::sql) its.in_transaction = result.in_transaction;
  if (result.failed && result.reply.starts_with("NOSCRIPT"))
    its.unloaded_script = call->call.signature;
  racer(request).state = State::running;
  // Without the database in view, a write that we cannot see may follow any reply from Redis.
  const bool reply_is_a_move =
      !running_.database() && its.unloaded_script.empty() && !call->lose_reply;
  if (!reply_is_a_move) {
    its.call = nullptr;
    return;
  }
  call->hold_reply = true;
  racer(request).state = State::ready;
  racer(request).at = "the reply to " + racer(request).at;
  racer(request).at_release = racer(request).at_work = false;
}

}  // namespace seckill
