#include "cli/settings.h"

#include <algorithm>
#include <array>

#include "store/redis/address.h"
#include "store/text.h"

namespace seckill {
namespace {

using enum Setting::Type;

constexpr std::string_view sale = "run check explore matrix";
constexpr std::string_view any_sale = "run check explore matrix service";
constexpr std::string_view search = "explore matrix";
constexpr std::string_view judged = "run audit explore replay service";

constexpr auto table = std::to_array<Setting>({
    {"title", text, "", "", ""},
    {"nodes", number, "N", any_sale, "Processes, at most 64 (default 2)"},
    {"threads", number, "N", sale,
     "Threads on each node, at most 4096 in all (default 8; a search gives each request its own)"},
    {"users", number, "N", any_sale, "Buyers (default 200; 1 in a search)"},
    {"attempts", number, "N", any_sale,
     "Requests that each buyer sends at once (default 2 for each node; 3 in a search)"},
    {"stock", number, "N", any_sale,
     "Units on sale (default 100; in a search, one for each request)"},
    {"lock", text, "NAME", sale,
     "none, mutex, two-step, setnx, token, lua (default), watchdog, redlock, fenced-write, fenced "
     "or script"},
    {"flow", text, "NAME", sale,
     "standard (default), stock-first, no-return, unlock-before-commit, queue or stream"},
    {"stock-guard", text, "NAME", sale,
     "Condition on the decrement: none, cas or positive (default)"},
    {"unique-index", flag, "", sale, "Give the ledger a unique (user, voucher) index"},
    {"window", text, "NAME", sale, "The sale's times: open (default), upcoming or ended"},
    {"lease", duration, "TIME", sale,
     "The lock's time to live (default 10s; 300ms with slow, pause or crash)"},
    {"wait", duration, "TIME", sale, "How long to keep trying for a Redis lock (default 0)"},
    {"think", duration, "TIME", sale, "Work between counting orders and committing (default 5ms)"},
    {"retries", number, "N", sale, "Resends of a command whose reply was lost (default 0)"},
    {"fault", list, "KIND[@STEP]", any_sale,
     "slow, pause, crash, lost-reply, restart or failover; repeatable"},
    {"acquire", path, "FILE", sale,
     "Lua for --lock script: KEYS[1] is the lock, ARGV[1] the owner, ARGV[2] the lease in ms. 1 or "
     "OK grants it"},
    {"release", path, "FILE", sale, "Lua that gives the lock back"},
    {"renew", path, "FILE", sale, "Lua that runs every third of the lease, until it answers 0"},
    {"max-lockout", duration, "TIME", any_sale,
     "The longest that a fault may leave a lock behind (default 1m)"},
    {"seed", number, "N", any_sale,
     "Fixes nodes' names and a random search (default: drawn and printed)"},
    {"max-faults", number, "N", search, "Faults in one schedule (default 1)"},
    {"strategy", text, "NAME", search, "exhaustive (default) or random"},
    {"schedules", number, "N", search, "Schedules that a random search tries (default 20000)"},
    {"time-limit", duration, "TIME", search, "For one search (default 60s)"},
    {"redis", text, "URL", "run check replay",
     "Your own Redis: redis://[user:password@]host:port/db or unix://PATH (default: a private "
     "one)"},
    {"redis-server", path, "PATH", "run check replay matrix demo service",
     "The program for private servers (default: redis-server on PATH)"},
    {"expect", list, "A,B|clean", judged,
     "Exit 0 only if all these findings appear, or if no violation does"},
    {"fail-on", list, "A,B", "run audit check explore replay matrix service",
     "Treat these warnings as violations"},
    {"out", path, "DIR", "run check explore replay matrix demo service",
     "Keep the result, its evidence and report.html in this folder"},
    {"json", flag, "", "run audit check explore replay matrix demo service list",
     "Print the result as JSON, and nothing else"},
    {"junit", path, "FILE", "run audit check explore replay matrix service",
     "Write the result as JUnit XML"},
});

}  // namespace

std::span<const Setting> all_settings() { return table; }

Settings overlay(Settings top, Settings base) {
  top.merge(base);
  return top;
}

std::string shell_word(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || c > 127 ||
           std::string_view("@%+=:,./_-").find(static_cast<char>(c)) != std::string_view::npos;
  });
  return plain ? std::string(word) : "'" + replace_all(std::string(word), "'", R"('\'')") + "'";
}

std::string command_line(std::string_view command, const Settings& settings) {
  auto line = "seckill-sim " + std::string(command);
  for (const auto& setting : table) {
    const auto given = settings.find(setting.name);
    const auto takers = split(setting.commands, " ");
    if (given == settings.end() || std::ranges::count(takers, split(command, " ").front()) == 0)
      continue;
    if (setting.name == "out" || setting.name == "json" || setting.name == "junit") continue;
    for (auto value : given->second.values) {
      if (setting.name == "redis") value = RedisAddress::parse(value).shown();
      if (setting.type != flag || value == "true") line.append(" --").append(setting.name);
      if (setting.type != flag) line += " " + shell_word(value);
    }
  }
  return line;
}

}  // namespace seckill
