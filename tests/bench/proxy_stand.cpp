// The service proxy by itself, in front of the Redis on a unix socket, for redis-cli and
// redis-benchmark to drive. Prints its port, then a line for each command on a key under lock:*.
#include "sim/service/proxy.h"
#include "store/error.h"
#include "store/interrupt.h"

namespace {

class Printer final : public seckill::Proxy::Observer {
  bool follows_all() const override { return false; }
  void arrives(const std::shared_ptr<seckill::Passage>& /*passage*/) override {}
  void has_run(const std::shared_ptr<seckill::Passage>& passage) override {
    const auto& probe = passage->probes.front();
    fmt::print("{} {} {}\n", passage->words.front(), probe.ttl_before != seckill::ttl_no_key,
               probe.ttl_after != seckill::ttl_no_key);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  seckill::catch_interrupts();
  Printer printer;
  seckill::Proxy proxy({.socket = argv[1]}, 1, "lock:*", printer);
  fmt::print("{}\n", proxy.port(1));
  for (;; seckill::check_interrupt()) {
    (void)std::fflush(stdout);
    proxy.pump(std::chrono::milliseconds(1));
  }
} catch (const seckill::Interrupted&) {
  return 0;
} catch (...) {
  return 1;
}
