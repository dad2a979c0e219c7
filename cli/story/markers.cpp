#include "cli/story/markers.h"

#include <algorithm>

namespace seckill {
namespace {

// Finds the frame at which a case became a fact. Each method returns null if the story lacks it.
class MomentFinder {
 public:
  explicit MomentFinder(Story& story) : story_(story), placed_(orders_placed_in(story)) {}

  Story::Frame* find(Moment moment, const Case& one) {
    const int culprit = one.requests.empty() ? no_lane : story_.lane_of(one.requests.back());
    switch (moment) {
      case Moment::overdrawn:
        if (auto* frame = first(culprit, [](const Story::Frame& f) {
              return f.stock.value_or(0) < 0 && overdraws(f.event);
            }))
          return frame;
        return last_order_of(one);
      case Moment::orders_placed:
        return last_order_of(one);
      case Moment::granted:
        return first(culprit, [](const Story::Frame& f) { return f.event.is<Granted>(); });
      case Moment::key_removed:
        return removal_nearest(culprit, one.at);
      case Moment::request_end:
        return first(culprit, [](const Story::Frame& f) { return f.event.is<Ended>(); });
      case Moment::story_end:
        break;
    }
    return culprit == no_lane ? nullptr : &story_.frames.back();
  }

 private:
  static bool overdraws(const Event& event) {
    const auto* operation = event.as<Operation>();
    return operation && operation->decrements() && operation->answer == Answer::done;
  }

  template <class Test>
  Story::Frame* first(int lane, Test test) {
    const auto found = std::ranges::find_if(story_.frames, [&](const auto& frame) {
      return lane != no_lane && frame.lane == lane && test(frame);
    });
    return found == story_.frames.end() ? nullptr : &*found;
  }

  Story::Frame* last_order_of(const Case& one) {
    Story::Frame* last = nullptr;
    for (const auto id : one.orders) {
      const auto place = std::ranges::find(placed_, id);
      if (place == placed_.end()) return nullptr;
      auto* frame = &story_.frames[static_cast<std::size_t>(place - placed_.begin())];
      if (!last || frame > last) last = frame;
    }
    return last;
  }

  Story::Frame* removal_nearest(int lane, Duration moment) {
    Story::Frame* nearest = nullptr;
    const auto distance = [&](const Story::Frame& frame) {
      return std::chrono::abs(frame.event.at - moment);
    };
    for (auto& frame : story_.frames) {
      const auto* change = frame.event.key_change();
      const bool removes = lane != no_lane && frame.lane == lane && frame.event.is<Operation>() &&
                           change && (change->removed_key() || change->cut_lease());
      if (removes && (!nearest || distance(frame) < distance(*nearest))) nearest = &frame;
    }
    return nearest;
  }

  Story& story_;
  std::vector<std::int64_t> placed_;
};

}  // namespace

std::vector<std::int64_t> orders_placed_in(const Story& story) {
  const bool sees_ledger = std::ranges::any_of(story.frames, [](const Story::Frame& frame) {
    return frame.event.is<Operation>() && frame.event.as<Operation>()->store == Store::ledger;
  });
  std::vector<std::int64_t> placed;
  for (const auto& frame : story.frames) {
    auto& id = placed.emplace_back(0);
    if (const auto* operation = frame.event.as<Operation>(); operation && operation->places_order())
      id = operation->order;
    if (const auto* ended = frame.event.as<Ended>(); ended && !sees_ledger)
      id = ended->told.order_id;
  }
  return placed;
}

void mark_findings(Story& story, const Findings& found) {
  if (story.frames.empty()) return;
  MomentFinder moments(story);
  for (const auto& [finding, evidence] : found) {
    for (const auto& one : evidence.cases) {
      auto* frame = moments.find(row_of(finding).moment, one);
      if (!frame && story.explains.contains(finding) && &one == &evidence.cases.front())
        frame = &story.frames.back();
      if (frame && std::ranges::count(frame->wrong, finding, &Story::Marker::finding) == 0)
        frame->wrong.push_back({finding, one});
    }
  }
}

}  // namespace seckill
