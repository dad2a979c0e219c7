#include "lockimpl/host.h"

namespace seckill {

Host::Host(Identity identity, int retries)
    : identity_(std::move(identity)),
      retries_(retries),
      clients_{{{*this, 0}, {*this, 1}, {*this, 2}}} {}

void Host::step(Step step) {
  step_ = step;
  reach(step);
}

Reply Host::Client::call(const Command& command) {
  auto reply = host_.send(master_, command);
  for (int resent = 0; reply.lost() && resent < host_.retries_; ++resent) {
    host_.step(host_.step_);
    reply = host_.send(master_, command);
  }
  return reply;
}

}  // namespace seckill
