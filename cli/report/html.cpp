// Gathers the page's data, already in words. The files in html/ draw it.
#include "cli/report/html.h"

#include <nlohmann/json.hpp>

#include "cli/report/captions.h"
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
  const auto [why, next] = why_and_next(result, story);
  Json json{{"heading", heading_of(story)},
            {"why", why},
            {"next", next},
            {"lanes", Json::array()},
            {"frames", Json::array()},
            {"leases", Json::array()}};
  for (const auto& lane : story.lanes)
    json["lanes"].push_back({{"label", caption_of(lane)}, {"node", lane.actor.node}});
  std::vector<std::size_t> shown_as;  // frames without a caption are left out
  for (const auto& frame : story.frames) {
    const auto caption = caption_of(story, frame);
    if (!caption.empty() || !frame.wrong.empty()) {
      auto wrong = Json::array();
      for (const auto finding : frame.wrong) {
        wrong.push_back({{"name", name_of(finding)},
                         {"text", caption_of(story, finding)},
                         {"violation", result.verdict.violations.contains(finding)}});
      }
      json["frames"].push_back(
          {{"ms", static_cast<double>((frame.at - story.frames[0].at).count()) / 1000},
           {"lane", frame.lane},
           {"mark", row_of(marks, frame.mark).name},
           {"aside", is_aside(frame)},
           {"text", caption},
           {"redis", frame.redis},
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
            {"remarks", remarks_on(result)},
            {"repeat", result.repeat}};
  for (const auto* key : {"findings", "facts", "stories", "latency"}) json[key] = Json::array();
  for (const auto* counts : {&result.verdict.violations, &result.verdict.warnings}) {
    for (const auto& [finding, count] : *counts)
      json["findings"].push_back({name_of(finding), count, meaning_of(finding)});
  }
  for (const auto& [name, value] : facts_of(result))
    json["facts"].push_back(Json::array({name, value}));
  std::int64_t shown = 0;
  for (const auto& story : result.stories) {
    if (story.lanes.empty()) continue;
    json["stories"].push_back(data_of(result, story));
    shown += std::ranges::count_if(
        story.lanes, [](const auto& lane) { return lane.actor.role != Role::consumer; });
  }
  if (!result.audit || !result.timed) return json;
  const auto& statistics = result.audit->statistics;
  if (shown < statistics.requests) {
    json["left_out"] =
        say("Shown: {} of {} requests, the first case of each finding. The others are left out "
            "here, and are all in history.jsonl.",
            "这里只画出 {} 个请求（共 {} 个），即每类问题的第一例；其余请求都在 history.jsonl 中。",
            shown, statistics.requests);
  }
  for (const auto& slice : statistics.slices) {
    json["latency"].push_back({slice.start.count(), slice.latency.p50.count(),
                               slice.latency.p99.count(), slice.latency.max.count()});
  }
  return json;
}

Json page_words() {
  return {{"step", say("Step", "步骤")},
          {"back", say("Back", "上一步")},
          {"forward", say("Next", "下一步")},
          {"violation", say("Go to the violation", "跳到违规处")},
          {"keys", say("Arrow keys step through. A bar is a lease.",
                       "用方向键单步查看。竖条表示持锁区间。")},
          {"redis", say("Redis holds", "Redis 状态")},
          {"stock", say("Stock", "库存")},
          {"orders", say("Orders in this timeline", "本时间线中的订单")},
          {"why", say("Why", "原因")},
          {"next", say("Next", "下一步")},
          {"repeat", say("Repeat", "重现")},
          {"latency",
           say("Latency, by the time at which requests were sent", "延迟（按请求发出的时间）")},
          {"matrix", say("Every lock against every fault", "各种锁与各种故障的对照表")},
          {"choose", say("Choose a cell to open its counterexample.", "点击格子查看反例。")},
          {"clean", say("none found", "未发现")},
          {"inconclusive", say("inconclusive", "无法判定")},
          {"confirmed", say("confirmed live", "已在真实进程上确认")},
          {"unconfirmed", say("NOT confirmed live", "未能在真实进程上确认")}};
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
