#include "cli/story/frames.h"

#include <algorithm>
#include <ranges>

#include "cli/story/leases.h"
#include "sim/history/fault.h"

namespace seckill {
namespace {

using Frame = Story::Frame;

constexpr std::size_t most_frames = 160;

// Follows a consumer only while it handles an order of the cast's.
class ConsumerFilter {
 public:
  ConsumerFilter(std::span<const Happening> events, const std::set<int>& cast) {
    for (const auto& [actor, frame] : events) {
      if (!cast.contains(actor.request)) continue;
      if (frame.step == Step::reserve) ids_.insert(frame.text.substr(frame.text.rfind(' ') + 1));
    }
  }

  bool keeps(const Happening& one) {
    const auto& frame = one.frame;
    if (frame.mark != Mark::call) return !ids_.empty();
    if (frame.step == Step::ack) return handling_.contains(one.actor.node);
    const bool ours = std::ranges::any_of(ids_, [&](const std::string& id) {
      return (frame.text + frame.result).find(id) != std::string::npos;
    });
    if (ours) handling_.insert(one.actor.node);
    if (!ours) handling_.erase(one.actor.node);
    return ours || frame.result == "no reply";
  }

 private:
  std::set<std::string> ids_;
  std::set<int> handling_;
};

int lane_for(Story& story, const Actor& actor) {
  const auto found = std::ranges::find_if(story.lanes, [&](const Story::Lane& lane) {
    return lane.actor.request == actor.request && lane.actor.node == actor.node;
  });
  if (found != story.lanes.end()) return static_cast<int>(found - story.lanes.begin());
  const auto index = static_cast<int>(story.lanes.size());
  story.lanes.push_back({actor, std::string(1, static_cast<char>('A' + index % 26))});
  return index;
}

void gather(Story& story, std::span<const Happening> events, const std::set<int>& cast) {
  ConsumerFilter consumers(events, cast);
  for (const auto& one : events) {
    const bool on_stage =
        one.actor.role == Role::consumer ? consumers.keeps(one) : cast.contains(one.actor.request);
    const auto mark = one.frame.mark;
    const bool hits_all =
        mark == Mark::cut ||
        (mark == Mark::fault && strikes_redis(choose(fault_kinds, one.frame.text, "fault").value));
    if ((!on_stage && !hits_all) || mark == Mark::met) continue;
    auto frame = one.frame;
    frame.lane = on_stage ? lane_for(story, one.actor) : no_lane;
    // With --redis, every key starts with "seckill-sim:<run id>:".
    for (std::size_t at = 0; (at = frame.text.find(" seckill-sim:", at)) != std::string::npos;) {
      frame.text.erase(++at, 29);
    }
    story.frames.push_back(std::move(frame));
  }
}

// A reply may be read late. Commands on a lock's key are put in Redis's own order.
void follow_redis_order(std::vector<Frame>& frames) {
  std::vector<Frame*> probed;
  for (auto& frame : frames) {
    if (frame.key_change) probed.push_back(&frame);
  }
  const auto place = [](const Frame* frame) {
    const auto key_change = frame->key_change.value_or(KeyChange{});
    return std::pair(key_change.master, key_change.sequence);
  };
  std::ranges::stable_sort(probed, {}, place);
  for (auto i = probed.size(); i-- > 1;) {
    if (place(probed[i - 1]).first != place(probed[i]).first) continue;
    probed[i - 1]->at = std::min(probed[i - 1]->at, probed[i]->at - Duration(1));
  }
  // That may move a command before its own thread's earlier events, which must then move too.
  std::map<std::pair<int, bool>, Duration> latest;
  for (auto& frame : std::views::reverse(frames)) {
    auto& bound = latest.try_emplace({frame.lane, frame.by_timer}, frame.at).first->second;
    bound = frame.at = std::min(frame.at, bound);
  }
  std::ranges::stable_sort(frames, {}, &Frame::at);
}

void fold_retries(Story& story) {
  std::vector<Frame> folded;
  std::map<int, std::size_t> last;  // by lane
  for (auto& frame : story.frames) {
    const auto before = last.find(frame.lane);
    auto* same = before == last.end() ? nullptr : &folded[before->second];
    const bool refused = frame.key_change && frame.key_change->ttl_before != ttl_no_key &&
                         frame.step == Step::acquire;
    if (same && refused && same->text == frame.text && same->result == frame.result &&
        same->key_change && same->key_change->master == frame.key_change->master) {
      ++same->times;
    } else {
      last[frame.lane] = folded.size();
      folded.push_back(std::move(frame));
    }
  }
  story.frames = std::move(folded);
  // The start and the end say most.
  if (story.frames.size() <= most_frames) return;
  story.frames_left_out = static_cast<int>(story.frames.size() - most_frames);
  story.frames.erase(story.frames.begin() + most_frames / 2, story.frames.end() - most_frames / 2);
}

void count_orders(Story& story) {
  const bool sees_ledger =
      std::ranges::any_of(story.frames, [](const Frame& f) { return f.stock.has_value(); });
  std::optional<std::int64_t> stock;
  int orders = 0;
  for (auto& frame : story.frames) {
    if (frame.stock) stock = frame.stock;
    const bool told_so = frame.mark == Mark::end && frame.text == "ordered";
    if (sees_ledger ? frame.places_order() : told_so) ++orders;
    frame.stock = stock;
    frame.orders = orders;
  }
}

// The moment at which a finding became a fact.
Frame* moment_of(Story& story, Finding finding, const Evidence& evidence) {
  const int culprit = evidence.requests.empty() ? no_lane : story.lane_of(evidence.requests.back());
  const auto first = [&](auto holds) {
    const auto found = std::ranges::find_if(story.frames, holds);
    return found == story.frames.end() ? nullptr : &*found;
  };
  Frame* frame = nullptr;
  if (finding == Finding::duplicate_order)
    frame = first([](const Frame& f) { return f.orders == 2; });
  if (finding == Finding::oversold || finding == Finding::outside_window) {
    frame = first([&](const Frame& f) { return f.lane == culprit && f.places_order(); });
  }
  if (finding == Finding::two_holders) {
    frame = first([&](const Frame& f) { return f.lane == culprit && f.mark == Mark::granted; });
  }
  if (finding == Finding::foreign_unlock) {
    frame = first([&](const Frame& f) {
      return f.lane == culprit && f.mark == Mark::call && f.key_change &&
             f.key_change->ttl_before != ttl_no_key && f.key_change->ttl_after == ttl_no_key &&
             f.at + Duration(100) >= evidence.at;
    });
  }
  if (!frame && finding != Finding::lost_order) {
    frame = first([&](const Frame& f) { return f.lane == culprit && f.mark == Mark::end; });
  }
  return frame || story.frames.empty() ? frame : &story.frames.back();
}

}  // namespace

Story tell(std::span<const Happening> events, const std::set<int>& cast, Findings shows) {
  Story story{std::move(shows), {}, {}, {}};
  gather(story, events, cast);
  follow_redis_order(story.frames);
  fold_retries(story);
  follow_keys(story);
  count_orders(story);
  for (const auto& [finding, evidence] : story.shows) {
    if (auto* frame = moment_of(story, finding, evidence)) frame->wrong.push_back(finding);
  }
  return story;
}

}  // namespace seckill
