#include "store/sql/sql_script.h"

#include <algorithm>

#include "store/base/text.h"

namespace seckill {
namespace {

std::size_t length_through(std::string_view sql, std::string_view end, std::size_t from) {
  const auto at = sql.find(end, from);
  return at == std::string_view::npos ? sql.size() : at + end.size();
}

std::size_t length_of_quote(std::string_view sql, std::size_t opening, bool has_escapes) {
  for (auto i = opening + 1; i < sql.size(); ++i) {
    if (sql[i] == sql[opening]) return i + 1;
    if (has_escapes && sql[i] == '\\') ++i;
  }
  return sql.size();
}

// PostgreSQL's $$text$$ or $tag$text$tag$.
std::size_t length_of_dollar_quote(std::string_view sql) {
  const auto* const end = std::find_if(
      sql.begin() + 1, sql.end(), [](unsigned char c) { return std::isalpha(c) == 0 && c != '_'; });
  if (end == sql.end() || *end != '$') return 0;
  const std::string_view tag(sql.begin(), end + 1);
  return length_through(sql, tag, tag.size());
}

class ScriptReader {
 public:
  ScriptReader(std::string_view script, SqlDialect dialect) : rest_(script), dialect_(dialect) {}

  std::optional<ScriptStatement> next() {
    while (skip_preamble()) {
    }
    if (rest_.empty()) return std::nullopt;
    ScriptStatement statement{line_, {}};
    std::size_t size = 0;
    while (size < rest_.size() && !rest_.substr(size).starts_with(delimiter_))
      size += length_of_piece(size);
    statement.text = take(size);
    take(delimiter_.size());
    const auto words = lower(statement.text.substr(0, 4000));
    if (words.starts_with("copy ") && words.find(" from stdin") != std::string::npos)
      statement.data = take_copied_rows();
    return statement;
  }

 private:
  // A whole word is one piece, so that an E or a $ within it starts no quote.
  std::size_t length_of_piece(std::size_t at) const {
    if (const auto quoted = quoted_length(rest_.substr(at), dialect_)) return quoted;
    const auto* const end = std::find_if(rest_.begin() + at, rest_.end(), [](unsigned char c) {
      return std::isalnum(c) == 0 && c != '_';
    });
    return std::max<std::size_t>(1, static_cast<std::size_t>(end - rest_.begin()) - at);
  }

  // Skips one thing that may stand before a statement. Returns whether there was one.
  bool skip_preamble() {
    if (rest_.empty()) return false;
    const bool is_mysql = dialect_ == SqlDialect::mysql;
    // MySQL runs what is inside /*! */.
    const bool is_comment = rest_.starts_with("--") || (is_mysql && rest_.starts_with('#')) ||
                            (rest_.starts_with("/*") && !rest_.starts_with("/*!"));
    if (std::isspace(static_cast<unsigned char>(rest_.front())) != 0) {
      take(1);
    } else if (rest_.starts_with(delimiter_)) {
      take(delimiter_.size());
    } else if (is_comment && rest_.starts_with("/*")) {
      take(length_through(rest_, "*/", 2));
    } else if (is_comment || rest_.starts_with('\\')) {
      take_line();
    } else if (is_mysql && lower(rest_.substr(0, 10)) == "delimiter ") {
      const auto named = trim(take_line().substr(10));
      delimiter_ = named.empty() ? ";" : named;
    } else {
      return false;
    }
    return true;
  }

  std::string take_copied_rows() {
    std::string rows;
    take_line();
    while (!rest_.empty()) {
      const auto line = take_line();
      if (trim(line) == "\\.") break;
      rows += line;
    }
    return rows;
  }

  std::string_view take_line() { return take(length_through(rest_, "\n", 0)); }
  std::string_view take(std::size_t size) {
    const auto taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    return taken;
  }

  std::string_view rest_;
  SqlDialect dialect_;
  std::string_view delimiter_ = ";";
  int line_ = 1;
};

}  // namespace

std::size_t quoted_length(std::string_view sql, SqlDialect dialect) {
  const bool is_mysql = dialect == SqlDialect::mysql;
  if (sql.empty()) return 0;
  if (sql.starts_with("/*")) return length_through(sql, "*/", 2);
  const bool dashes =
      sql.starts_with("--") &&
      (!is_mysql || sql.size() == 2 || std::isspace(static_cast<unsigned char>(sql[2])) != 0);
  if (dashes || (is_mysql && sql.front() == '#')) return length_through(sql, "\n", 0);
  if (sql.front() == '\'' || sql.front() == '"') return length_of_quote(sql, 0, is_mysql);
  if (is_mysql) return sql.front() == '`' ? length_of_quote(sql, 0, false) : 0;
  if (sql.starts_with("E'") || sql.starts_with("e'")) return length_of_quote(sql, 1, true);
  return sql.front() == '$' ? length_of_dollar_quote(sql) : 0;
}

std::vector<ScriptStatement> statements_in(std::string_view script, SqlDialect dialect) {
  std::vector<ScriptStatement> statements;
  ScriptReader reader(script, dialect);
  while (auto statement = reader.next()) statements.push_back(std::move(*statement));
  return statements;
}

bool concerns_another_server(const std::string& statement) {
  if (statement.size() > 2000) return false;
  const auto words = lower(trim(statement));
  if (words.starts_with("insert")) return false;  // Most of a dump is this, and matching is slow.
  return matches(
      words,
      "(/[*]![0-9]+ )?((create|drop|alter) +(database|user|role)|use|grant|revoke|flush|alter "
      "default privileges|comment on database|"
      "set session authorization|set transaction_timeout|set "
      "@@(global.gtid_purged|session.sql_log_bin))[^a-z_].*|alter .* owner to [^ ]+");
}

}  // namespace seckill
