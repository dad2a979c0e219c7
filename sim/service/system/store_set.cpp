#include "sim/service/system/store_set.h"

namespace seckill::racing {
namespace {

constexpr long redis_port = 6379, postgres_port = 5432, mysql_port = 3306, amqp_port = 5672;

std::vector<long> with_port(std::vector<long> ports, long usual) {
  ports.push_back(usual);
  return ports;
}

}  // namespace

template <class Kind, class... Arguments>
Kind* StoreSet::add(std::vector<long> usual_ports, Arguments&&... arguments) {
  auto owned = std::make_unique<Kind>(std::forward<Arguments>(arguments)...);
  auto* store = owned.get();
  all_.push_back(std::move(owned));
  usual_ports_[store] = std::move(usual_ports);
  for (int node = 0; node <= roster_.size(); ++node)
    ports_[{node, store}] = relay_.listen(
        node, [store, node] { return store->server_for(node); },
        [store] { return store->protocol(); });
  return store;
}

StoreSet::StoreSet(const Service& service, const ServiceOptions& options,
                   const Workspace& workspace, const Roster& roster,
                   const std::function<int(int node)>& http_port_of)
    : roster_(roster) {
  const auto& network = service.network;
  // It comes first, so that it starts beside the others.
  if (service.has_broker)
    broker_ = add<BrokerStore>(with_port(network.broker_ports, amqp_port), options.broker_server,
                               workspace);
  redis_ =
      add<RedisStore>(with_port(network.redis_ports, redis_port), options.redis_server, workspace);
  if (const auto& spec = service.database) {
    const auto usual = spec->dialect == SqlDialect::postgres ? postgres_port : mysql_port;
    database_ = add<SqlStore>(with_port(network.database_ports, usual), spec->dialect,
                              options.db_server, workspace, spec->name);
  }
  if (service.has_stubs) stubs_ = add<StubStore>({}, service.stubs);
  for (const auto& process : service.processes) {
    if (!process.serves_http) continue;
    // Two nodes call two copies, as they would behind a load balancer.
    const auto callee_of = [&roster, &process, http_port_of](int caller) {
      const int callee = roster.find(process.name, roster.copy_of(caller));
      return PeerStore::Callee{callee, http_port_of(callee)};
    };
    add<PeerStore>(process.port ? std::vector<long>{*process.port} : std::vector<long>{},
                   process.name, callee_of);
  }
}

ServiceStore& StoreSet::of(const StoreCall& call) const {
  return **std::ranges::find_if(all_, [&](const auto& store) { return store->takes(call); });
}

std::map<std::string, std::string> StoreSet::addresses_for(int node) const {
  std::map<std::string, std::string> values;
  for (const auto& store : all_) values.merge(store->addresses(ports_.at({node, store.get()})));
  return values;
}

Guard::Stores StoreSet::ports_of(int node) const {
  Guard::Stores ports;
  for (const auto& [store, usual_ports] : usual_ports_) {
    const int ours = ports_.at({node, store});
    ports.ours.insert(ours);
    for (const auto usual : usual_ports) {
      if (usual != roster_.program_of(node).port) ports.redirected[static_cast<int>(usual)] = ours;
    }
  }
  return ports;
}

std::int64_t StoreSet::count_of(int node, std::int64_t Relay::Traffic::* count) const {
  std::int64_t sum = 0;
  for (const auto& store : all_) sum += traffic(node, *store).*count;
  return sum;
}

std::int64_t StoreSet::count_at(const ServiceStore* store,
                                std::int64_t Relay::Traffic::* count) const {
  std::int64_t sum = 0;
  for (int node = 1; store && node <= roster_.size(); ++node) sum += traffic(node, *store).*count;
  return sum;
}

std::map<RedisKey, std::string> StoreSet::redis_queues() const {
  std::map<RedisKey, std::string> queues;
  for (int node = 1; node <= roster_.size(); ++node)
    queues.insert(redis_traffic(node).queues.begin(), redis_traffic(node).queues.end());
  return queues;
}

bool StoreSet::is_of_job_queue(const RedisKey& key) const {
  return std::ranges::any_of(redis_queues(), [&](const auto& row) {
    const auto& [database, queue] = row.first;
    const auto start = queue.substr(0, queue.rfind(':') + 1);
    return database == key.first && std::ranges::count(start, ':') >= 2 &&
           (queue.ends_with(":marker") || queue.ends_with(":wait")) &&
           key.second.starts_with(start);
  });
}

std::vector<Message> StoreSet::unmet_wishes_of(int node) const {
  std::vector<Message> wishes;
  for (const auto& store : all_) {
    const auto& its = traffic(node, *store);
    if (its.wanted_tls) wishes.push_back(Message("reason.wants-tls", {{"store", store->name()}}));
    if (its.unsupported.empty()) continue;
    wishes.push_back(store.get() == redis_
                         ? Message("reason.wants-redis-mode", {{"mode", its.unsupported}})
                         : Message("reason.wants-protocol",
                                   {{"protocol", its.unsupported}, {"store", store->name()}}));
  }
  return wishes;
}

}  // namespace seckill::racing
