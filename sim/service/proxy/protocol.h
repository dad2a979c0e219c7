// What the relay needs to know of a wire protocol. A protocol only frames and labels messages.
#pragma once

#include <memory>

#include "sim/history/operation.h"
#include "store/sql/sql_client.h"

namespace seckill {

// One Redis command or transaction, or the SQL statements that a client sends together.
struct StoreCall {
  Store store = Store::redis;
  Access access = Access::write;
  std::string text = {};       // with its values
  std::string signature = {};  // the same for every use of one command, script or statement
  // False if its place among other requests' calls can make no difference, as with BEGIN.
  bool is_choice = true;

  // It asks a Redis stream or list for work, and may wait until there is some.
  bool fetches = false;

  int database = 0;                    // of Redis
  std::vector<std::string> keys = {};  // of Redis
  SqlEffect effect = {};               // of SQL
  std::string named_lock = {};         // of SQL: the expression that GET_LOCK takes for a name
  std::size_t digest = 0;    // of SQL: a hash of the whole text, of which `text` is the start
  bool reads_clock = false;  // of SQL: its WHERE has a function such as now()
};

// Whether this Redis command moves an item from one list to another.
inline bool moves_item(std::string_view command) {
  return command.ends_with("LMOVE") || command.ends_with("RPOPLPUSH");
}

struct CallResult {
  std::string reply = {};  // a value, the first row, or an error's text
  std::int64_t rows = 0;   // of SQL: returned or changed; of Redis: the strings in it
  bool failed = false;
  bool in_transaction = false;  // of SQL, afterwards
  std::string entry = {};       // the id of the last stream entry in it

  // PostgreSQL says "deadlock detected", and MySQL "Deadlock found".
  bool is_deadlock() const { return failed && reply.find("eadlock ") != std::string::npos; }
};

// The bytes break the protocol, so the connection must be closed.
class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Follows one connection. Each method takes one piece from the front of `bytes`, or leaves them
// alone and returns nothing if it needs more. Either may throw ProtocolError.
class Protocol {
 public:
  struct Request {
    std::string to_server = {};
    std::string to_client = {};          // what we answer ourselves
    bool has_reply = false;              // Replies end in the order of such requests.
    std::optional<StoreCall> call = {};  // nothing for a handshake, a ping or a prepare
    bool seeks_old_entries = false;      // of a stream, which another consumer has left undone
  };
  struct ReplyPiece {
    std::string to_client = {};
    std::optional<CallResult> ends_reply = {};
  };

  virtual ~Protocol() = default;
  virtual std::optional<Request> from_client(std::string_view& bytes) = 0;
  virtual std::optional<ReplyPiece> from_server(std::string_view& bytes) = 0;
  // The number by which a SQL server knows this connection.
  virtual std::int64_t session() const { return 0; }
  // Whether the client asked for TLS, was refused, and has said nothing since.
  virtual bool wants_tls() const { return false; }
};

// Each accepts any user name and password. The SQL ones log the client in as `user`, to `database`.
std::unique_ptr<Protocol> redis_protocol();
std::unique_ptr<Protocol> postgres_protocol(std::string user, std::string database);
std::unique_ptr<Protocol> mysql_protocol(std::string user, std::string database);

// How much of a call's text, or of a value, is kept.
inline constexpr std::size_t longest_shown_text = 400;

}  // namespace seckill
