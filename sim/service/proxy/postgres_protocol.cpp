// PostgreSQL's frontend and backend protocol, version 3.
#include <deque>
#include <utility>

#include "sim/service/proxy/postgres_values.h"
#include "sim/service/proxy/sql_statement.h"
#include "store/base/text.h"

namespace seckill {
namespace {

// This is the server's own limit.
constexpr std::uint64_t longest_postgres_message = std::uint64_t{1} << 30;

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
      if (ends_with_ready) steps_.push_back({'S'});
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
    if (!awaited_.empty()) note_result(type, in);
    follow_step(type, in);
    if (awaited_.empty()) return piece;
    auto& executes_left = awaited_.front();
    const bool ends = executes_left == 0
                          ? type == 'Z'
                          : type == 'E' || (ends_execute(type) && executes_left == 1);
    if (!ends) {
      if (ends_execute(type) && executes_left > 1) --executes_left;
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
  // Drivers learn the types once, when they prepare a statement, and then send and read bare bytes.
  struct Statement {
    std::string sql;
    std::vector<std::uint64_t> parameter_types, column_types;
  };
  struct Portal {
    std::shared_ptr<Statement> statement = std::make_shared<Statement>();
    std::string sql = {};  // with its values
    std::vector<std::uint64_t> column_formats = {};
  };
  // A message that the server has yet to answer: D for Describe, E for Execute, and S for any that
  // ReadyForQuery answers.
  struct Step {
    char type;
    Portal portal = {};
  };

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
      auto& statement = statements_[std::string(in.text())] = std::make_shared<Statement>();
      statement->sql = in.text();
      statement->parameter_types = postgres_numbers(in, 4);
    } else if (type == 'B') {
      follow_bind(in);
    } else if (type == 'D') {
      const bool of_statement = in.bytes(1) == "S";
      const std::string name(in.text());
      steps_.push_back({'D', of_statement ? Portal{statement_named(name)} : portals_[name]});
    } else if (type == 'E') {
      auto found = portals_.extract(std::string(in.text()));
      if (found && sql_.size() < megabyte) sql_ += found.mapped().sql + "\n;";
      steps_.push_back({'E', found ? std::move(found.mapped()) : Portal{}});
      ++executes_;
    } else if (type == 'C' && in.bytes(1) == "S") {
      statements_.erase(std::string(in.text()));
    }
  }

  std::shared_ptr<Statement> statement_named(const std::string& name) const {
    const auto found = statements_.find(name);
    return found == statements_.end() ? std::make_shared<Statement>() : found->second;
  }

  void follow_bind(ByteReader& in) {
    const std::string name(in.text());
    const auto statement = statement_named(std::string(in.text()));
    const auto formats = postgres_numbers(in, 2);
    std::vector<std::string> literals;
    for (const auto& value : postgres_values(in, formats, statement->parameter_types))
      literals.push_back(value ? sql_literal(*value) : "NULL");
    portals_[name] = {statement, with_values(statement->sql, SqlDialect::postgres, literals),
                      postgres_numbers(in, 2)};
  }

  void follow_step(char type, ByteReader& in) {
    if (steps_.empty()) return;
    const char step = steps_.front().type;
    auto& statement = *steps_.front().portal.statement;
    if (step == 'D' && type == 't') statement.parameter_types = postgres_numbers(in, 4);
    if (step == 'D' && type == 'T') statement.column_types = postgres_column_types(in);
    if (type == 'Z') {
      // After an error the server skips every step up to the Sync.
      const auto sync = std::ranges::find(steps_, 'S', &Step::type);
      steps_.erase(steps_.begin(), sync == steps_.end() ? sync : sync + 1);
    } else if (step == 'D' ? type == 'T' || type == 'n' : step == 'E' && ends_execute(type)) {
      steps_.pop_front();
    }
  }

  static bool ends_execute(char type) { return type == 'C' || type == 's' || type == 'I'; }

  void note_result(char type, ByteReader& in) {
    if (type == 'D' && result_.rows++ == 0) {
      const auto portal = steps_.empty() ? Portal{} : steps_.front().portal;
      for (const auto& value :
           postgres_values(in, portal.column_formats, portal.statement->column_types))
        result_.reply += (result_.reply.empty() ? "" : ", ") + value.value_or("NULL");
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
  std::map<std::string, std::shared_ptr<Statement>> statements_;
  std::map<std::string, Portal> portals_;
  std::deque<Step> steps_;
  std::string batch_, sql_;
  int executes_ = 0;
  // For each reply: 0 if ReadyForQuery ends it, or else how many Executes it has.
  std::deque<int> awaited_;
  CallResult result_;
};

}  // namespace

std::unique_ptr<Protocol> postgres_protocol(std::string user, std::string database) {
  return std::make_unique<PostgresProtocol>(std::move(user), std::move(database));
}

}  // namespace seckill
