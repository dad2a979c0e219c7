#include "cli/config/rubric.h"

#include "cli/config/toml_table.h"
#include "store/base/embedded.h"
#include "store/base/text.h"

namespace seckill {
namespace {

Rubric::Check check_in(const TomlTable& table) {
  table.allow_only({"name", "say", "trials", "sale", "findings", "only-in-flow"});
  Rubric::Check check{table.text("name"),
                      table.translated("say"),
                      {},
                      {},
                      {},
                      table.has("only-in-flow") ? table.text("only-in-flow") : ""};
  for (const auto& trial : table.text_list("trials")) {
    auto& lines = check.trials.emplace_back();
    for (const auto line : split(trial, ";\n")) {
      if (!line.empty()) lines.emplace_back(line);
    }
  }
  if (table.has("sale")) check.sale = table.table("sale").settings("explore");
  for (const auto& name : table.text_list("findings"))
    check.findings.push_back(choose(findings, name, "finding").value);
  return check;
}

}  // namespace

Rubric Rubric::of(std::string_view exercise) {
  std::vector<Rubric> all;
  for (const auto& file : embedded_files()) {
    if (!file.name.starts_with("scenarios/rubrics/")) continue;
    const auto table = TomlTable::parse(file.text, file.name);
    auto& rubric = all.emplace_back(Rubric{std::filesystem::path(file.name).stem(),
                                           table.text("script"),
                                           table.settings("explore", {"script", "check"}),
                                           {}});
    for (const auto& check : table.tables("check")) rubric.checks.push_back(check_in(check));
  }
  return choose(all, exercise, "exercise");
}

}  // namespace seckill
