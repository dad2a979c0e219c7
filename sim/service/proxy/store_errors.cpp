#include "sim/service/proxy/store_errors.h"

#include <algorithm>

#include "sim/service/proxy/byte_reader.h"

namespace seckill {
namespace {

std::string postgres_message(char type, const std::string& body) {
  auto length = little_endian_bytes(body.size() + 4, 4);
  std::ranges::reverse(length);
  return type + length + body;
}

std::string mysql_message(char sequence, const std::string& body) {
  return little_endian_bytes(body.size(), 3) + sequence + body;
}

}  // namespace

Substitute busy_error(const StoreCall& call) {
  const std::string text =
      "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.";
  const bool ends_transaction = call.signature.starts_with("MULTI");
  return {ends_transaction ? "DISCARD\r\n" : "PING\r\n",
          fmt::format("-{}{}\r\n",
                      ends_transaction ? "EXECABORT Transaction discarded because of: " : "", text),
          Reply::busy().text};
}

Substitute deadlock_error(SqlDialect dialect, const StoreCall& call, bool in_transaction) {
  if (dialect == SqlDialect::mysql) {
    const std::string text = "Deadlock found when trying to get lock; try restarting transaction";
    return {mysql_message(0, "\x03ROLLBACK"),
            mysql_message(1, "\xff" + little_endian_bytes(1213, 2) + "#40001" + text), text};
  }
  // Any real error leaves the transaction aborted. One in a COMMIT also ends it.
  const bool stays_open = in_transaction && call.access != Access::commit;
  const std::string text = "deadlock detected";
  return {postgres_message('Q', std::string(stays_open ? "SELECT 1/0" : "ROLLBACK") + '\0'),
          postgres_message('E', fmt::format("SERROR{0}VERROR{0}C40P01{0}M{1}{0}{0}", '\0', text)) +
              postgres_message('Z', stays_open ? "E" : "I"),
          text};
}

}  // namespace seckill
