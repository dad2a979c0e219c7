#include "lockimpl/host.h"

#include <utility>

namespace seckill {

Host::Host(Identity identity, int retries)
    : identity_(std::move(identity)),
      retries_(retries),
      clients_{{{*this, 0}, {*this, 1}, {*this, 2}}} {}

void Host::step(Step step) {
  step_ = step;
  reach(step);
}

bool Host::land_late_calls(Duration lease) {
  const auto calls = std::exchange(late_calls_, {});
  for (const auto& call : calls) {
    if (call.step == Step::release) sleep(lease);
    step(Step::land);
    step_ = call.step;
    call.send();
  }
  return !calls.empty();
}

Reply Host::send_once(int master, const Command& command) {
  auto reply = send(master, command);
  if (reply.type != Reply::Type::delayed) return reply;
  late_calls_.push_back({step_, [this, master, command] { send(master, command); }});
  return {Reply::Type::lost};
}

LedgerAnswer Host::LedgerClient::execute(const LedgerCall& call) {
  const auto answer = host_.send(call);
  if (answer.status != LedgerAnswer::Status::delayed) return answer;
  host_.late_calls_.push_back({host_.step_, [this, call] { host_.send(call); }});
  return {LedgerAnswer::Status::failed};
}

Reply Host::Client::call(const Command& command) {
  auto reply = host_.send_once(master_, command);
  for (int resent = 0; reply.lost() && resent < host_.retries_; ++resent) {
    host_.step(host_.step_);
    reply = host_.send_once(master_, command);
  }
  return reply;
}

}  // namespace seckill
