// One call of a service on a store, as the engine sees it.
#pragma once

#include <memory>
#include <set>

#include "sim/service/stores/footprint.h"
#include "sim/service/wire/store_call.h"
#include "store/base/clock.h"

namespace seckill::racing {

using RedisKey = std::pair<int, std::string>;  // with its database

struct KeyReading {
  RedisKey key;
  KeyChange change;
  bool was_changed = false;  // The call changed this key, or one beside it.
};

// What a call did.
struct Effect {
  enum class Transaction : std::uint8_t { open, kept, undone };

  Footprint touched = {};
  // What others can now see to have changed. In a transaction, that waits for the commit.
  Footprint changed = {};
  bool has_written = false;  // It changed something, though that may not be committed yet.
  Transaction transaction = Transaction::kept;
  bool failed = false, has_rows = false;
  std::string item = {};  // tells one piece of fetched work from another, if the reply shows that
  bool leaves_item = false;  // It has left that very piece of work for a consumer.
  std::set<std::string> created = {}, removed = {};  // names, as in a footprint
  bool only_renewed = false;                         // It did nothing but put off a key's expiry.
  bool outlasts_restore = false;
};

struct Call {
  enum class Stage : std::uint8_t {
    held,
    running,   // When the system rests, that means blocked.
    answered,  // We hold its reply.
    ended,
  };

  int node = 0;
  std::int64_t connection = 0;
  std::int64_t sequence = 0;  // Calls of one connection run in this order.

  // Three names for it, none of which has its values. A replay knows it by its shape, which is
  // coarse enough to leave out anything random. Its form tells it from most other calls.
  std::string shape = {}, form = {};
  std::string label = {};  // for people
  std::size_t digest = 0;  // the same whenever the very same thing is asked

  Footprint footprint = {};  // as far as we can tell before it runs
  bool may_write = false;
  bool fetches = false;            // It takes work from a queue.
  bool waits_for_work = false;     // It blocks until there is some.
  bool ends_transaction = false;   // It is a COMMIT or a ROLLBACK.
  bool ends_statement = false;     // It is our own COMMIT of the statement before it.
  bool shares_connection = false;  // Other requests of its process may use its connection too.
  bool reads_clock = false;
  bool is_one_way = false;  // Its sender may have gone on without waiting for it.
  bool was_pushed = false;  // Its store has sent it unasked, as a broker does a delivery.
  int callee = 0;           // the node that works on it, if that is one of the user's

  Duration arrived{};
  Stage stage = Stage::held;
  Effect effect = {};                         // once it is answered
  std::vector<std::int64_t> blocked_by = {};  // connections

  // For faults and the history. The engine reads none of these.
  std::string process = {};  // the [[process]] that sent it; empty for a node
  StoreCall sent = {};
  CallResult result = {};
  std::string begin = {};  // the BEGIN that came just before it
  std::vector<KeyReading> keys = {};
  bool reply_was_lost = false;
};

using CallPtr = std::shared_ptr<Call>;

}  // namespace seckill::racing
