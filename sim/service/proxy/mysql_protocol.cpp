// The client and server protocol of MySQL and MariaDB, after the login.
#include <deque>
#include <utility>

#include "sim/service/proxy/mysql_login.h"
#include "sim/service/proxy/mysql_values.h"
#include "sim/service/proxy/sql_statement.h"

namespace seckill {
namespace {

constexpr std::size_t header_size = 4;
constexpr std::size_t longest_payload = 0xffffff;

enum MysqlCommand : std::uint8_t {
  com_quit = 0x01,
  com_query = 0x03,
  com_field_list = 0x04,
  com_change_user = 0x11,
  com_prepare = 0x16,
  com_execute = 0x17,
  com_long_data = 0x18,
  com_close = 0x19,
  com_fetch = 0x1c,
  com_reset_connection = 0x1f,
};

struct MysqlPacket {
  std::string_view whole;    // with the packets that continue it
  std::string_view payload;  // of the first
  char sequence;
};

std::optional<MysqlPacket> take_packet(std::string_view& bytes) {
  std::size_t size = 0;
  for (auto length = longest_payload; length == longest_payload; size += header_size + length) {
    if (bytes.size() < size + header_size) return std::nullopt;
    length = ByteReader(bytes.substr(size)).little_endian(3);
  }
  if (bytes.size() < size) return std::nullopt;
  const auto whole = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return MysqlPacket{whole, whole.substr(header_size, longest_payload), whole[3]};
}

std::string packet_of(std::string_view payload, char sequence) {
  return little_endian_bytes(payload.size(), 3) + sequence + std::string(payload);
}

bool bit_at(std::string_view bitmap, std::size_t place) {
  return ((static_cast<unsigned char>(bitmap[place / 8]) >> (place % 8)) & 1) != 0;
}

class MysqlProtocol final : public Protocol {
 public:
  MysqlProtocol(std::string user, std::string database)
      : user_(std::move(user)), database_(std::move(database)) {}

  std::optional<Request> from_client(std::string_view& bytes) override {
    if (!greeted_) return std::nullopt;
    const auto packet = take_packet(bytes);
    if (!packet) return std::nullopt;
    if (!std::exchange(logged_in_, true)) {
      wants_tls_ = asks_for_tls(packet->payload);
      if (wants_tls_) throw ProtocolError("the client requires TLS");
      return Request{
          packet_of(rewrite_login(packet->payload, user_, database_, plugin_), packet->sequence)};
    }
    ByteReader in(packet->payload);
    const auto command = in.little_endian(1);
    Request request{std::string(packet->whole),
                    {},
                    command != com_quit && command != com_long_data && command != com_close};
    if (request.has_reply)
      awaited_.push_back({command, command == com_prepare ? std::string(in.rest()) : ""});
    if (command == com_query)
      request.call = sql_call(in.rest(), SqlDialect::mysql, in_transaction_);
    if (command == com_execute)
      request.call = sql_call(executed_text(in), SqlDialect::mysql, in_transaction_);
    if (command == com_close) statements_.erase(in.little_endian(4));
    // It could log in as root. A reset is all that a pool wants of it.
    if (command == com_change_user)
      request.to_server = packet_of(std::string(1, com_reset_connection), 0);
    return request;
  }

  std::optional<ReplyPiece> from_server(std::string_view& bytes) override {
    const auto packet = take_packet(bytes);
    if (!packet) return std::nullopt;
    if (!std::exchange(greeted_, true)) {
      const auto greeting = rewrite_greeting(packet->payload);
      session_ = greeting.session;
      plugin_ = greeting.plugin;
      return ReplyPiece{packet_of(greeting.for_client, packet->sequence)};
    }
    ReplyPiece piece{std::string(packet->whole)};
    if (awaited_.empty() || !ends_reply(packet->payload)) return piece;
    awaited_.pop_front();
    stage_ = Stage::first;
    result_.in_transaction = in_transaction_;
    piece.ends_reply = std::exchange(result_, {});
    return piece;
  }

  std::int64_t session() const override { return session_; }
  bool wants_tls() const override { return wants_tls_; }

 private:
  enum class Stage : std::uint8_t { first, columns, rows, definitions };
  static constexpr std::uint64_t transaction_open = 1, more_results = 8, cursor_open = 64;

  struct Statement {
    std::string sql;
    std::vector<std::uint64_t> types;  // A client sends them only when they change.
  };
  struct Awaited {
    std::uint64_t command;
    std::string prepared_sql;
  };

  std::string executed_text(ByteReader& in) {
    const auto found = statements_.find(in.little_endian(4));
    if (found == statements_.end()) return "EXECUTE";
    auto& [sql, types] = found->second;
    std::vector<std::string> values;
    try {
      in.bytes(5);  // flags, and a count that is always 1
      const auto nulls = in.bytes((types.size() + 7) / 8);
      if (!types.empty() && in.little_endian(1) == 1) {
        for (auto& type : types) type = in.little_endian(2);
      }
      for (std::size_t i = 0; i < types.size(); ++i)
        values.push_back(bit_at(nulls, i) ? "NULL" : sql_literal(mysql_binary_value(in, types[i])));
    } catch (const ProtocolError&) {
      values.clear();  // A long value was sent ahead, so the others cannot be told apart.
    }
    return with_values(sql, SqlDialect::mysql, values);
  }

  bool ends_reply(std::string_view payload) {
    ByteReader in(payload);
    const auto lead = payload.empty() ? 0 : ByteReader(payload).little_endian(1);
    const bool is_eof = lead == 0xfe && payload.size() < 9;
    const auto command = awaited_.front().command;
    if (lead == 0xff) {
      in.bytes(std::min<std::size_t>(payload.size(), 9));  // a code and a state
      result_ = {std::string(in.rest().substr(0, longest_shown_text)), 0, true};
      return true;
    }
    if (stage_ == Stage::definitions) return --definitions_left_ == 0;
    if (command == com_fetch || command == com_field_list) return is_eof;
    if (command == com_prepare) return starts_prepared(in);
    if (stage_ == Stage::first) return starts_result(lead, command, in);
    if (is_eof) {
      in.bytes(3);
      const auto status = note_status(in);
      const bool had_columns = stage_ == Stage::columns;
      stage_ = had_columns ? Stage::rows : Stage::first;
      return had_columns ? (status & cursor_open) != 0 : (status & more_results) == 0;
    }
    if (stage_ == Stage::columns) note_column(payload);
    if (stage_ == Stage::rows && result_.rows++ == 0 && payload.size() < longest_payload)
      note_row(in, command == com_execute);
    return false;
  }

  bool starts_prepared(ByteReader& in) {
    in.bytes(1);
    const auto id = in.little_endian(4);
    const auto columns = in.little_endian(2);
    const auto parameters = in.little_endian(2);
    statements_[id] = {std::move(awaited_.front().prepared_sql),
                       std::vector<std::uint64_t>(parameters)};
    // Each list of definitions ends with an EOF packet.
    definitions_left_ = columns + parameters + (columns > 0 ? 1 : 0) + (parameters > 0 ? 1 : 0);
    stage_ = Stage::definitions;
    return definitions_left_ == 0;
  }

  bool starts_result(std::uint64_t lead, std::uint64_t command, ByteReader& in) {
    if (lead == 0) {  // OK
      in.bytes(1);
      result_.rows =
          static_cast<std::int64_t>(static_cast<std::uint64_t>(result_.rows) + mysql_number(in));
      mysql_number(in);  // the last id
      return (note_status(in) & more_results) == 0;
    }
    if (command != com_query && command != com_execute) return true;
    column_types_.clear();
    stage_ = Stage::columns;
    return false;
  }

  std::uint64_t note_status(ByteReader& in) {
    const auto status = in.little_endian(2);
    in_transaction_ = (status & transaction_open) != 0;
    return status;
  }

  // A definition ends with the type, two bytes of flags, the decimals and two zeros.
  void note_column(std::string_view payload) {
    constexpr std::uint64_t is_unsigned = 32;
    ByteReader in(payload.substr(payload.size() - std::min<std::size_t>(payload.size(), 6)));
    const auto type = in.little_endian(1);
    column_types_.push_back(type | ((in.little_endian(2) & is_unsigned) != 0 ? 0x8000 : 0));
  }

  void note_row(ByteReader& in, bool is_binary) {
    // A binary row starts with a zero, and a bitmap of nulls whose first two bits are unused.
    const auto nulls = is_binary ? in.bytes(1 + (column_types_.size() + 9) / 8).substr(1) : "";
    for (std::size_t i = 0; i < column_types_.size() && result_.reply.size() < longest_shown_text;
         ++i) {
      if (i > 0) result_.reply += ", ";
      if (is_binary) {
        result_.reply += bit_at(nulls, i + 2) ? "NULL" : mysql_binary_value(in, column_types_[i]);
      } else if (in.rest().starts_with('\xfb')) {
        in.bytes(1);
        result_.reply += "NULL";
      } else {
        result_.reply += mysql_text(in);
      }
    }
  }

  std::string user_, database_, plugin_;
  bool greeted_ = false, logged_in_ = false, wants_tls_ = false, in_transaction_ = false;
  std::int64_t session_ = 0;
  std::map<std::uint64_t, Statement> statements_;
  std::deque<Awaited> awaited_;
  Stage stage_ = Stage::first;
  std::uint64_t definitions_left_ = 0;
  std::vector<std::uint64_t> column_types_;
  CallResult result_;
};

}  // namespace

std::unique_ptr<Protocol> mysql_protocol(std::string user, std::string database) {
  return std::make_unique<MysqlProtocol>(std::move(user), std::move(database));
}

}  // namespace seckill
