#include "cli/story/leases.h"

#include <algorithm>
#include <span>
#include <utility>

#include "store/base/duration.h"
#include "store/base/messages.h"

namespace seckill {
namespace {

using Frame = Story::Frame;
using Place = std::pair<int, int>;  // buyer and master

class KeyFollower {
 public:
  explicit KeyFollower(Story& story) : story_(story), frames_(std::exchange(story.frames, {})) {
    for (const auto& frame : frames_)
      masters_ = std::max(masters_, frame.key_change ? frame.key_change->master + 1 : 1);
  }

  void run() {
    for (std::size_t i = 0; i < frames_.size(); ++i) {
      expire_before(std::span(frames_).subspan(i));
      story_.frames.push_back(frames_[i]);
      apply(frames_[i]);
      describe();
    }
    while (!held_.empty()) drop(held_.begin()->first);
  }

 private:
  struct Key {
    int lane;  // no_lane if it is some request's outside the story
    std::int64_t ttl;
    Duration seen;
    std::size_t first_frame;

    Duration end() const { return seen + std::chrono::milliseconds(ttl); }
  };

  Place place_of(const Frame& frame) const {
    return {story_.lane(frame.lane).actor.user, frame.key_change.value_or(KeyChange{}).master};
  }

  void expire_before(std::span<const Frame> coming) {
    for (const auto& [place, key] : std::map(held_)) {
      const auto next = std::ranges::find_if(coming, [&, at = place](const Frame& frame) {
        return frame.mark == Mark::call && frame.key_change && place_of(frame) == at;
      });
      const bool due = key.ttl > 0 && key.end() <= coming.front().at;
      const bool seen_gone =
          next != coming.end() && next->key_change.value_or(KeyChange{}).ttl_before == ttl_no_key;
      // What Redis said outranks our clock, which reads replies late.
      const bool ends = next == coming.end() ? due : seen_gone && (due || next == coming.begin());
      if (!ends) continue;
      const auto at = std::min(key.end(), coming.front().at);
      const bool by_itself =
          key.lane != no_lane && key.ttl > 0 && key.end() <= coming.front().at + Duration(20'000);
      const auto& last = story_.frames.back();
      if (by_itself && (last.mark != Mark::expire || last.lane != key.lane)) {
        story_.frames.push_back(
            {.at = std::max(at, last.at), .lane = key.lane, .mark = Mark::expire});
      }
      drop(place, by_itself);
      if (by_itself) describe();
    }
  }

  void apply(const Frame& frame) {
    if (frame.step == Step::reserve && frame.result == "0") reserved_ = true;
    if (frame.mark == Mark::expire) drop(place_of(frame), true);
    if (!frame.key_change) return;
    const auto& key_change = *frame.key_change;
    if (frame.mark == Mark::cut) {
      on_replica_ = held_;
    } else if (frame.mark == Mark::fault) {
      lose_master(key_change.master, frame.text == "failover");
    } else if (frame.mark == Mark::call && key_change.ttl_after == ttl_no_key) {
      drop(place_of(frame));
    } else if (frame.mark == Mark::call) {
      const int owner = key_change.ttl_before == ttl_no_key ? frame.lane : no_lane;
      const auto [key, is_new] =
          held_.try_emplace(place_of(frame), Key{owner, 0, {}, story_.frames.size() - 1});
      if (is_new || key_change.ttl_after != key_change.ttl_before) {
        key->second.ttl = key_change.ttl_after;
        key->second.seen = frame.at;
      }
    }
  }

  void lose_master(int master, bool to_replica) {
    reserved_ = false;
    for (const auto& [place, key] : std::map(held_)) {
      if (place.second == master) drop(place);
    }
    for (auto [place, key] : on_replica_) {
      key.first_frame = story_.frames.size() - 1;
      if (to_replica && place.second == master) held_.emplace(place, key);
    }
  }

  void drop(Place place, bool expired = false) {
    const auto key = held_.extract(place);
    if (!key || key.mapped().lane == no_lane) return;
    story_.leases.push_back({key.mapped().lane, place.second, key.mapped().first_frame,
                             story_.frames.size() - 1, expired});
  }

  void describe() {
    const auto name = [&](const Key& key) {
      return key.lane == no_lane ? "?" : story_.lane(key.lane).name;
    };
    std::string text;
    for (auto key = held_.begin(); key != held_.end();) {
      const int user = key->first.first;
      if (!text.empty()) text += ", ";
      for (int master = 0; master < masters_; ++master) {
        const auto one = held_.find({user, master});
        text += (one == held_.end() ? "-" : name(one->second)) + " ";
      }
      const auto ttl = key->second.ttl;
      text += ttl < 0 ? say("no TTL", "不过期") : rough_text(std::chrono::milliseconds(ttl));
      key = held_.lower_bound({user + 1, 0});
    }
    if (text.empty()) text = reserved_ ? say("reserved", "已预扣") : say("no lock", "无锁");
    story_.frames.back().redis = text;
  }

  Story& story_;
  std::vector<Frame> frames_;
  int masters_ = 1;
  std::map<Place, Key> held_, on_replica_;
  bool reserved_ = false;
};

}  // namespace

void follow_keys(Story& story) { KeyFollower(story).run(); }

}  // namespace seckill
