// Gathers the page's data, already in words. The files in html/ draw it.
#include "cli/report/html.h"

#include <nlohmann/json.hpp>

#include "cli/report/captions.h"
#include "cli/report/coverage_text.h"
#include "cli/report/json.h"
#include "cli/report/junit.h"
#include "cli/report/text.h"
#include "store/base/embedded.h"
#include "store/base/messages.h"
#include "store/base/text.h"

namespace seckill {
namespace {

constexpr std::size_t longest_title = 2000;

Json data_of(const Result& result, const Story& story) {
  Json json{{"heading", heading_of(story)},
            {"explained", why_and_next(result, story.explains)},
            {"lanes", Json::array()},
            {"frames", Json::array()},
            {"leases", Json::array()}};
  for (const auto& lane : story.lanes)
    json["lanes"].push_back({{"label", caption_of(story, lane)}, {"node", lane.actor.node}});
  std::vector<std::size_t> shown_as;  // frames without a caption are left out
  for (const auto& frame : story.frames) {
    const auto caption = caption_of(story, frame);
    if (!caption.empty() || !frame.wrong.empty()) {
      auto wrong = Json::array();
      for (const auto& marker : frame.wrong) {
        wrong.push_back({{"name", name_of(marker.finding)},
                         {"text", caption_of(story, marker)},
                         {"violation", result.verdict.violations.contains(marker.finding)},
                         {"explained", story.explains.contains(marker.finding)}});
      }
      json["frames"].push_back(
          {{"ms", static_cast<double>((frame.event.at - story.frames[0].event.at).count()) / 1000},
           {"lane", frame.lane},
           {"mark", frame.event.name()},
           {"aside", is_aside(frame)},
           {"text", caption},
           {"redis", redis_caption_of(story, frame)},
           {"stock", frame.stock ? std::to_string(*frame.stock) : "?"},
           {"orders", frame.orders},
           {"wrong", wrong}});
    }
    shown_as.push_back(std::max<std::size_t>(json["frames"].size(), 1) - 1);
  }
  for (const auto& lease : story.leases) {
    json["leases"].push_back({{"lane", lease.lane},
                              {"master", lease.master},
                              {"first", shown_as.at(lease.first_frame)},
                              {"last", shown_as.at(lease.last_frame)},
                              {"expired", lease.expired}});
  }
  return json;
}

Json data_of(const Result& result) {
  Json json{{"title", result.title.substr(0, longest_title)},
            {"narration", result.narration},
            {"verdict", result.verdict.name()},
            {"headline", headline_of(result)},
            {"coverage", coverage_lines(result)},
            {"remarks", remarks_on(result)},
            {"repeat", result.repeat}};
  for (const auto* key : {"findings", "facts", "stories", "latency"}) json[key] = Json::array();
  for (const auto* counts : {&result.verdict.violations, &result.verdict.warnings}) {
    for (const auto& [finding, count] : *counts)
      json["findings"].push_back({name_of(finding), count, meaning_of(finding).text()});
  }
  for (const auto& [name, value] : facts_of(result))
    json["facts"].push_back(Json::array({name, value}));
  std::int64_t shown = 0;
  for (const auto& story : result.stories) {
    if (story.lanes.empty()) {
      for (const auto& [name, value] : why_and_next(result, story.explains))
        json["facts"].push_back(Json::array({name, value}));
      continue;
    }
    json["stories"].push_back(data_of(result, story));
    shown += std::ranges::count_if(
        story.lanes, [](const auto& lane) { return lane.actor.role != Role::consumer; });
  }
  if (!result.audit || !result.timed) return json;
  const auto& statistics = result.audit->statistics;
  if (shown < statistics.requests) {
    json["left_out"] = say("page.left-out", {{"shown", shown}, {"requests", statistics.requests}});
  }
  for (const auto& slice : statistics.slices) {
    json["latency"].push_back({slice.start.count(), slice.latency.p50.count(),
                               slice.latency.p99.count(), slice.latency.max.count()});
  }
  return json;
}

Json page_words() {
  auto words = Json::object();
  for (const std::string name :
       {"step", "back", "forward", "violation", "keys", "redis", "stock", "orders", "latency",
        "matrix", "choose", "clean", "inconclusive", "confirmed", "unconfirmed"}) {
    words[name] = say("page." + name);
  }
  words["repeat"] = say("label.repeat");
  return words;
}

}  // namespace

std::string html_of(std::string_view title, std::span<const Result> results, const Matrix& matrix) {
  Json data{{"words", page_words()}, {"results", Json::array()}, {"cells", Json::array()}};
  for (const auto& result : results) data["results"].push_back(data_of(result));
  for (const auto& cell : matrix) {
    data["cells"].push_back({{"lock", cell.lock},
                             {"fault", cell.fault},
                             {"result", data_of(cell.result)},
                             {"violations", names_of(cell.result.verdict.kinds())},
                             {"confirmed", cell.confirmed ? Json(*cell.confirmed) : Json()}});
  }
  // With no '<', nothing in the data can close its script element.
  const auto json =
      replace_all(data.dump(-1, ' ', false, Json::error_handler_t::replace), "<", "\\u003c");
  return fmt::format(
      fmt::runtime(embedded("cli/report/html/page.html")), fmt::arg("language", language()),
      fmt::arg("title", markup_text(title.substr(0, longest_title))), fmt::arg("data", json),
      fmt::arg("style", embedded("cli/report/html/report.css")),
      fmt::arg("script", embedded("cli/report/html/report.js")));
}

}  // namespace seckill
