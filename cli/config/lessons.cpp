#include "cli/config/lessons.h"

#include "cli/config/toml_table.h"
#include "store/base/embedded.h"
#include "store/base/messages.h"

namespace seckill {

std::vector<Lesson> lessons() {
  std::vector<Lesson> all;
  for (const auto& file : embedded_files()) {
    if (!file.name.starts_with("scenarios/lessons/")) continue;
    const auto table = TomlTable::parse(file.text, file.name);
    table.allow_only({"name", "title", "act", "moral"});
    auto& lesson = all.emplace_back(Lesson{table.text("name"),
                                           table.table("title").text(language()),
                                           {},
                                           table.table("moral").text(language())});
    for (const auto& act : table.tables("act")) {
      lesson.acts.push_back({act.table("say").text(language()), act.settings("run", {"say"})});
    }
  }
  return all;
}

}  // namespace seckill
