// The service proxy by itself, in front of the Redis on a unix socket, for redis-cli and
// redis-benchmark to drive. Prints its port, then a line for each command on a key under lock:*.
#include "sim/service/proxy/proxy.h"
#include "store/base/error.h"
#include "store/os/interrupt.h"

namespace {

class Printer final : public seckill::Proxy::Observer {
  bool follows_all() const override { return false; }
  void arrives(const std::shared_ptr<seckill::ProxiedCommand>& /*proxied*/) override {}
  void has_run(const std::shared_ptr<seckill::ProxiedCommand>& proxied) override {
    const auto& key_change = proxied->key_changes.front();
    fmt::print("{} {} {}\n", proxied->words.front(), key_change.ttl_before != seckill::ttl_no_key,
               key_change.ttl_after != seckill::ttl_no_key);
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
