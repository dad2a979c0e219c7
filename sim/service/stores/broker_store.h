#pragma once

#include "sim/service/stores/service_store.h"
#include "sim/service/wire/amqp_protocol.h"
#include "store/broker/rabbit_client.h"
#include "store/broker/rabbit_server.h"

namespace seckill::racing {

// A service's RabbitMQ. A restore puts back the messages that wait in its queues, and leaves its
// exchanges, queues and bindings as they are.
class BrokerStore final : public ServiceStore {
 public:
  BrokerStore(const std::string& program, const Workspace& workspace)
      : server_(program, workspace) {}

  Relay::Server server_for(int /*node*/) const override { return server_.port(); }
  std::unique_ptr<Protocol> protocol() override { return amqp_protocol(book_); }
  std::map<std::string, std::string> addresses(int port) const override;
  std::string name() const override { return "broker"; }
  bool takes(const StoreCall& call) const override { return call.store == Store::broker; }

  void describe(Call& call) override;
  void after_run(Call& call) override;
  void save(const std::string& name) override;
  void restore(const std::string& name) override;

  bool has_started() const { return server_.has_started(); }
  // By queue. Only the end of its consumer can take such a message away.
  const std::map<std::string, std::int64_t>& unsettled() const { return book_->unsettled(); }
  // The queues in which messages wait, and whose consumers have all left since the last restore.
  std::vector<std::string> deserted();
  // Since the last save.
  bool has_lost_consumers() { return consumers() < saved_consumers_; }
  // The queues in which a message was still waiting when we restored them.
  const std::set<std::string>& undelivered() const { return undelivered_; }
  // The messages that the next restore finds are our own doing, and do not count as undelivered.
  void excuse_waiting_messages() { are_excused_ = true; }

 private:
  RabbitClient& admin() { return admin_ ? *admin_ : admin_.emplace(server_.port()); }
  std::size_t consumers();

  RabbitServer server_;
  std::optional<RabbitClient> admin_;
  std::shared_ptr<MessageBook> book_ = std::make_shared<MessageBook>();
  std::map<std::string, std::map<std::string, RabbitClient::Messages>> saved_;  // then by queue
  std::set<std::string> undelivered_;
  std::size_t saved_consumers_ = 0;
  bool are_excused_ = false;
  std::string state_;  // that was last saved or restored
};

}  // namespace seckill::racing
