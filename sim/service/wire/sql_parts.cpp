#include "sim/service/wire/sql_parts.h"

#include <fmt/format.h>

#include "sim/service/wire/sql_clauses.h"
#include "store/base/text.h"

namespace seckill {
namespace {

using namespace clauses;

constexpr std::size_t longest_whole_list = 4;

// Names lose their quotes. Where there is only one table, columns lose its name too.
std::string plain_text(SqlWords words, const std::string& only_table) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto& word = words[i];
    if (i > 0 && words[i - 1].source.end() != word.source.begin()) text += ' ';
    if (word.text == only_table && i + 2 < words.size() && words[i + 1].text == ".") {
      ++i;
      continue;
    }
    const bool is_quoted_name = word.text != "?" && word.source.size() == word.text.size() + 2;
    text += is_quoted_name && std::ranges::all_of(word.text, is_name_character)
                ? word.source.substr(1, word.text.size())
                : word.source;
  }
  return text;
}

// Builds the short form of one statement from left to right.
class BriefStatement {
 public:
  BriefStatement(SqlWords words, const std::set<std::string>& columns)
      : rest_(words), columns_(columns) {
    const bool has_one_table =
        !has(words, "join") && std::ranges::count(words, "from", &SqlWord::text) <= 1 &&
        items_of(up_to(after(words, "from"), {"where", "order", "group"})).size() <= 1;
    const bool is_update = !words.empty() && words.front().text == "update";
    const auto* preposition = has(words, "into") ? "into" : "from";
    if (has_one_table && !(is_update && has(words, "from")))
      table_ = name_at(after(words, is_update ? "update" : preposition));
  }

  std::string text() {
    const std::string verb = rest_.empty() ? "" : rest_.front().text;
    if (verb == "select") {
      keep(1);
      if (!rest_.empty() && rest_.front().text == "distinct") keep(1);
      shorten_list(up_to(rest_, {"from"}), false);
    } else if (verb == "update") {
      keep(up_to(rest_, {"set"}).size() + 1);
      shorten_list(up_to(rest_, {"from", "where", "returning"}), true);
    } else if (verb == "insert") {
      shorten_row();
    }
    keep(up_to(rest_, {"returning"}).size() + 1);
    shorten_list(rest_, false);
    return fmt::format("{}", fmt::join(pieces_, " "));
  }

 private:
  void keep(std::size_t count) {
    const auto words = rest_.first(std::min(count, rest_.size()));
    if (!words.empty()) pieces_.push_back(plain_text(words, table_));
    rest_ = rest_.subspan(words.size());
  }

  // Those of the items whose names tell something.
  std::string telling(const std::vector<SqlWords>& items,
                      const std::vector<SqlWords>& names) const {
    std::string text;
    for (std::size_t i = 0; i < names.size() && i < items.size(); ++i) {
      if (is_telling_column(name_at(names[i]), columns_))
        text += plain_text(items[i], table_) + ", ";
    }
    return text + "...";
  }

  void shorten_list(SqlWords list, bool keeps_telling_items) {
    const auto items = items_of(list);
    if (items.size() <= longest_whole_list) return keep(list.size());
    pieces_.push_back(keeps_telling_items ? telling(items, items) : "...");
    rest_ = rest_.subspan(list.size());
  }

  void shorten_row() {
    const auto head = before(rest_, "(");
    const auto names = items_of(after(rest_, "("));
    const auto row = after(after(rest_, "values"), "(");
    const auto values = items_of(row);
    if (names.size() <= longest_whole_list || names.size() != values.size() || has(head, "values"))
      return;
    keep(head.size());
    pieces_.push_back(
        fmt::format("({}) VALUES ({})", telling(names, names), telling(values, names)));
    rest_ = {std::min(values.back().data() + values.back().size() + 1, row.data() + row.size()),
             row.data() + row.size()};
  }

  SqlWords rest_;
  const std::set<std::string>& columns_;
  std::string table_;
  std::vector<std::string> pieces_;
};

}  // namespace

RowChange RowChange::of(std::string_view sql, SqlDialect dialect) {
  const auto all = sql_words(sql, dialect);
  const auto words = up_to(all, {"returning"});
  RowChange change;
  if (words.empty() || (words.front().text != "update" && words.front().text != "delete"))
    return change;
  const auto start = up_to(words, {"where"});
  change.condition = source_of(words.subspan(start.size()));
  const auto list = after(start, "set");
  if (words.front().text == "delete") return change;
  change.head = source_of(start.first(start.size() - list.size()));
  for (const auto item : items_of(up_to(list, {"from"})))
    change.assignments[name_at(item)] = {std::string(source_of(before(item, "="))),
                                         std::string(source_of(after(item, "=")))};
  return change;
}

std::string condition_of_query(std::string_view sql, SqlDialect dialect) {
  const auto words = sql_words(sql, dialect);
  return std::string(source_of(up_to(after(words, "where"), {"limit", "for", "lock"})));
}

std::optional<double> number_in(std::string_view value) {
  return to_number<double>(
      replace_all(std::string(trim(value.substr(0, value.find("::")))), "'", ""));
}

bool is_telling_column(const std::string& name, const std::set<std::string>& columns) {
  const auto is_named = [&, own = lower(name)](const std::string& column) {
    return own == column || own.ends_with("_" + column) || own.ends_with("." + column);
  };
  return is_named("id") || std::ranges::any_of(columns, is_named);
}

std::string brief_statement(std::string_view sql, SqlDialect dialect,
                            const std::set<std::string>& columns) {
  const auto words = sql_words(sql, dialect);
  return BriefStatement(words, columns).text();
}

}  // namespace seckill
