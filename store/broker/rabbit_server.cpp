#include "store/broker/rabbit_server.h"

#include "store/base/error.h"
#include "store/base/text_file.h"
#include "store/os/find_program.h"
#include "store/os/loopback.h"

namespace seckill {

namespace fs = std::filesystem;

// The program of this name in /usr/sbin would run as Debian's user rabbitmq, with its data.
fs::path find_rabbit_server(const std::string& wanted) {
  const std::string name = wanted.empty() ? "rabbitmq-server" : wanted;
  if (const auto program = find_program(name, {"/usr/lib/rabbitmq/bin"})) return *program;
  throw EnvironmentError("error.no-rabbitmq", {{"program", name}});
}

namespace {

Child start_rabbit(const fs::path& program, const fs::path& folder, int port, ProcessMark mark) {
  fs::create_directory(folder);
  write_text_file(folder / "plugins", "[].\n");
  write_text_file(folder / "rabbitmq.config",
                  fmt::format("[{{rabbit, [{{tcp_listeners, [{{\"127.0.0.1\", {}}}]}}, "
                              "{{num_tcp_acceptors, 1}}, {{disk_free_limit, 1000000}}]}}].\n",
                              port));
  Program server{{program}, folder, folder / "log", folder / "log"};
  const auto file = [&](const char* name) { return (folder / name).string(); };
  // No thread of it may spin, because we ask the kernel whether it rests.
  server.environment = {
      "HOME=" + folder.string(),
      "RABBITMQ_CONF_ENV_FILE=" + file("none.conf"),
      "RABBITMQ_ADVANCED_CONFIG_FILE=" + file("none.config"),
      "RABBITMQ_CONFIG_FILE=" + file("rabbitmq.config"),
      "RABBITMQ_ENABLED_PLUGINS_FILE=" + file("plugins"),
      "RABBITMQ_MNESIA_BASE=" + file("data"),
      "RABBITMQ_LOG_BASE=" + folder.string(),
      "RABBITMQ_LOGS=-",
      "RABBITMQ_NODENAME=seckill@localhost",
      "RABBITMQ_NODE_IP_ADDRESS=127.0.0.1",
      fmt::format("RABBITMQ_NODE_PORT={}", port),
      fmt::format("RABBITMQ_DIST_PORT={}", free_loopback_port()),
      "RABBITMQ_SERVER_ERL_ARGS=+S 1:1 +SDcpu 1:1 +SDio 1 +sbwt none +sbwtdcpu none +sbwtdio none",
      "ERL_AFLAGS=-kernel inet_dist_use_interface {127,0,0,1}",
      "ERL_CRASH_DUMP_SECONDS=0",
      "ERL_EPMD_ADDRESS=127.0.0.1",
      fmt::format("ERL_EPMD_PORT={}", free_loopback_port())};
  server.mark = mark;
  return Child::spawn(server);
}

}  // namespace

RabbitServer::RabbitServer(const std::string& program, const Workspace& workspace)
    : mark_{workspace.run_mark(), part_of_mark},
      folder_(workspace.path() / "broker"),
      process_(start_rabbit(find_rabbit_server(program), folder_, port_, mark_)) {}

RabbitServer::~RabbitServer() {
  process_.kill();
  end_processes_with(mark_);
}

bool RabbitServer::has_started() const {
  if (const auto ending = process_.ending())
    throw EnvironmentError("error.rabbitmq-did-not-start",
                           {{"ending", *ending}, {"output", tail_of(folder_ / "log")}});
  return accepts_connections(port_);
}

}  // namespace seckill
