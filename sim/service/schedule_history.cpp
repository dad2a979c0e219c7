#include "sim/service/schedule_history.h"

namespace seckill {
namespace {

class ScheduleEvents {
 public:
  ScheduleEvents(HistoryWriter& history, const ScheduleLog& log, const KnownLocks& locks,
                 const RunningService& running)
      : history_(history),
        log_(log),
        locks_(locks),
        running_(running),
        standings_(log.entrants.size()) {
    for (const auto& entry : log.entries) {
      const auto* logged = std::get_if<LoggedCall>(&entry.what);
      if (!logged) continue;
      for (const auto& reading : logged->keys) {
        if (reading.change.took_key() && locks.is_acquire(logged->call, reading.key))
          numbers_.try_emplace(reading.key, first_lock_number + std::ssize(numbers_));
      }
    }
  }

  void write(std::span<const BuyerReply> told) {
    for (const auto& entry : log_.entries) {
      auto& standing = standing_of(entry);
      const auto* logged = std::get_if<LoggedCall>(&entry.what);
      // An unlock may trail the reply, so a request lasts until its last call, or until it dies.
      const bool is_its_own =
          logged ? !logged->by_background : !std::holds_alternative<LogEntry::LeaseCut>(entry.what);
      if (!standing.died && is_its_own) standing.last = entry.at;
      standing.died = standing.died || std::holds_alternative<LogEntry::Died>(entry.what);
      write(entry);
    }
    for (std::size_t request = 0; request < standings_.size(); ++request) {
      const auto actor = actor_of(static_cast<int>(request));
      if (told[request].outcome != Outcome::ordered && told[request].order_id != 0)
        history_.write(actor, {standings_[request].last, TookOnOrder{told[request].order_id}});
      history_.write(actor, {standings_[request].last, Ended{told[request]}});
    }
  }

 private:
  static constexpr int first_lock_number =
      1'000'000;  // past any buyer's, so that the two never mix

  struct Standing {
    Duration last{};
    bool died = false, leaving = false;
    std::optional<RedisKey> lock = {};  // the first that it was granted
  };

  Standing& standing_of(const LogEntry& entry) {
    return standings_.at(static_cast<std::size_t>(entry.request));
  }
  Actor actor_of(int request, Role role = Role::request) const {
    const auto& entrant = log_.entrants.at(static_cast<std::size_t>(request));
    return {role, request, entrant.buyer, entrant.node};
  }
  Actor actor_of(const LogEntry& entry, bool by_timer = false) const {
    auto actor = actor_of(entry.request, by_timer ? Role::timer : Role::request);
    actor.node = entry.node;
    return actor;
  }
  void write(const LogEntry& entry, Event::What what, std::optional<Step> step = {}) {
    history_.write(actor_of(entry), {entry.at, std::move(what), step});
  }

  void write(const LogEntry& entry) {
    if (const auto* logged = std::get_if<LoggedCall>(&entry.what))
      return logged->call.store == Store::sql ? write_sql(entry, *logged)
                                              : write_redis(entry, *logged);
    if (std::holds_alternative<Began>(entry.what)) return write(entry, Began{});
    if (std::holds_alternative<Resumed>(entry.what)) return write(entry, Resumed{});
    if (std::holds_alternative<LogEntry::Replied>(entry.what)) return write_reply(entry);
    if (const auto* struck = std::get_if<Struck>(&entry.what)) {
      if (entry.step == Step::release) write_leaving(entry);
      return write(entry, *struck, entry.step);
    }
    if (const auto* taken = std::get_if<LogEntry::TakenByStandIn>(&entry.what)) {
      const Actor stand_in{Role::holder, static_cast<int>(log_.entrants.size()),
                           actor_of(entry).user};
      const auto text = "SET " + running_.redact(escaped_bytes(taken->reading.key.second));
      return history_.write(stand_in, {entry.at,
                                       redis_operation(Step::acquire, text, "OK", Answer::done,
                                                       numbered(taken->reading)),
                                       Step::acquire});
    }
    const auto* cut = std::get_if<LogEntry::LeaseCut>(&entry.what);
    if (cut && cut->is_eviction) return write(entry, Evicted{numbered(cut->reading)});
    if (cut) write(entry, LeaseShortened{numbered(cut->reading)});
  }

  void write_reply(const LogEntry& entry) {
    const auto request = static_cast<std::size_t>(entry.request);
    const auto& spec = *log_.entrants[request].spec;
    const auto& response = log_.responses[request];
    write(entry,
          Operation{Store::http, Access::write, Subject::other,
                    response.status == 0 ? Answer::lost : Answer::done,
                    spec.method + " " + spec.path, running_.describe(response).substr(0, 100)});
  }

  void write_leaving(const LogEntry& entry) {
    if (standing_of(entry).lock && !std::exchange(standing_of(entry).leaving, true))
      write(entry, Leaving{});
  }

  Operation operation_for(const LoggedCall& logged) const {
    const auto& result = logged.result;
    Operation operation{logged.call.store,
                        logged.call.access,
                        Subject::other,
                        Answer::done,
                        running_.redact(logged.call.text),
                        running_.redact(result.reply)};
    if (result.reply == "0" || (result.reply == "f" && logged.call.access == Access::lock))
      operation.answer = Answer::zero;
    if (result.failed) operation.answer = Answer::failed;
    if (logged.reply_was_lost) operation.answer = Answer::lost;
    operation.number = logged.call.store == Store::sql ? result.rows : 0;
    operation.effect = logged.call.effect;
    operation.effect.lock = running_.redact(operation.effect.lock);
    operation.effect.in_transaction = result.in_transaction;
    return operation;
  }

  void write_sql(const LogEntry& entry, const LoggedCall& logged) {
    auto operation = operation_for(logged);
    if (logged.brings_work) operation.subject = Subject::queue;
    if (logged.waits_for) {
      operation.answer = Answer::waits;
      operation.number = *logged.waits_for;
    }
    history_.write(actor_of(entry, logged.by_background), {entry.at, std::move(operation)});
  }

  KeyChange numbered(const KeyReading& reading) const {
    auto change = reading.change;
    change.lock = numbers_.contains(reading.key) ? numbers_.at(reading.key) : first_lock_number - 1;
    return change;
  }

  // What a call on a lock's key was for.
  std::optional<Step> step_of(const LoggedCall& logged, const KeyReading& reading,
                              bool has_taken) const {
    if (logged.by_background) return Step::renew;
    if (reading.change.took_key() || (!has_taken && !locks_.is_release(logged.call)))
      return Step::acquire;
    if (reading.change.removed_key() || locks_.is_release(logged.call)) return Step::release;
    return logged.call.access == Access::read ? std::optional(Step::check_owner) : std::nullopt;
  }

  void write_redis(const LogEntry& entry, const LoggedCall& logged) {
    auto operation = operation_for(logged);
    const auto actor = actor_of(entry, logged.by_background);
    const auto reading = std::ranges::find_if(
        logged.keys, [&](const KeyReading& one) { return numbers_.contains(one.key); });
    if (logged.brings_work) {
      operation.access = Access::read;
      operation.subject = Subject::queue;
      return history_.write(actor, {entry.at, std::move(operation)});
    }
    if (reading == logged.keys.end()) {
      if (!logged.keys.empty())
        operation.effect.table = running_.redact(logged.keys.front().key.second);
      operation.number = operation.answer == Answer::zero ? 0 : 1;
      return history_.write(actor, {entry.at, std::move(operation)});
    }
    auto& standing = standing_of(entry);
    const auto step = step_of(logged, *reading, taken_.contains({entry.request, reading->key}));
    if (step && leaves_lock(*step) && standing.lock == reading->key) write_leaving(entry);
    const auto& change = reading->change;
    history_.write(actor, {entry.at,
                           redis_operation(step, operation.command, operation.reply,
                                           operation.answer, numbered(*reading)),
                           step});
    if (step != Step::acquire) return;
    if (change.took_key()) taken_.insert({entry.request, reading->key});
    if (change.existed() && !change.took_key()) write(entry, MetHeldLock{});
    if (!change.took_key() || standing.lock || logged.reply_was_lost) return;
    standing.lock = reading->key;
    write(entry, Granted{});
  }

  HistoryWriter& history_;
  const ScheduleLog& log_;
  const KnownLocks& locks_;
  const RunningService& running_;
  std::vector<Standing> standings_;           // by request
  std::map<RedisKey, int> numbers_;           // of the keys that were locks in this schedule
  std::set<std::pair<int, RedisKey>> taken_;  // by a request
};

}  // namespace

void write_schedule(HistoryWriter& history, const ScheduleLog& log,
                    std::span<const BuyerReply> told, const KnownLocks& locks,
                    const RunningService& running) {
  ScheduleEvents(history, log, locks, running).write(told);
}

}  // namespace seckill
