#include "sim/service/buyers.h"

#include <algorithm>

#include "sim/service/replies.h"

namespace seckill {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_request = 30s;  // The HTTP client gives up sooner.
constexpr auto longest_trailing_unlock = 5s;
constexpr auto longest_backlog = 60s;
constexpr int most_in_flight = 512;
constexpr int most_timeouts = 8;

}  // namespace

Buyers::Buyers(const Service& service, const Sale& sale, RunningService& running, LockWatch& watch,
               RedactedHistory& history, const TokenRedactor& redact, Ids& ids,
               const Progress& progress)
    : service_(service),
      sale_(sale),
      running_(running),
      watch_(watch),
      history_(history),
      redact_(redact),
      ids_(ids),
      progress_(progress),
      http_(service) {}

void Buyers::send(int request) {
  history_.write(actor_of(request), {begun_[request] = history_.now(), Began{}});
  http_.send(request, sale_.user_of(request), running_.port(sale_.node_of(request)));
}

TrackedRequest& Buyers::send_alone(int request, TrackedRequest::Stop stop) {
  sent_alone_.insert(request);
  send(request);
  return watch_.track(actor_of(request), stop);
}

void Buyers::send_crowd() {
  watch_.admit_crowd();
  const int burst = std::min(sale_.attempts, most_in_flight);
  const int room = std::clamp(8 * sale_.nodes, burst, most_in_flight) - burst;
  for (int request = 0; request < sale_.requests() && timeouts_ < most_timeouts; ++request) {
    if (request % sale_.attempts % burst == 0)
      await(longest_request, [&] { return http_.in_flight() <= room; });
    if (!sent_alone_.contains(request)) send(request);
  }
}

bool Buyers::await(Duration limit, const std::function<bool()>& holds) {
  return running_.await(limit, [&] {
    for (const auto& response : http_.poll()) take_in(response);
    progress_(finished_, sale_.requests());
    return holds();
  });
}

void Buyers::take_in(const Response& response) {
  const auto actor = actor_of(response.request);
  const auto body = [&] { return redact_(response.body.substr(0, 10'000)).substr(0, 300); };
  BuyerReply told;
  try {
    told = reply_in(response, service_, ids_);
  } catch (const UsageError& cause) {
    throw UsageError("{}: HTTP {} {}\nThe service's last output:{}", cause.what(), response.status,
                     body(), running_.output_of(actor.node));
  }
  ++finished_;
  timeouts_ += response.timed_out ? 1 : 0;
  if (told.outcome == Outcome::ordered) promised_.insert(told.order_id);
  if (told.outcome == Outcome::refused && promised_.empty()) last_refusal_ = body();
  const auto result =
      response.status == 0 ? std::string("no reply") : fmt::format("HTTP {}", response.status);
  if (!is_answer(told.outcome)) {
    ++unanswered_;
    ++troubles_[response.status == 0 ? fmt::format("no reply ({})", response.body) : result];
    troubled_node_ = actor.node;
  }
  const auto answer = response.status == 0 ? Answer::lost : Answer::done;
  history_.write(actor, {history_.now(), Operation{Store::http, Access::write, Subject::other,
                                                   answer, service_.method, result}});
  const auto now = spans_[actor.node][begun_.extract(response.request).mapped()] = history_.now();
  if (auto* tracked = watch_.tracked(response.request)) {
    tracked->replied = std::min(tracked->replied, now);
    tracked->told = told;
  } else {
    history_.write(actor, {now, Ended{told}});
  }
}

void Buyers::await_replies() {
  await(longest_request, [&] { return http_.in_flight() == 0; });
}

void Buyers::await_quiet() {
  await_replies();
  // A consumer with a backlog takes one lock after another, and each gets its own time.
  const auto start = history_.now();
  const auto may_yet_go = [&](const LockWatch::Holder* holder) {
    return history_.now() < std::max(start, holder->granted) + longest_trailing_unlock &&
           running_.proxy().call(holder->key.first, {"EXISTS", holder->key.second}).is(1);
  };
  const bool quiet = await(longest_backlog, [&] {
    return !running_.proxy().is_probing() &&
           std::ranges::none_of(watch_.holders_left(), may_yet_go);
  });
  if (!quiet) {
    throw EnvironmentError(
        "the service was still taking locks 60 s after its last reply, so there is no verdict. "
        "Does `lock-keys` match a lock of some other job?");
  }
}

void Buyers::end_scene() {
  // A nameless holder has ended, at the latest, when all that its node had been sent were answered.
  for (auto& [node, spans] : spans_) {
    Duration latest{};
    for (auto& [begin, end] : spans) end = latest = std::max(latest, end);
  }
  for (const auto* holder : watch_.holders_left()) {
    const auto& spans = spans_[holder->actor.node];
    const auto after = spans.upper_bound(holder->granted);
    if (holder->actor.role != Role::holder || after == spans.begin()) continue;
    history_.write(holder->actor, {std::max(std::prev(after)->second, holder->granted), Ended{}});
  }
  watch_.end_scene();
}

void Buyers::assess(std::vector<std::string>& doubts, std::vector<std::string>& notes) const {
  const auto before = doubts.size();
  if (finished_ < sale_.requests())
    doubts.emplace_back("the service stopped answering, so the sale was cut short");
  if (2 * unanswered_ > finished_) {
    doubts.push_back(
        fmt::format("{} of {} requests ended in an error or got no reply", unanswered_, finished_));
  } else if (promised_.empty() && sale_.stock > 0) {
    doubts.emplace_back("the service refused every request");
    notes.push_back("Its last refusal: " + last_refusal_);
  }
  for (const auto& [trouble, count] : troubles_) {
    notes.push_back(
        fmt::format("{} x {}{}", count, trouble,
                    trouble == "HTTP 401" ? ": check `headers`, `tokens` and `seed-redis`" : ""));
  }
  if (doubts.size() > before)
    notes.push_back(fmt::format("Node {}'s last output:{}", troubled_node_,
                                running_.output_of(troubled_node_)));
}

}  // namespace seckill
