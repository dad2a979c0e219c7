#pragma once

#include "sim/service/network/guard.h"
#include "sim/service/spec/options.h"
#include "sim/service/stores/broker_store.h"
#include "sim/service/stores/peer_store.h"
#include "sim/service/stores/redis_store.h"
#include "sim/service/stores/sql_store.h"
#include "sim/service/system/roster.h"

namespace seckill::racing {

// The stores that a service file asks for, behind the relay. Each node has a port of its own for
// each, by which we know whose a call is.
class StoreSet {
 public:
  // `http_port_of` says where a node serves HTTP.
  StoreSet(const Service& service, const ServiceOptions& options, const Workspace& workspace,
           const Roster& roster, const std::function<int(int node)>& http_port_of);
  StoreSet(const StoreSet&) = delete;

  Relay& relay() { return relay_; }
  const Relay& relay() const { return relay_; }
  RedisStore& redis() { return *redis_; }
  // Each is null if the file has none.
  SqlStore* database() const { return database_; }
  BrokerStore* broker() const { return broker_; }
  StubStore* stubs() const { return stubs_; }
  const std::vector<std::unique_ptr<ServiceStore>>& all() const { return all_; }
  ServiceStore& of(const StoreCall& call) const;

  std::map<std::string, std::string> addresses_for(int node) const;
  Guard::Stores ports_of(int node) const;

  const Relay::Traffic& traffic(int node, const ServiceStore& store) const {
    return relay_.traffic(ports_.at({node, &store}));
  }
  const Relay::Traffic& redis_traffic(int node) const { return traffic(node, *redis_); }
  // The sum of a count over a node's ports, or over all nodes' ports.
  std::int64_t count_of(int node, std::int64_t Relay::Traffic::* count) const;
  std::int64_t count_at(const ServiceStore* store, std::int64_t Relay::Traffic::* count) const;
  // The keys that consumers have fetched from, each with its command.
  std::map<RedisKey, std::string> redis_queues() const;
  // Whether it is one of BullMQ's or Bull's own, such as bull:orders:events. Their workers wait on
  // a key beside it that ends in :marker or :wait.
  bool is_of_job_queue(const RedisKey& key) const;
  // What a node's clients have asked of our servers in vain.
  std::vector<Message> unmet_wishes_of(int node) const;

 private:
  template <class Kind, class... Arguments>
  Kind* add(std::vector<long> usual_ports, Arguments&&... arguments);

  const Roster& roster_;
  std::vector<std::unique_ptr<ServiceStore>> all_;
  std::map<const ServiceStore*, std::vector<long>> usual_ports_;
  RedisStore* redis_ = nullptr;
  SqlStore* database_ = nullptr;
  BrokerStore* broker_ = nullptr;
  StubStore* stubs_ = nullptr;
  Relay relay_;
  std::map<std::pair<int, const ServiceStore*>, int> ports_;
};

}  // namespace seckill::racing
