#include "cli/report/text.h"

#include "cli/report/captions.h"
#include "cli/report/explanation.h"
#include "cli/report/terminal.h"
#include "cli/report/timeline.h"
#include "store/base/messages.h"

namespace seckill {
namespace {

std::string label(const std::string& text) { return padded(text, 12); }

}  // namespace

std::pair<std::string, std::string> why_and_next(const Result& result, const Story& story) {
  for (const auto& [finding, evidence] : story.shows) {
    if (!result.verdict.violations.contains(finding)) continue;
    const auto explanation = explain(story, finding);
    return {explanation.why, result.simulated_sale ? say("{}: try {}", "{}：试试 {}",
                                                         explanation.remedy, explanation.flags)
                                                   : say("{}.", "{}。", explanation.remedy)};
  }
  return {};
}

std::string verdict_text(const Result& result) {
  const auto& verdict = result.verdict;
  auto colour = verdict.violated() ? Colour::red : Colour::green;
  if (verdict.inconclusive()) colour = Colour::yellow;
  auto headline = paragraph(headline_of(result));
  headline.pop_back();
  auto text = coloured(colour, headline) + "\n";
  for (const auto* counts : {&verdict.violations, &verdict.warnings}) {
    for (const auto& [finding, count] : *counts) {
      text +=
          paragraph(meaning_of(finding), fmt::format("  {:<16}{:>5}  ", name_of(finding), count));
    }
  }
  for (const auto& remark : remarks_on(result)) text += paragraph(remark, "  * ");
  return text;
}

std::string text_of(const Result& result) {
  auto text = verdict_text(result) + "\n" + paragraph(result.title, label(say("Title", "标题")));
  for (const auto& [name, value] : facts_of(result)) text += paragraph(value, label(name));
  for (const auto& story : result.stories) {
    const auto [why, next] = why_and_next(result, story);
    if (why.empty() && (result.timed || result.exploration)) continue;
    text += "\n" + timeline_of(story) + "\n" + paragraph(why, label(say("Why", "原因"))) +
            paragraph(next, label(say("Next", "下一步")));
    if (!result.exploration) break;
  }
  if (!result.repeat.empty())
    text += command_paragraph(result.repeat, label(say("Repeat", "重现")));
  return text;
}

}  // namespace seckill
