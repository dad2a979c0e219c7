// PostgreSQL's frontend and backend protocol, version 3.
#include <deque>
#include <utility>

#include "sim/service/proxy/byte_reader.h"
#include "sim/service/proxy/sql_statement.h"
#include "store/base/text.h"

namespace seckill {
namespace {

constexpr std::uint64_t longest_postgres_message = std::uint64_t{1}
                                                   << 30;  // the server's own limit
constexpr std::uint64_t null_length = 0xffffffff;

// Four digits to a group, after a count of groups, a weight, a sign and a scale.
std::optional<std::string> binary_numeric(std::string_view bytes) {
  if (bytes.size() < 10) return std::nullopt;
  ByteReader in(bytes);
  const auto groups = static_cast<std::int64_t>(in.big_endian(2));
  const auto weight = with_sign(in.big_endian(2), 2);
  const auto sign = in.big_endian(2);
  const auto scale = in.big_endian(2);
  if (std::ssize(in.rest()) != 2 * groups || (sign != 0 && sign != 0x4000) ||
      std::abs(weight) > 20 || scale > 80)
    return std::nullopt;
  std::string whole,
      fraction(static_cast<std::size_t>(4 * std::max<std::int64_t>(0, -weight - 1)), '0');
  for (std::int64_t i = 0; i < std::max(groups, weight + 1); ++i)
    (i <= weight ? whole : fraction) += fmt::format("{:04}", i < groups ? in.big_endian(2) : 0);
  whole.erase(0, whole.find_first_not_of('0'));
  fraction.resize(scale, '0');
  return fmt::format("{}{}{}{}", sign != 0 ? "-" : "", whole.empty() ? "0" : whole,
                     scale > 0 ? "." : "", fraction);
}

// Drivers name a value's type only when they first prepare a statement, so a binary value is known
// by its form. This is for display only. A float or a time shows as the integer with its bytes.
std::string postgres_value(std::string_view bytes) {
  const bool is_text = std::ranges::none_of(
      bytes, [](unsigned char c) { return (c < ' ' && std::isspace(c) == 0) || c == 0xff; });
  if (is_text) return std::string(bytes.substr(0, longest_shown_text));
  const auto size = bytes.size();
  if (size == 1 || size == 2 || size == 4 || size == 8)
    return std::to_string(with_sign(ByteReader(bytes).big_endian(size), size));
  if (auto numeric = binary_numeric(bytes)) return *numeric;
  std::string hex;
  for (const char byte : bytes.substr(0, 32))
    hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

std::vector<std::string> postgres_values(ByteReader& in, bool as_literals) {
  std::vector<std::string> values;
  for (auto left = in.big_endian(2); left > 0; --left) {
    const auto length = in.big_endian(4);
    const auto value = length == null_length ? "NULL" : postgres_value(in.bytes(length));
    values.push_back(as_literals && length != null_length ? sql_literal(value) : value);
  }
  return values;
}

class PostgresProtocol final : public Protocol {
 public:
  PostgresProtocol(std::string user, std::string database)
      : user_(std::move(user)), database_(std::move(database)) {}

  std::optional<Request> from_client(std::string_view& bytes) override {
    if (!started_) return startup(bytes);
    // Extended queries are gathered up to the Sync or Flush after which the client waits.
    while (const auto message = take_message(bytes, 1)) {
      batch_ += *message;
      ByteReader in(message->substr(5));
      const char type = message->front();
      if (type == 'P' || type == 'B' || type == 'E' || type == 'C' || type == 'D') {
        follow_extended(type, in);
        continue;
      }
      if (type == 'Q') sql_ += in.text();
      const bool ends_with_ready = type == 'Q' || type == 'S' || type == 'F';
      Request request{std::exchange(batch_, {}), {}, ends_with_ready || executes_ > 0};
      if (request.has_reply) {
        awaited_.push_back(ends_with_ready ? 0 : executes_);
        request.call = sql_call(sql_, SqlDialect::postgres, in_transaction_);
      }
      sql_.clear();
      executes_ = 0;
      return request;
    }
    return std::nullopt;
  }

  std::optional<ReplyPiece> from_server(std::string_view& bytes) override {
    const auto message = take_message(bytes, 1);
    if (!message) return std::nullopt;
    ByteReader in(message->substr(5));
    const char type = message->front();
    if (type == 'K') session_ = static_cast<std::int64_t>(in.big_endian(4));
    if (type == 'Z') in_transaction_ = in.bytes(1) != "I";
    ReplyPiece piece{std::string(*message)};
    if (awaited_.empty()) return piece;
    note_result(type, in);
    auto& executes_left = awaited_.front();
    const bool ends_execute = type == 'C' || type == 's' || type == 'I';
    const bool ends =
        executes_left == 0 ? type == 'Z' : type == 'E' || (ends_execute && executes_left == 1);
    if (!ends) {
      if (ends_execute && executes_left > 1) --executes_left;
      return piece;
    }
    awaited_.pop_front();
    result_.in_transaction = in_transaction_ || type != 'Z';
    piece.ends_reply = std::exchange(result_, {});
    return piece;
  }

  std::int64_t session() const override { return session_; }
  bool wants_tls() const override { return refused_tls_ && !started_; }

 private:
  // A message has a type of `lead` bytes, and then a length that counts itself.
  static std::optional<std::string_view> take_message(std::string_view& bytes, std::size_t lead) {
    if (bytes.size() < lead + 4) return std::nullopt;
    const auto length = ByteReader(bytes.substr(lead)).big_endian(4);
    if (length < 4 || length > longest_postgres_message)
      throw ProtocolError("a message has an impossible length");
    if (bytes.size() < lead + length) return std::nullopt;
    const auto message = bytes.substr(0, lead + length);
    bytes.remove_prefix(message.size());
    return message;
  }

  std::optional<Request> startup(std::string_view& bytes) {
    constexpr std::uint64_t cancel = 80877102, tls = 80877103, gssapi = 80877104;
    const auto message = take_message(bytes, 0);
    if (!message) return std::nullopt;
    ByteReader in(message->substr(4));
    const auto code = ByteReader(in.rest()).big_endian(4);
    if (code == cancel) return Request{std::string(*message)};
    refused_tls_ = refused_tls_ || code == tls;
    if (code == tls || code == gssapi) return Request{{}, "N"};
    std::string body(in.bytes(4));
    const auto add = [&](std::string_view name, std::string_view value) {
      body += fmt::format("{0}{2}{1}{2}", name, value, '\0');
    };
    for (auto name = in.text(); !name.empty(); name = in.text()) {
      const auto value = in.text();
      if (name != "user" && name != "database" && name != "replication") add(name, value);
    }
    add("user", user_);
    add("database", database_);
    auto length = little_endian_bytes(body.size() + 5, 4);
    std::ranges::reverse(length);
    started_ = true;
    return Request{length + body + '\0'};
  }

  void follow_extended(char type, ByteReader& in) {
    if (type == 'P') {
      const std::string name(in.text());
      statements_[name] = in.text();
    } else if (type == 'B') {
      const std::string portal(in.text());
      const std::string name(in.text());
      in.bytes(2 * in.big_endian(2));  // the values' formats
      portals_[portal] =
          with_values(statements_[name], SqlDialect::postgres, postgres_values(in, true));
    } else if (type == 'E') {
      const auto portal = portals_.extract(std::string(in.text()));
      if (portal && sql_.size() < megabyte) sql_ += portal.mapped() + "\n;";
      ++executes_;
    } else if (type == 'C' && in.bytes(1) == "S") {
      statements_.erase(std::string(in.text()));
    }
  }

  void note_result(char type, ByteReader& in) {
    if (type == 'D' && result_.rows++ == 0) {
      for (const auto& value : postgres_values(in, false))
        result_.reply += (result_.reply.empty() ? "" : ", ") + value;
    } else if (type == 'C') {
      const auto tag = in.text();  // such as "UPDATE 1"
      if (const auto rows = to_number(tag.substr(tag.rfind(' ') + 1))) result_.rows = *rows;
    } else if (type == 'E') {
      result_.failed = true;
      for (auto field = in.text(); !field.empty(); field = in.text()) {
        if (field.front() == 'M') result_.reply = field.substr(1, longest_shown_text);
      }
    }
  }

  std::string user_, database_;
  bool started_ = false, refused_tls_ = false, in_transaction_ = false;
  std::int64_t session_ = 0;
  std::map<std::string, std::string> statements_, portals_;
  std::string batch_, sql_;
  int executes_ = 0;
  std::deque<int>
      awaited_;  // For each reply: 0 if ReadyForQuery ends it, or else how many Executes it has.
  CallResult result_;
};

}  // namespace

std::unique_ptr<Protocol> postgres_protocol(std::string user, std::string database) {
  return std::make_unique<PostgresProtocol>(std::move(user), std::move(database));
}

}  // namespace seckill
