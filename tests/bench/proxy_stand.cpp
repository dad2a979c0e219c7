// The relay by itself, in front of the Redis on a unix socket, for redis-cli and redis-benchmark to
// drive. Prints its port, then a line for each call on a key under lock:*.
#include <poll.h>

#include "sim/service/proxy/relay.h"
#include "store/base/error.h"
#include "store/os/interrupt.h"

namespace {

class Printer final : public seckill::Relay::Observer {
  bool arrives(const std::shared_ptr<seckill::ProxiedCall>& proxied) override {
    return !proxied->call.keys.empty() && proxied->call.keys.front().starts_with("lock:");
  }
  void answered(const std::shared_ptr<seckill::ProxiedCall>& proxied) override {
    const auto& text = proxied->call.text;
    fmt::print("{} {}\n", text.substr(0, text.find_first_of(" ;")), proxied->call.keys.front());
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  seckill::catch_interrupts();
  Printer printer;
  seckill::Relay relay;
  relay.observe(&printer);
  fmt::print("{}\n", relay.listen(1, argv[1], seckill::redis_protocol));
  for (;; seckill::check_interrupt()) {
    (void)std::fflush(stdout);
    pollfd work{relay.descriptor(), POLLIN, 0};
    poll(&work, 1, 1);
    relay.serve();
  }
} catch (const seckill::Interrupted&) {
  return 0;
} catch (...) {
  return 1;
}
