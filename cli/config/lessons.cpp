#include "cli/config/lessons.h"

#include "cli/config/toml_table.h"
#include "store/base/embedded.h"
#include "store/base/messages.h"

namespace seckill {
namespace {

// A lesson that has not been put into the chosen language is given in English.
std::string translated(const TomlTable& texts) {
  return texts.text(texts.has(language()) ? language() : "en");
}

}  // namespace

std::vector<Lesson> lessons() {
  std::vector<Lesson> all;
  for (const auto& file : embedded_files()) {
    if (!file.name.starts_with("scenarios/lessons/")) continue;
    const auto table = TomlTable::parse(file.text, file.name);
    table.allow_only({"name", "title", "act", "moral"});
    auto& lesson = all.emplace_back(Lesson{table.text("name"),
                                           translated(table.table("title")),
                                           {},
                                           translated(table.table("moral"))});
    for (const auto& act : table.tables("act")) {
      lesson.acts.push_back({translated(act.table("say")), act.settings("run", {"say"})});
    }
  }
  return all;
}

}  // namespace seckill
