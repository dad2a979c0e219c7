#include "sim/service/run/crowd.h"

namespace seckill::racing {
namespace {

constexpr int most_in_flight = 512;
constexpr int most_timeouts = 8;
constexpr int most_deadlocks_in_a_row = 32;

}  // namespace

Duration Crowd::now() const { return steady_now() - start_; }

void Crowd::count_in(const RanSchedule& ran) {
  const auto& log = ran.log;
  const auto end = now();
  const auto begin = end - (log.entries.empty() ? Duration{} : log.entries.back().at);
  for (std::size_t i = 0; i < ran.entrants.size(); ++i) {
    const auto& entrant = ran.entrants[i];
    int request = (entrant.buyer - 1) * sale_.attempts;
    while (sent_.contains(request)) ++request;
    if (sale_.user_of(request) != entrant.buyer) continue;
    sent_[request] = {begin, end, entrant.node};
    take_in(request, ran.responses[i], ran.replies[i]);
  }
}

void Crowd::send(int first_buyer, int last_buyer) {
  const int burst = std::min(sale_.attempts, most_in_flight);
  const int room = std::clamp(8 * sale_.nodes, burst, most_in_flight) - burst;
  deadlocks_at_last_answer_ = deadlocks();
  const auto end = now() + time_limit_;
  for (int request = (first_buyer - 1) * sale_.attempts;
       request < last_buyer * sale_.attempts && timeouts_ < most_timeouts; ++request) {
    if (request % sale_.attempts == 0 && now() > end) {
      ran_out_of_time_ = true;
      break;
    }
    if (request % sale_.attempts % burst == 0) await_at_most(static_cast<std::size_t>(room));
    if (!sent_.try_emplace(request, Sent{now(), now(), sale_.node_of(request)}).second) continue;
    in_flight_[running_.send(running_.service().request, sale_.user_of(request),
                             sale_.node_of(request))] = request;
  }
  await_at_most(0);
  spacing_.reset();
}

std::int64_t Crowd::deadlocks() const {
  return running_.stores().count_at(running_.database(), &Relay::Traffic::deadlocks);
}

void Crowd::await_at_most(std::size_t in_flight) {
  running_.await(std::chrono::minutes(1), [&] {
    const auto ended = std::erase_if(in_flight_, [&](const auto& row) {
      const auto response = running_.take(row.first);
      if (!response) return false;
      auto& sent = sent_.at(row.second);
      sent.end = now();
      take_in(row.second, *response,
              running_.judge(*response, running_.service().request, sent.node));
      if (is_answer(sent.reply.outcome)) deadlocks_at_last_answer_ = deadlocks();
      return true;
    });
    if (!spacing_ && deadlocks() - deadlocks_at_last_answer_ >= most_deadlocks_in_a_row) {
      spacing_.emplace(running_.relay());
      needed_spacing_ = true;
    }
    if (spacing_) spacing_->advance(ended > 0);
    listener_.progress(std::ssize(sent_) - std::ssize(in_flight_), sale_.requests(),
                       say("progress.requests"));
    return in_flight_.size() <= in_flight;
  });
}

void Crowd::take_in(int request, const Response& response, const JudgedReply& reply) {
  auto& sent = sent_.at(request);
  sent.status = response.status;
  sent.reply = reply;
  timeouts_ += response.timed_out ? 1 : 0;
  successes_ += reply.outcome == Outcome::succeeded ? 1 : 0;
  if (is_answer(reply.outcome)) {
    if (successes_ == 0) last_refusal_ = running_.describe(response);
    return;
  }
  ++unanswered_;
  auto trouble = Message::verbatim(response.status == 0 ? running_.describe(response)
                                                        : fmt::format("HTTP {}", response.status));
  if (response.status == 401) trouble = Message("reason.check-login", {{"reply", trouble}});
  ++troubles_[trouble];
  troubled_node_ = sent.node;
}

std::vector<Promise> Crowd::promises() const {
  std::vector<Promise> all;
  all.reserve(sent_.size());
  for (const auto& [request, sent] : sent_)
    all.push_back({running_.name_of_buyer(sale_.user_of(request)), sent.reply});
  return all;
}

bool Crowd::all_have_rows(const std::vector<OrderRow>& rows) const {
  return seckill::all_have_rows(promises(), rows);
}

bool Crowd::has_turned_buyer_away() const {
  std::map<int, bool> is_refused;  // by buyer
  for (const auto& [request, sent] : sent_)
    is_refused.try_emplace(sale_.user_of(request), true).first->second &=
        sent.reply.outcome != Outcome::succeeded && tells_of_stock(sent.reply, sent.status);
  return std::ranges::any_of(is_refused, [](const auto& row) { return row.second; });
}

void Crowd::write(HistoryWriter& history, const std::vector<OrderRow>& rows, Ids& ids,
                  bool sells_out_later) const {
  const auto told = match_with_rows(promises(), rows, ids, sells_out_later);
  auto reply = told.begin();
  for (const auto& [request, sent] : sent_) {
    const Actor actor{Role::request, request, sale_.user_of(request), sent.node};
    const Operation exchange{Store::http,
                             Access::write,
                             Subject::other,
                             sent.status == 0 ? Answer::lost : Answer::done,
                             running_.service().request.method,
                             fmt::format("HTTP {}", sent.status)};
    history.write(actor, {sent.begin, Began{}});
    history.write(actor, {sent.end, exchange});
    history.write(actor, {sent.end, Ended{*reply++}});
  }
}

void Crowd::assess(Gaps& gaps) const {
  using enum Gap::Kind;
  const auto before = gaps.size();
  if (timeouts_ >= most_timeouts && std::ssize(sent_) < sale_.requests())
    gaps.push_back({unanswered, Message("doubt.stopped-answering")});
  if (2 * std::int64_t{unanswered_} > std::ssize(sent_) &&
      successes_ < std::min<std::int64_t>(sale_.stock, sale_.users)) {
    gaps.push_back({unanswered, Message("doubt.unanswered",
                                        {{"count", unanswered_}, {"requests", sent_.size()}})});
  } else if (successes_ == 0 && sale_.stock > 0) {
    gaps.push_back({unanswered, Message("doubt.all-refused")});
    gaps.push_back({remark, Message("note.last-refusal", {{"reply", last_refusal_}})});
  }
  const bool has_failed = gaps.size() > before;
  const auto note = [&](Message text) { gaps.push_back({remark, std::move(text)}); };
  if (ran_out_of_time_)
    note(
        Message("note.crowd-cut-short", {{"count", sent_.size()}, {"requests", sale_.requests()}}));
  if (needed_spacing_) note(Message("note.deadlocks", {{"count", most_deadlocks_in_a_row}}));
  for (const auto& [trouble, count] : troubles_)
    note(Message("note.repeated-trouble", {{"count", count}, {"trouble", trouble}}));
  if (has_failed)
    note(Message("note.last-output",
                 {{"node", troubled_node_}, {"output", running_.last_output_of(troubled_node_)}}));
}

}  // namespace seckill::racing
