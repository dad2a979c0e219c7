// The part of a history that explains a finding, in order of time. The terminal's timeline and the
// report's swimlanes both draw this.
#pragma once

#include "sim/audit/finding.h"
#include "sim/history/history.h"

namespace seckill {

inline constexpr int no_lane = -1;

struct Story {
  // A request, with its timer; or a consumer.
  struct Lane {
    Actor actor;
    std::string name;  // A, B, C ...
  };

  // A stretch of time for which a lane's key stood on a master.
  struct Lease {
    int lane;
    int master;
    std::size_t first_frame, last_frame;
    bool expired = false;
  };

  struct Frame {
    Duration at{};
    int lane = no_lane;
    Mark mark = Mark::call;  // `expire` with no text is a lease that ended by itself
    std::optional<Step> step = {};
    std::string text = {}, result = {};
    bool by_timer = false;
    int times = 1;  // a waiter's tries are one frame
    std::optional<KeyChange> key_change = {};
    std::vector<Finding> wrong = {};  // what went wrong at this moment

    // How things stand afterwards.
    std::string redis = {};
    std::optional<std::int64_t> stock = {};
    int orders = 0;  // placed within this story

    bool places_order() const {
      return mark == Mark::call && step == Step::commit && result == "OK";
    }
  };

  Findings shows;
  std::vector<Lane> lanes;
  std::vector<Frame> frames;
  std::vector<Lease> leases;
  int requests_left_out = 0, frames_left_out = 0;

  int lane_of(int request) const;
  const Lane& lane(int index) const { return lanes.at(static_cast<std::size_t>(index)); }
};

// A story for each buyer who is the first case of a finding, with the findings in their order. With
// no findings, one story: that of the first fault's victim, or else of the first buyer.
std::vector<Story> stories_of(const History& history, const Findings& found);
// One story with every request of a short history, as a schedule has.
Story whole_story_of(const History& history, const Findings& found);

}  // namespace seckill
