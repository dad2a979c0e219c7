#include <sys/ioctl.h>

#include "cli/commands/commands.h"
#include "cli/config/lessons.h"
#include "cli/report/html.h"
#include "cli/report/json.h"
#include "cli/report/matrix_table.h"
#include "cli/report/terminal.h"
#include "cli/report/text.h"
#include "cli/report/timeline.h"
#include "store/base/messages.h"
#include "store/os/interrupt.h"

namespace seckill {
namespace {

class Classroom {
 public:
  Classroom(const Invocation& invocation, bool silent)
      : flags_(invocation.flags),
        silent_(silent),
        waits_(invocation.step && !silent && isatty(STDIN_FILENO) != 0 &&
               isatty(STDOUT_FILENO) != 0) {}

  void teach(const Lesson& lesson, const std::string& title) {
    heading(title);
    for (const auto& act : lesson.acts) {
      auto settings = overlay(flags_, act.settings);
      const Plan plan(settings, Engine::live);
      settings.erase("expect");
      show(paragraph(act.narration) + command_paragraph(command_line("run", settings), "  $ "));
      wait();
      auto result = run_sale(plan, Excerpts::always).first;
      const bool as_taught =
          !result.verdict.inconclusive() && result.verdict.kinds() == plan.expectation.expected;
      // A lesson teaches exactly these violations, so any other fails it too.
      if (result.verdict.missing.empty() && !as_taught) result.verdict.expectation = {};
      all_as_taught_ = all_as_taught_ && as_taught;
      auto shown = result;
      shown.verdict.expectation = {};
      show(timeline_of(result.stories.front()) + verdict_text(shown));
      if (!as_taught) show(paragraph(say("demo.not-as-taught"), "!! "));
      for (const auto& [finding, explanation] : result.explanations)
        show(paragraph(explanation.why.text(), "  "));
      result.source = lesson.name;
      result.title = &act == &lesson.acts.front() ? title : "";
      result.narration = act.narration;
      if (&act == &lesson.acts.back()) result.notes.push_back(lesson.moral);
      result.repeat = command_line("run", settings);
      results_.push_back(std::move(result));
      if (&act == &lesson.acts.back()) show("\n" + paragraph(lesson.moral, "=> "));
      wait();
    }
  }

  void sum_up() {
    heading(say("page.matrix"));
    ResultWriter::Files traces;
    matrix_ = search_matrix({}, false, traces);
    show(text_of(matrix_) + "  $ seckill-sim matrix\n");
  }

  const std::vector<Result>& results() const { return results_; }
  const Matrix& matrix() const { return matrix_; }
  bool all_as_taught() const { return all_as_taught_; }

 private:
  // With --step, a screenful at a time.
  void show(std::string_view text) {
    winsize screen{};
    const bool pages =
        waits_ && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_row > 2;
    while (!silent_ && !text.empty()) {
      if (pages && lines_ >= screen.ws_row - 1) await_enter();
      const auto end = text.find('\n');
      const auto line = end == std::string_view::npos ? text : text.substr(0, end + 1);
      print(line);
      text.remove_prefix(line.size());
      ++lines_;
    }
  }

  void heading(const std::string& title) {
    const auto line = "== " + title + " ";
    show(coloured(Colour::bold, line + std::string(static_cast<std::size_t>(
                                                       std::max(0, screen_width - width_of(line))),
                                                   '=')) +
         "\n\n");
  }

  void wait() {
    if (waits_) await_enter();
    show("\n");
  }

  void await_enter() {
    lines_ = 0;
    print(say("demo.press-enter"));
    for (char key = 0; key != '\n' && read(STDIN_FILENO, &key, 1) == 1;) check_interrupt();
    check_interrupt();
    print("\x1b[A\x1b[K");  // Rubs out the prompt.
  }

  Settings flags_;
  bool silent_, waits_;
  std::vector<Result> results_;
  Matrix matrix_;
  bool all_as_taught_ = true;
  int lines_ = 0;  // since the last wait
};

}  // namespace

int demo_command(const Invocation& invocation) {
  const auto course = lessons();
  auto chosen = invocation.operands.empty() ? course : std::vector<Lesson>{};
  for (const auto& word : invocation.operands) chosen.push_back(lesson_named(word));
  for (const auto& lesson : chosen) {
    for (const auto& act : lesson.acts)
      std::ignore = Plan(act.settings, Engine::live);  // A slip shows before the class.
  }
  const auto outputs = Plan(invocation.flags, Engine::live).outputs;
  const ResultWriter writer(outputs);
  Classroom classroom(invocation, outputs.json);
  for (const auto& lesson : chosen) {
    const auto title =
        say("demo.lesson",
            {{"number", lesson.number}, {"count", course.size()}, {"title", lesson.title}});
    classroom.teach(lesson, lesson.number > 0 ? title : lesson.title);
  }
  if (invocation.operands.empty()) classroom.sum_up();
  if (writer.keeps_files()) {
    writer.keep(
        {{"result.json", json_text(classroom.results())},
         {"report.html", html_of(say("demo.title"), classroom.results(), classroom.matrix())}});
  }
  if (outputs.json) print(json_text(classroom.results()));
  return classroom.all_as_taught() ? exit_code::passed : exit_code::failed;
}

}  // namespace seckill
