#pragma once

#include "sim/service/http.h"
#include "sim/service/lock_watch.h"
#include "sim/service/running_service.h"

namespace seckill {

// Sends the sale's requests to the service, and records what each was told.
class Buyers {
 public:
  using Progress = std::function<void(int finished, int requests)>;
  Buyers(const Service& service, const Sale& sale, RunningService& running, LockWatch& watch,
         RedactedHistory& history, const TokenRedactor& redact, Ids& ids, const Progress& progress);

  // Sends a request whose commands can be followed, and held.
  TrackedRequest& send_alone(int request, TrackedRequest::Stop stop);
  // Sends all that have not been sent: each buyer's at once, and a few buyers at a time.
  void send_crowd();
  // As RunningService::await, and also takes in the replies.
  bool await(Duration limit, const std::function<bool()>& holds);
  void await_replies();
  // Waits for every reply, and for the unlocks that trail them.
  void await_quiet();
  // After that: writes how the scene's requests and holders ended.
  void end_scene();

  const std::set<std::int64_t>& promised() const { return promised_; }
  // Why these replies cannot support a pass, with the details for the reader.
  void assess(std::vector<std::string>& doubts, std::vector<std::string>& notes) const;

 private:
  Actor actor_of(int request) const {
    return {Role::request, request, sale_.user_of(request), sale_.node_of(request)};
  }
  void send(int request);
  void take_in(const Response& response);

  const Service& service_;
  const Sale& sale_;
  RunningService& running_;
  LockWatch& watch_;
  RedactedHistory& history_;
  const TokenRedactor& redact_;
  Ids& ids_;
  const Progress& progress_;
  HttpClient http_;

  std::set<int> sent_alone_;
  std::map<int, Duration> begun_;                      // of those in flight
  std::map<int, std::map<Duration, Duration>> spans_;  // by node: each request's begin and end
  std::set<std::int64_t> promised_;
  int finished_ = 0, unanswered_ = 0, timeouts_ = 0;
  std::map<std::string, int> troubles_;
  int troubled_node_ = 1;
  std::string last_refusal_;
};

}  // namespace seckill
