#include "cli/commands/marking.h"

#include "cli/commands/commands.h"
#include "cli/config/setting_reader.h"
#include "cli/report/terminal.h"
#include "cli/report/text.h"
#include "sim/sale/rehearsal.h"

namespace seckill {
namespace {

std::string line_text(const RehearsedLine& line) {
  if (line.command.empty()) return say("grade.waited", {{"time", duration_text(line.waited)}});
  return fmt::format("{}{} -> {}", line.owner.empty() ? "" : line.owner + ": ", line.command,
                     line.reply.substr(0, 300));
}

std::string unmet_text(const std::string& unmet) {
  if (unmet == "yes") return say("grade.wanted-yes");
  if (unmet == "no") return say("grade.wanted-no");
  if (unmet == "unchanged") return say("grade.wanted-unchanged");
  if (unmet == "no-error") return say("grade.wanted-no-error");
  if (unmet.starts_with("has ")) return say("grade.wanted-part", {{"part", unmet.substr(4)}});
  if (const auto dots = unmet.find(".."); dots != std::string::npos)
    return say("grade.wanted-range",
               {{"least", unmet.substr(0, dots)}, {"most", unmet.substr(dots + 2)}});
  return say("grade.wanted-reply", {{"reply", replace_all(unmet, "|", " / ")}});
}

// A relative path that starts with a dash would be taken for a flag.
std::string as_operand(const std::string& file) {
  return file.starts_with('-') ? "./" + file : file;
}

}  // namespace

Marker::Marker(Rubric rubric, Settings flags)
    : rubric_(std::move(rubric)), flags_(std::move(flags)) {
  const SettingReader in(flags_);
  if (in.find(rubric_.script))
    in.refuse(rubric_.script,
              "that script is the exercise, so name the students' files without a flag");
  std::set<std::string> wanted;
  in.each("check", [&](const std::string& name) {
    wanted.insert(name == runs ? name : choose(rubric_.checks, name, "check").name);
  });
  std::erase_if(flags_, [](const auto& flag) {
    return !choose(all_settings(), flag.first, "flag").describes_sale();
  });
  auto settings = settings_for("empty.lua");
  settings.at(rubric_.script).contents = "";
  const auto flow = Plan(settings, Engine::explorer).sale.flow->name;
  std::erase_if(rubric_.checks, [&](const Rubric::Check& check) {
    return (!wanted.empty() && !wanted.contains(runs) && !wanted.contains(check.name)) ||
           (!check.only_in_flow.empty() && check.only_in_flow != flow);
  });
}

std::vector<std::string> Marker::check_names() const {
  std::vector<std::string> names{runs};
  for (const auto& check : rubric_.checks) names.push_back(check.name);
  return names;
}

Settings Marker::settings_for(const std::string& file) const {
  auto settings = overlay(flags_, rubric_.settings);
  settings[rubric_.script] = {{as_operand(file)}, "--" + rubric_.script};
  return settings;
}

std::string Marker::command_for(const std::string& file, const std::string& check) const {
  return command_line(fmt::format("grade {} {}", rubric_.name, shell_word(as_operand(file))),
                      overlay({{"check", {{check}}}}, flags_));
}

CheckResult Marker::does_not_run(const std::string& file, const std::string& why) const {
  return {
      runs, false, say("grade.does-not-run"), command_for(file, runs), why, paragraph(why, "  ")};
}

CheckResult Marker::apply(const Rubric::Check& check, const std::string& file,
                          const Sale& sale) const {
  CheckResult result{check.name, true, check.sentence, command_for(file, check.name)};
  for (const auto& trial : check.trials) {
    const auto lines = rehearse(sale, trial);
    if (lines.back().unmet.empty()) continue;
    result.passed = false;
    result.summary = line_text(lines.back()) + ". " + unmet_text(lines.back().unmet);
    for (const auto& line : lines) result.evidence += paragraph(line_text(line), "  ");
    result.evidence += paragraph(unmet_text(lines.back().unmet), "  !! ");
    break;
  }
  if (check.findings.empty()) return result;
  const auto settings = overlay(check.sale, settings_for(file));
  try {
    const auto searched = explore_sale(Plan(settings, Engine::explorer)).first;
    const auto is_found = [&](Finding finding) {
      return searched.verdict.violations.contains(finding);
    };
    const bool was_cut_short = !searched.coverage.cut_short.empty();
    if (std::ranges::none_of(check.findings, is_found) && !was_cut_short) return result;
    if (std::exchange(result.passed, false)) result.summary = headline_of(searched);
    result.evidence += (result.evidence.empty() ? "" : "\n") + without_colour(text_of(searched));
    result.command = command_line("explore", settings);
  } catch (const UsageError& error) {
    if (!std::exchange(result.passed, false)) return result;
    result.summary = error.what();
    result.evidence = paragraph(result.summary, "  ");
  }
  return result;
}

std::vector<CheckResult> Marker::mark(const std::string& file) const {
  try {
    const auto sale = Plan(settings_for(file), Engine::explorer).sale;
    std::vector<CheckResult> results{{runs}};
    for (const auto& check : rubric_.checks) results.push_back(apply(check, file, sale));
    return results;
  } catch (const UsageError& error) {
    const std::string_view flag_and_why = error.what();
    const auto flag = "--" + rubric_.script + ": ";
    return {does_not_run(
        file, std::string(flag_and_why.substr(flag_and_why.starts_with(flag) ? flag.size() : 0)))};
  }
}

}  // namespace seckill
