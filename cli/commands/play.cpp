#include "cli/commands/commands.h"
#include "cli/config/levels.h"
#include "cli/report/play_page.h"
#include "cli/report/terminal.h"

namespace seckill {

int play_command(const Invocation& invocation) {
  auto folder = Plan(invocation.flags, Engine::live).outputs.folder;
  if (folder.empty()) folder = ".";
  std::vector<Game> games;
  for (const auto& level : levels())
    games.push_back(Game::of(level.plan.sale, level.plan.bounds.max_faults, level.goal));
  OutputFolder::write_page(folder / "play.html", play_page(games));
  print(paragraph(say("play.wrote", {{"file", (folder / "play.html").string()}})));
  return exit_code::passed;
}

}  // namespace seckill
