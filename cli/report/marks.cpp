#include "cli/report/marks.h"

#include <nlohmann/json.hpp>

#include "cli/report/json.h"
#include "cli/report/terminal.h"
#include "store/base/embedded.h"
#include "store/base/text.h"

namespace seckill {
namespace {

// Without the byte order mark, Excel would not read Chinese names as UTF-8.
constexpr std::string_view csv_start =
    "\xEF\xBB\xBF"
    "file,passed,failed_checks";

// A spreadsheet takes a cell that starts with one of these for a formula, or for a number.
std::string csv_text(const std::string& text) {
  const bool looks_active =
      text.find_first_of("=+-@\t\r\n ") == 0 || matches(text, "[0-9.:/eE +-]+");
  return fmt::format("\"{}{}\"", looks_active ? "'" : "",
                     replace_all(printable(text), "\"", "\"\""));
}

std::string total_of(Submissions all) {
  const auto passed = std::ranges::count_if(all, &Submission::passed);
  return say("grade.total", {{"passed", passed}, {"failed", std::ssize(all) - passed}});
}

std::string failures_of(const Submission& submission, bool with_evidence) {
  std::string text;
  for (const auto& check : submission.checks) {
    if (check.passed) continue;
    const std::string indent(6, ' ');
    text += paragraph(check.name + ": " + check.sentence, indent);
    text += with_evidence ? "\n" + check.evidence + "\n" : paragraph(check.summary, indent + "  ");
    if (!with_evidence) text += command_paragraph(check.command, indent + "  $ ");
  }
  return text;
}

std::string marks_page(std::string_view title, const std::string& body) {
  return fmt::format(fmt::runtime(embedded("cli/report/html/marks.html")),
                     fmt::arg("language", language()), fmt::arg("title", markup_text(title)),
                     fmt::arg("body", body));
}

std::string mark_in_page(bool passed) {
  return fmt::format(R"(<b class="{}">{}</b>)", passed ? "pass" : "fail",
                     say(passed ? "grade.pass" : "grade.fail"));
}

std::string student_page(const Submission& submission) {
  auto body = fmt::format("<p>{}</p>\n", mark_in_page(submission.passed()));
  for (const auto& check : submission.checks) {
    body += fmt::format("<h2>{} {}</h2>\n", mark_in_page(check.passed), markup_text(check.name));
    if (!check.passed)
      body +=
          fmt::format("<p>{}</p>\n<pre>{}</pre>\n<pre>$ {}</pre>\n", markup_text(check.sentence),
                      markup_text(check.evidence), markup_text(check.command));
  }
  const auto source = replace_all(replace_all(submission.source, "\r", ""), "\t", "  ");
  return marks_page(submission.file, body + fmt::format("<h2>{}</h2>\n<pre>{}</pre>",
                                                        say("grade.source"), markup_text(source)));
}

// Students' files often have one name, in different folders.
std::string page_name(std::size_t number, const std::filesystem::path& file) {
  auto name = (file.parent_path().filename() / file.stem()).string();
  const auto is_unsafe = [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; };
  std::ranges::replace_if(name, is_unsafe, '-');
  if (name.size() > 120 || printable(name) != name) name.clear();
  return fmt::format("student-{}-{}.html", number, name);
}

}  // namespace

std::vector<std::string> Submission::failed_checks() const {
  std::vector<std::string> names;
  for (const auto& check : checks) {
    if (!check.passed) names.push_back(check.name);
  }
  return names;
}

std::string table_of(Submissions all, bool with_evidence) {
  std::string text;
  for (const auto& one : all) {
    const auto passed = std::ranges::count_if(one.checks, &CheckResult::passed);
    text += coloured(one.passed() ? Colour::green : Colour::red,
                     padded(say(one.passed() ? "grade.pass" : "grade.fail") + " ", 6)) +
            fmt::format("{}/{}  {}\n", passed, one.checks.size(),
                        replace_all(printable(one.file), "\n", " ")) +
            failures_of(one, with_evidence);
  }
  return text + total_of(all) + "\n";
}

std::string json_text(std::string_view exercise, Submissions all) {
  auto json = stamped(result_format);
  json["exercise"] = exercise;
  json["passed"] = std::ranges::count_if(all, &Submission::passed);
  json["failed"] = std::ssize(all) - std::ranges::count_if(all, &Submission::passed);
  for (const auto& one : all) {
    auto failures = Json::array();
    for (const auto& check : one.checks) {
      if (!check.passed)
        failures.push_back({{"check", check.name},
                            {"why", check.sentence},
                            {"seen", check.summary},
                            {"command", check.command}});
    }
    json["submissions"].push_back({{"file", one.file},
                                   {"passed", one.passed()},
                                   {"failed_checks", one.failed_checks()},
                                   {"failures", failures}});
  }
  return text_of(json);
}

std::string csv_of(Submissions all, const std::vector<std::string>& checks) {
  auto text = fmt::format("{},{},feedback\r\n", csv_start, fmt::join(checks, ","));
  for (const auto& one : all) {
    text += fmt::format("{},{},{}", csv_text(one.file), one.passed(),
                        csv_text(fmt::format("{}", fmt::join(one.failed_checks(), " "))));
    std::string feedback;
    for (const auto& name : checks) {
      const auto check = std::ranges::find(one.checks, name, &CheckResult::name);
      const bool was_run = check != one.checks.end();
      text += was_run ? fmt::format(",{:d}", check->passed) : ",";
      if (was_run && !check->passed) feedback += (feedback.empty() ? "" : " ") + check->sentence;
    }
    text += "," + csv_text(feedback) + "\r\n";
  }
  return text;
}

bool is_our_csv(std::string_view start) { return start.starts_with(csv_start); }

std::vector<JUnitCase> junit_cases_of(Submissions all) {
  std::vector<JUnitCase> cases;
  cases.reserve(all.size());
  for (const auto& one : all) {
    cases.push_back({"seckill-sim grade",
                     one.file,
                     {},
                     one.passed() ? exit_code::passed : exit_code::failed,
                     fmt::format("{}", fmt::join(one.failed_checks(), ", ")),
                     failures_of(one, false)});
  }
  return cases;
}

ResultWriter::Files pages_of(std::string_view exercise, Submissions all) {
  ResultWriter::Files pages;
  std::string rows;
  for (const auto& one : all) {
    const auto name = page_name(pages.size() + 1, one.file);
    pages[name] = student_page(one);
    rows += fmt::format("<tr><td>{}<td><a href=\"{}\">{}</a><td>{}\n", mark_in_page(one.passed()),
                        name, markup_text(one.file), fmt::join(one.failed_checks(), ", "));
  }
  pages["report.html"] =
      marks_page(fmt::format("seckill-sim grade {}", exercise),
                 fmt::format("<p>{}</p>\n<table>\n{}</table>", total_of(all), rows));
  return pages;
}

std::string packed(const std::vector<CheckResult>& checks) {
  auto json = Json::array();
  for (const auto& one : checks)
    json.push_back({one.name, one.passed, one.sentence, one.command, one.summary, one.evidence});
  return text_of(json);
}

std::vector<CheckResult> unpacked(const std::string& text) {
  std::vector<CheckResult> checks;
  for (const auto& one : parse_shallow(text))
    checks.push_back({one.at(0), one.at(1), one.at(2), one.at(3), one.at(4), one.at(5)});
  return checks;
}

}  // namespace seckill
