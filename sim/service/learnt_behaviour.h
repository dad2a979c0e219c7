#pragma once

#include "sim/service/known_locks.h"

namespace seckill {

// What a service has shown of itself so far. A label is a call without its values, and a place is
// one use of a label in a request.
struct LearntBehaviour {
  // How a successful request ends when it runs alone.
  struct Tail {
    std::string last_place = {};
    bool trails = false;  // Some of its calls have come after its reply.
    Duration lasts{};     // from its reply to its last call
  };

  // A call that idle nodes send again and again.
  struct IdleCall {
    Store store = Store::redis;
    std::set<int> nodes = {};
    std::set<std::string> keys = {};  // empty if it has none, or a new one each time
    std::string table = {};
    bool depends_on_time = false;     // So a row may become work for it later.
    Duration interval{};              // the longest that we saw on one node
    bool is_always_answered = false;  // It brings something back even when there is no work.
    bool has_brought_work = false;
    bool is_shared = false;  // Two nodes can get the same work from it.
  };

  // What becomes of a lock while its holder stands still.
  enum class Renewal : std::uint8_t { renewed, not_renewed, cannot_tell };

  KnownLocks locks;
  std::map<std::string, IdleCall> idle_calls = {};  // by label
  std::set<RedisKey> never_emptied = {};            // queues in which even finished work stays
  bool saw_stray_call = false;   // from a node that had no request, and no work that we knew of
  std::string stray_write = {};  // the label of the first such call that wrote rows, with no fault
  std::set<RedisKey> queues = {};          // that idle nodes fetch from, or move work to
  std::map<std::string, Tail> tails = {};  // by the request's path
  std::set<std::string> request_labels = {}, renewal_labels = {};
  bool is_warming_up = true;  // So `request_labels` is not complete yet.
  std::set<std::string> consumer_labels = {};
  // By polled table: the label of the write with which a consumer marks a row as done.
  std::map<std::string, std::string> last_marks = {};
  std::set<std::string> places_after_reply = {};
  bool reply_awaits_worker = false;  // A request answers only when a consumer has done its part.
  Duration longest_silence{};        // of a warm request, between two of its calls
  // After a reply. We had taken the request's work for finished, and then it went on.
  Duration longest_pause{};

  // What each family of lock keys held on each node, as DUMP gives it, and of which type that is.
  std::map<std::string, std::map<int, std::string>> lock_values = {};
  std::map<std::string, std::string> lock_types = {};
  std::map<std::string, Renewal> renewals = {};  // by the family of a lock's key
  // Faults, with their places, after which a lock was left behind and nothing renewed it.
  std::set<std::string> quiet_leftovers = {};
  std::string late_write = {};  // the label of one that came after its schedule had been judged

  bool has_consumers() const { return !queues.empty() || !idle_calls.empty(); }
  // Whether a poll that finds no work in this table now may find the same rows later.
  bool rows_come_due(const std::string& table) const {
    return std::ranges::any_of(idle_calls, [&](const auto& row) {
      return row.second.table == table && row.second.depends_on_time;
    });
  }
};

}  // namespace seckill
