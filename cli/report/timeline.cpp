#include "cli/report/timeline.h"

#include <algorithm>
#include <utility>

#include "cli/report/captions.h"
#include "cli/report/terminal.h"
#include "store/base/messages.h"

namespace seckill {
namespace {

constexpr int time_width = 4;
constexpr int redis_width = 9;
constexpr int narrowest_lane = 9;

class TimelineTable {
 public:
  TimelineTable(std::size_t lanes, int whole_width, bool has_locks)
      : lanes_(lanes),
        has_locks_(has_locks),
        middle_width_(whole_width - time_width - (has_locks ? redis_width + 2 : 0)) {}

  // `cells` share the middle equally: a cell for each lane, or one that spans them all.
  void add(const std::string& time, const std::vector<std::string>& cells, const std::string& redis,
           std::optional<Colour> colour = {}) {
    std::vector<std::vector<std::string>> columns;
    columns.reserve(cells.size() + 1);
    for (std::size_t i = 0; i < cells.size(); ++i)
      columns.push_back(wrap(cells[i], width(i, cells.size()) - 1));
    if (has_locks_) columns.push_back(wrap(redis, redis_width));
    const auto height = std::ranges::max(columns, {}, &std::vector<std::string>::size).size();
    for (std::size_t row = 0; row < height; ++row) {
      auto line = fmt::format("{:>{}}", row == 0 ? time : "", time_width);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto cell = " " + (row < columns[i].size() ? columns[i][row] : "");
        const auto filled = i < cells.size() ? padded(cell, width(i, cells.size())) : cell;
        line += "|" + (colour && i < cells.size() ? coloured(*colour, filled) : filled);
      }
      text_ += line.erase(line.find_last_not_of(' ') + 1) + "\n";
    }
  }

  // A path is of no use in pieces, so one that is too long for its lane spans them all.
  void add_under(std::size_t lane, const std::string& text) {
    std::vector<std::string> cells(wrap(text, width(lane, lanes_) - 1).size() > 1 ? 1 : lanes_);
    cells.at(cells.size() == 1 ? 0 : lane) = text;
    add("", cells, "");
  }

  void rule() {
    text_.append(time_width, '-');
    for (std::size_t i = 0; i < lanes_; ++i)
      text_.append("+").append(static_cast<std::size_t>(width(i, lanes_)), '-');
    if (has_locks_) text_.append("+").append(redis_width + 1, '-');
    text_ += "\n";
  }

  std::string take() { return std::exchange(text_, {}); }

 private:
  int width(std::size_t index, std::size_t count) const {
    const auto edge = [&](std::size_t i) {
      return middle_width_ * static_cast<int>(i) / static_cast<int>(count);
    };
    return edge(index + 1) - edge(index) - 1;
  }

  std::size_t lanes_;
  bool has_locks_;
  int middle_width_;
  std::string text_;
};

std::string time_text(Duration since) {
  const auto ms = in_ms(since);
  if (ms < 10'000) return std::to_string(ms);
  if (ms < 1'000'000) return fmt::format("{}s", ms / 1000);
  return ms < 60'000'000 ? fmt::format("{}m", ms / 60'000) : fmt::format("{}h", ms / 3'600'000);
}

std::vector<std::string> cells_of(const Story::Frame& frame, std::size_t lane, std::size_t lanes,
                                  std::string caption) {
  if (frame.call && frame.call->is_deciding) caption.insert(0, ">> ");
  if (is_aside(frame)) return {"~~ " + caption};
  std::vector<std::string> cells(lanes);
  cells.at(lanes == 1 ? 0 : lane) = caption;
  return cells;
}

}  // namespace

Timeline Timeline::of(const Story& story, int width) {
  if (story.lanes.empty()) return {};
  std::vector<std::string> names;
  names.reserve(story.lanes.size());
  for (const auto& lane : story.lanes) names.push_back(caption_of(story, lane));
  // If there is no room for a column each, they share one, and each row names its lane.
  const bool is_crowded = std::ssize(names) * narrowest_lane > width - time_width;
  if (is_crowded) names = {fmt::to_string(fmt::join(names, "; "))};
  TimelineTable table(names.size(), width, shows_locks(story));
  table.add("ms", names, say("timeline.redis-column", {{"store", lock_store_of(story)}}),
            Colour::bold);
  table.rule();
  const auto is_marked = [](const Story::Frame& frame) {
    return frame.call && frame.call->is_deciding;
  };
  const auto legend = std::ranges::any_of(story.frames, is_marked)
                          ? paragraph(say("timeline.deciding-legend"))
                          : "";
  Timeline timeline{paragraph(heading_of(story)) + legend, table.take(), {}};
  std::string time;
  std::string redis;
  const auto if_new = [](std::string& last, const std::string& now) {
    return std::exchange(last, now) == now ? "" : now;
  };
  for (const auto& frame : story.frames) {
    const auto lane = static_cast<std::size_t>(std::max(0, frame.lane));
    if (const auto caption = caption_of(story, frame); !caption.empty()) {
      const auto cells =
          cells_of(frame, lane, names.size(),
                   is_crowded && !is_aside(frame)
                       ? fmt::format("[{}] {}", caption_of(story, story.lanes.at(lane)), caption)
                       : caption);
      table.add(if_new(time, time_text(frame.event.at - story.frames.front().event.at)), cells,
                if_new(redis, redis_caption_of(story, frame)),
                is_aside(frame) ? std::optional(Colour::yellow) : std::nullopt);
    }
    if (frame.call && !frame.call->source.empty())
      table.add_under(is_crowded ? 0 : lane,
                      say("timeline.source", {{"source", frame.call->source}}));
    for (const auto& marker : frame.wrong) {
      const auto finding = marker.finding;
      table.add("!!", {fmt::format("^^ {}: {}", title_of(finding), caption_of(story, marker))}, "",
                is_warning(finding) ? Colour::yellow : Colour::red);
    }
    if (auto lines = table.take(); !lines.empty())
      timeline.rows.push_back({std::move(lines), &frame});
  }
  return timeline;
}

std::string timeline_of(const Story& story) {
  const auto timeline = Timeline::of(story, screen_width);
  auto text = timeline.heading + timeline.columns;
  for (const auto& row : timeline.rows) text += row.lines;
  return text;
}

}  // namespace seckill
