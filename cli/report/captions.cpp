#include "cli/report/captions.h"

#include <algorithm>

#include "sim/history/fault.h"
#include "sim/history/outcome.h"
#include "store/base/messages.h"
#include "store/base/text.h"

namespace seckill {
namespace {

// An order id's last digits, or a UUID's first, are enough to tell it from the others.
std::string shortened(std::string_view text) {
  constexpr std::string_view id_characters = "0123456789abcdef-";
  std::string result;
  while (!text.empty()) {
    const auto word =
        text.substr(0, std::max<std::size_t>(1, text.find_first_not_of(id_characters)));
    text.remove_prefix(word.size());
    if (word.size() >= 24) {
      result.append(word.substr(0, 8)).append("..");
    } else if (word.size() >= 16 && to_number<std::uint64_t>(word)) {
      result.append("..").append(word.substr(word.size() - 4));
    } else {
      result += word;
    }
  }
  return result;
}

std::string outcome_text(const std::string& outcome) {
  constexpr std::array chinese{"下单成功",   "库存不足",     "不能重复下单", "获取锁失败",
                               "令牌已过期", "秒杀尚未开始", "秒杀已经结束", "被拒绝",
                               "出错",       "没有响应"};
  static_assert(chinese.size() == outcomes.size());
  if (language() != "zh") return outcome;
  return chinese.at(static_cast<std::size_t>(choose(outcomes, outcome, "outcome").value));
}

std::string fault_text(const Story& story, const Story::Frame& frame) {
  const auto who = frame.lane == no_lane ? std::string("?") : story.lane(frame.lane).name;
  const int node = frame.lane == no_lane ? 0 : story.lane(frame.lane).actor.node;
  const auto step = name_of(frame.step.value_or(Step::commit));
  const int master = frame.key_change.value_or(KeyChange{}).master + 1;
  switch (choose(fault_kinds, frame.text, "fault").value) {
    case FaultKind::slow:
      return say("slow: {} stalls before {}", "slow：{} 在 {} 之前卡住", who, step);
    case FaultKind::pause:
      return say("pause: node {} stops before {}'s {}", "pause：节点 {} 在 {} 的 {} 之前整体停顿",
                 node, who, step);
    case FaultKind::crash:
      return say("crash: node {} dies before {}'s {}", "crash：节点 {} 在 {} 的 {} 之前宕机", node,
                 who, step);
    case FaultKind::lost_reply:
      return say("lost-reply: {} will hear nothing of its {}", "lost-reply：{} 收不到 {} 的回复",
                 who, step);
    case FaultKind::restart:
      return say("restart: Redis master {} comes back empty",
                 "restart：Redis 主节点 {} 重启，数据清空", master);
    case FaultKind::failover:
      break;
  }
  return say("failover: the replica of master {} takes over",
             "failover：主节点 {} 的从节点被提升为主节点", master);
}

}  // namespace

std::string caption_of(const Story::Lane& lane) {
  const auto& actor = lane.actor;
  if (actor.role == Role::consumer)
    return say("{}: node {} consumer", "{}：节点 {} 消费者", lane.name, actor.node);
  if (actor.thread == 0) return say("{}: node {}", "{}：节点 {}", lane.name, actor.node);
  return say("{}: node {} thread {}", "{}：节点 {} 线程 {}", lane.name, actor.node, actor.thread);
}

bool is_aside(const Story::Frame& frame) {
  return frame.mark == Mark::fault || frame.mark == Mark::cut || frame.mark == Mark::resume ||
         frame.mark == Mark::expire;
}

std::string caption_of(const Story& story, const Story::Frame& frame) {
  const auto who = frame.lane == no_lane ? std::string() : story.lane(frame.lane).name;
  switch (frame.mark) {
    case Mark::call: {
      const bool several = std::ranges::any_of(
          story.frames, [](const auto& f) { return f.key_change && f.key_change->master > 0; });
      return fmt::format(
          "{}{}{} -> {}{}", frame.by_timer ? say("timer: ", "看门狗：") : "",
          several && frame.key_change ? fmt::format("#{} ", frame.key_change->master + 1) : "",
          shortened(frame.text), shortened(frame.result),
          frame.times > 1 ? fmt::format(" (x{})", frame.times) : "");
    }
    case Mark::end:
      return "=> " + outcome_text(frame.text);
    case Mark::fault:
      return fault_text(story, frame);
    case Mark::cut:
      return say("a replica of master {} stops following it", "主节点 {} 与从节点的同步中断",
                 frame.key_change.value_or(KeyChange{}).master + 1);
    case Mark::resume:
      return say("{} goes on", "{} 恢复运行", who);
    case Mark::expire:
      return frame.text.empty() ? say("{}'s lease ends", "{} 的锁超时释放", who)
                                : say("we end {}'s lease, which had {} left",
                                      "我们让 {} 的锁提前过期（原剩 {}）", who, frame.text);
    case Mark::granted:
      return frame.wrong.empty() ? "" : say("holds the lock", "获得锁");
    default:
      return "";
  }
}

std::string caption_of(const Story& story, Finding finding) {
  const auto& evidence = story.shows.at(finding);
  const auto name = [&](bool last) {
    const int lane = evidence.requests.empty() ? no_lane
                                               : story.lane_of(last ? evidence.requests.back()
                                                                    : evidence.requests.front());
    return lane == no_lane ? say("a request", "某个请求") : story.lane(lane).name;
  };
  switch (finding) {
    case Finding::duplicate_order:
      return say("buyer {} now has two orders", "用户 {} 有了两张订单", evidence.user);
    case Finding::foreign_unlock:
      return say("{} has deleted {}'s lock", "{} 误删了 {} 的锁", name(true), name(false));
    case Finding::stuck_lock:
      return say("{} has gone, and its lock stays", "{} 已经结束，锁却还在", name(true));
    case Finding::two_holders:
      return say("{} and {} both hold the lock", "{} 和 {} 同时持有锁", name(false), name(true));
    default:
      return meaning_of(finding);
  }
}

std::string meaning_of(Finding finding) {
  constexpr std::array chinese{"同一用户有多张订单，违反一人一单",
                               "超卖：订单多于库存，或库存为负",
                               "库存流失：订单加剩余库存少于初始库存",
                               "少卖：用户被告知库存不足，库存却有剩余",
                               "在秒杀时间之外下了单",
                               "丢单：用户被告知下单成功，订单却不存在",
                               "误删：释放锁时删掉了别人的锁",
                               "死锁：请求结束后锁没有释放",
                               "（警告）两个请求同时持有一把锁"};
  static_assert(chinese.size() == findings.size());
  return std::string(language() == "zh" ? chinese.at(static_cast<std::size_t>(finding))
                                        : row_of(findings, finding).summary);
}

std::string heading_of(const Story& story) {
  std::string buyers;
  const bool one_buyer = std::ranges::all_of(story.lanes, [&](const Story::Lane& lane) {
    return lane.actor.user == story.lanes[0].actor.user || lane.actor.role == Role::consumer;
  });
  for (const auto& lane : story.lanes) {
    if (lane.actor.role == Role::consumer || (one_buyer && !buyers.empty())) continue;
    buyers += one_buyer ? say("buyer {}", "用户 {}", lane.actor.user)
                        : (buyers.empty() ? "" : say(", ", "，")) +
                              say("{} is buyer {}", "{} 是用户 {}", lane.name, lane.actor.user);
  }
  if (!story.lanes.empty() && story.lanes[0].actor.role == Role::holder)
    buyers = say("one lock key", "同一把锁");
  auto text = say("Timeline: {}", "时间线：{}", buyers);
  if (story.requests_left_out > 0)
    text += say(" (this buyer's other requests are left out)", "（已省略该用户的其他请求）");
  if (story.frames_left_out > 0)
    text += say(" ({} events in the middle are left out)", "（已省略中间的 {} 个事件）",
                story.frames_left_out);
  return text;
}

}  // namespace seckill
