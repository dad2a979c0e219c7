// Whose each call is, and what it did to the keys that it names.
#include "sim/service/schedule_runner.h"

namespace seckill {

bool ScheduleRunner::is_idle_work(const std::shared_ptr<ProxiedCall>& call) {
  const auto& sent = call->call;
  const bool is_idle = is_idle_call(learnt_, sent);
  const auto is_sql = [](const auto& row) { return row.second.store == Store::sql; };
  if (sent.store != Store::sql || std::ranges::none_of(learnt_.idle_calls, is_sql)) return is_idle;
  if (sent.access == Access::begin && !sent.is_choice) {
    working_sessions_.erase(call->session);
    unclaimed_begins_[call->session] = call;
    return true;
  }
  if (sent.access == Access::commit || sent.access == Access::rollback) {
    unclaimed_begins_.erase(call->session);
    return !working_sessions_.contains(call->session);
  }
  const bool is_amid_work = std::ranges::any_of(progress_, [&](const Progress& its) {
    return its.in_transaction && its.session == call->session;
  });
  if (!is_idle) working_sessions_.insert(call->session);
  if (is_idle && !is_amid_work) working_sessions_.erase(call->session);
  return is_idle;
}

void ScheduleRunner::claim_transaction(int request, std::int64_t session) {
  const auto begin = unclaimed_begins_.extract(session);
  if (!begin) return;
  log(request, LoggedCall{begin.mapped()->call, begin.mapped()->result.value_or(CallResult{})});
  progress(request).in_transaction = true;
  progress(request).session = session;
}

// Requests share a node if there are too few, or if a consumer there has fetched one's work. The
// one whose transaction it is, or else the one that is on the move, then sent the call.
int ScheduleRunner::sender_of(const ProxiedCall& call) const {
  int sender = no_request;
  // A request that has died, or ended, lives on in work that a consumer has fetched again.
  const auto served = served_by_.find(call.node);
  const auto is_redone = [&](int request) {
    return served != served_by_.end() && served->second == request &&
           (is_over_ || (progress_[static_cast<std::size_t>(request)].died &&
                         learnt_.consumer_labels.contains(label_of(call.call))));
  };
  const auto rank = [&](int request) {
    const auto index = static_cast<std::size_t>(request);
    const auto& its = progress_[index];
    const bool is_its_transaction =
        its.in_transaction && call.call.store == Store::sql && its.session == call.session;
    return std::tuple(is_its_transaction && !is_over_, is_redone(request), its.call == nullptr,
                      racers_[index].state != State::done, request == last_);
  };
  for (int request = 0; request < size(); ++request) {
    const auto index = static_cast<std::size_t>(request);
    const auto& its = progress_[index];
    if (!is_redone(request) &&
        (its.node != call.node || racers_[index].state == State::unsent || its.died))
      continue;
    if (sender == no_request || rank(request) > rank(sender)) sender = request;
  }
  return sender;
}

bool ScheduleRunner::names_own_lock(int request, const StoreCall& call) {
  return std::ranges::any_of(call.keys, [&](const std::string& key) {
    return progress(request).locks.contains({call.database, key});
  });
}

// Whether some other thread than the request's own has sent the call.
bool ScheduleRunner::is_by_timer(int request, const StoreCall& call) {
  if (progress(request).call || learnt_.renewal_labels.contains(label_of(call))) return true;
  return progress(request).replied && names_own_lock(request, call) &&
         call.access != Access::read && !learnt_.locks.is_release(call) && log_.has_fault();
}

// Whether the request has gone on without the reply to its last call. If we let this call pass, as
// a timer's does, no schedule could stop the request before it.
bool ScheduleRunner::is_sent_ahead(int request, const ProxiedCall& call) {
  const auto& its = progress(request);
  if (!its.call || is_over_ || names_own_lock(request, call.call)) return false;
  const bool is_in_its_transaction =
      call.call.store == Store::sql && its.in_transaction && its.session == call.session;
  // While we learn, no call is held for long, so a timer's is unlikely to come just then.
  return is_in_its_transaction || learns_ || learnt_.request_labels.contains(label_of(call.call));
}

void ScheduleRunner::let_next_calls_pass(int request) {
  for (const auto& call : std::exchange(progress(request).next_calls, {})) {
    watched_.at(call).by_background = true;
    let_go(call);
  }
}

bool ScheduleRunner::arrives(const std::shared_ptr<ProxiedCall>& call) {
  const auto& sent = call->call;
  if (looks_for_unfinished_items(sent)) return true;
  // A poller's calls are followed, since one of them may bring work.
  if (is_idle_work(call))
    return only_frames_work(sent) ? sent.access == Access::begin
                                  : !learnt_.idle_calls.at(label_of(sent)).is_always_answered;
  if (!learnt_.renewal_labels.contains(label_of(sent))) last_work_ = now();
  if (sent.access == Access::write) idle_reads_.clear();
  const int request = sender_of(*call);
  if (request == no_request) {
    const bool writes =
        sent.store == Store::sql && sent.access == Access::write && !log_.has_fault();
    if (writes && learnt_.stray_write.empty()) learnt_.stray_write = label_of(sent);
    if (writes && !is_over_ && learnt_.request_labels.contains(label_of(sent)))
      learnt_.late_write = label_of(sent);
    learnt_.saw_stray_call = true;
    return false;
  }
  // A watchdog may be left over from an earlier schedule.
  if (learnt_.renewal_labels.contains(label_of(sent)) && !names_own_lock(request, sent))
    return false;
  if (!is_over_) look_at(request);  // Its reply may have come first.
  auto& its = progress(request);
  if (is_sent_ahead(request, *call)) {
    watched_.emplace(call, Watched{request, false});
    its.next_calls.push_back(call);
    call->hold_call = true;
    return true;
  }
  const bool by_timer = is_by_timer(request, sent);
  watched_.emplace(call, Watched{request, by_timer});
  if (by_timer && its.wants_renewal && names_own_lock(request, sent) &&
      sent.access != Access::read && !learnt_.locks.is_release(sent)) {
    its.wants_renewal = false;
    its.renewal = call;
    call->hold_call = true;
    return true;
  }
  if (is_over_ && !by_timer) note_late_work(request, sent);
  if (by_timer || is_over_ || its.died) {
    if (!by_timer && sent.store == Store::sql) claim_transaction(request, call->session);
    let_go(call);
  } else {
    take_up(request, call);
  }
  return true;
}

// The call is the request's next move.
void ScheduleRunner::take_up(int request, const std::shared_ptr<ProxiedCall>& call) {
  auto& its = progress(request);
  const auto& sent = call->call;
  if (sent.store == Store::sql) claim_transaction(request, call->session);
  if (!its.replied && !learns_ && size() == 1)
    learnt_.longest_silence = std::max(learnt_.longest_silence, now() - its.last_heard);
  if (its.has_consumer) learnt_.consumer_labels.insert(label_of(sent));
  its.call = call;
  its.is_silent = its.said_to_wait = false;
  its.last_heard = now();
  racer(request).state = State::running;
  // A script that is sent again after NOSCRIPT is still the same call.
  const bool is_resent = std::exchange(its.unloaded_script, {}) == sent.signature;
  if (is_resent) forget_failed_script(request);
  if (is_resent || !sent.is_choice) {
    let_go(call);
  } else {
    hold(request, call);
  }
}

void ScheduleRunner::forget_failed_script(int request) {
  const auto failed =
      std::ranges::find_if(log_.entries.rbegin(), log_.entries.rend(), [&](const LogEntry& entry) {
        return entry.request == request && std::holds_alternative<LoggedCall>(entry.what);
      });
  if (failed != log_.entries.rend()) log_.entries.erase(std::prev(failed.base()));
}

void ScheduleRunner::stand_before(int request, const std::string& label) {
  auto& its = progress(request);
  auto& seen = racer(request);
  const bool was_after_reply = learnt_.places_after_reply.contains(seen.place);
  seen.state = State::ready;
  seen.at = running_.redact(label);
  seen.place = fmt::format("{} #{}", seen.at, ++its.uses[label]);
  seen.step.reset();
  seen.access.reset();
  seen.at_sql = seen.within_lock = false;
  if (its.replied) {
    ++its.calls_after_reply;
    if (!log_.has_fault()) learnt_.places_after_reply.insert(seen.place);
  }
  const bool has_just_replied = !was_after_reply && learnt_.places_after_reply.contains(seen.place);
  seen.has_news = std::exchange(its.has_news, false) || has_just_replied || !running_.database();
}

void ScheduleRunner::hold(int request, const std::shared_ptr<ProxiedCall>& call) {
  const auto& held = call->call;
  call->hold_call = true;
  learnt_.request_labels.insert(label_of(held));
  stand_before(request, label_of(held));
  auto& seen = racer(request);
  const bool is_on_own_lock = names_own_lock(request, held);
  seen.access = held.access;
  seen.at_sql = held.store == Store::sql;
  seen.within_lock = seen.has_lock && !is_on_own_lock;
  const bool takes_lock =
      held.access == Access::lock || std::ranges::any_of(held.keys, [&](const std::string& key) {
        return learnt_.locks.is_acquire(held, {held.database, key});
      });
  const bool writes_rows =
      seen.at_sql && (held.access == Access::write || held.access == Access::commit);
  if (takes_lock && !is_on_own_lock) {
    seen.step = Step::acquire;
  } else if (held.access == Access::unlock || (is_on_own_lock && learnt_.locks.is_release(held))) {
    seen.step = Step::release;
  } else if (running_.database() ? writes_rows : seen.within_lock) {
    seen.step = Step::commit;
  }
}

// We learn what a call did by reading its keys on each side of it. So no other call on those keys
// may run between the readings, as a second poller's or a watchdog's would.
void ScheduleRunner::let_go(const std::shared_ptr<ProxiedCall>& call) {
  auto& watched = watched_.at(call);
  const auto& keys = call->call.keys;
  watched.awaits_turn = call->hold_call = std::ranges::any_of(watched_, [&](const auto& row) {
    const auto& [other, its] = row;
    return other != call && its.is_under_way && !other->abandoned &&
           std::ranges::find_first_of(keys, other->call.keys) != keys.end();
  });
  if (watched.awaits_turn) return;
  watched.is_under_way = true;
  watched.started = now();
  watched.before = read_keys(call->call);
  watched.members = members_of_lock(call->call);
}

void ScheduleRunner::give_turns() {
  for (const auto& [call, watched] : watched_) {
    if (watched.awaits_turn && !call->abandoned) let_go(call);
  }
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
    auto ttl = redis.next_reply().number;
    auto value = redis.next_reply();
    if (ttl == ttl_forever && learnt_.locks.has_deadline_as_value({call.database, call.keys[i]})) {
      if (const auto left = ms_until(value.text)) ttl = *left > 0 ? *left : ttl_no_key;
    }
    if (ttl == ttl_no_key) value = {};
    readings.emplace_back(ttl, std::move(value));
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
    const bool is_anothers =
        std::ranges::any_of(racers_,
                            [&, &wanted = key](const Racer& other) {
                              return &other != &racer(request) &&
                                     std::ranges::count(other.keys_made, wanted) > 0;
                            }) ||
        stand_ins_locks_.contains(key);
    if (!changed_hands && is_anothers && call.signature.find("INCR") == std::string::npos)
      its.refused_by[key] = call.signature;
    for (auto& each : progress_) {
      if (changed_hands) each.refused_by.erase(key);
    }
    if (change.took_key()) made.push_back(key);
    if (change.took_key() && learnt_.locks.is_acquire(call, key)) remember_lock(request, key);
    if ((change.existed() || change.exists()) && call.access == Access::write &&
        !call.signature.ends_with("EXPIRE") && !its.locks.contains(key) && !is_anothers)
      racer(request).has_changed_cache = true;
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
  if (!answer) return;
  const auto& result = *answer;
  if (!found) {
    if (looks_for_unfinished_items(call->call)) note_items_found(*call, result);
    if (call->call.fetches || is_idle_call(learnt_, call->call)) take_delivery(call, result);
    return;
  }
  const auto& watched = found.mapped();
  const int request = watched.request;
  auto& its = progress(request);
  const auto readings = readings_after(call->call, watched);
  if (watched.members > 0 && !names_own_lock(request, call->call) &&
      members_of_lock(call->call) > watched.members)
    forget_lock({call->call.database, call->call.keys.front()});
  give_turns();
  log(request, LoggedCall{call->call, result, readings, call->lose_reply || call->drop_client,
                          watched.by_background});
  if (watched.by_background) {
    const bool renews =
        names_own_lock(request, call->call) &&
        std::ranges::any_of(readings, [](const KeyReading& one) { return one.change.extended(); });
    its.renewals += renews ? 1 : 0;
    for (const auto& one : readings) its.renewals_of[one.key] += one.change.extended() ? 1 : 0;
    if (renews && !learnt_.request_labels.contains(label_of(call->call)))
      learnt_.renewal_labels.insert(label_of(call->call));
    return;
  }
  follow_keys(request, call->call, readings);
  note_mark(request, call->call, result);
  if (call->call.store == Store::sql && !result.failed) named_locks_.follow(*call);
  if (call->call.store == Store::redis && call->call.access == Access::write)
    note_new_entries(request);
  if (call != its.call || is_over_) return;
  note_answer(request, *call, result);
  racer(request).state = State::running;
  // Without the database in view, a write that we cannot see may follow any reply from Redis.
  if (running_.database() || !its.unloaded_script.empty() || call->lose_reply ||
      call->drop_client) {
    its.call = nullptr;
    return;
  }
  call->hold_reply = true;
  stand_before(request, "the reply to " + label_of(call->call));
}

void ScheduleRunner::note_answer(int request, const ProxiedCall& proxied,
                                 const CallResult& result) {
  auto& its = progress(request);
  const auto& call = proxied.call;
  its.last_heard = now();
  ++its.repeats[call.text];
  if (call.store == Store::sql && !proxied.drop_client) {
    its.in_transaction = result.in_transaction && !proxied.lose_reply;
    its.session = proxied.session;
  }
  if (result.failed && result.reply.starts_with("NOSCRIPT")) its.unloaded_script = call.signature;
  if (result.failed || !call.is_choice) return;
  its.last_place = racer(request).place;
  if (!proxied.lose_reply) its.places_passed.insert(its.last_place);
  its.has_news = its.has_news || call.access == Access::commit ||
                 (call.access == Access::write && !result.in_transaction);
}

}  // namespace seckill
