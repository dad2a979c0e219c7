#include "store/session/lock_server.h"

#include "store/session/mysql_locks.h"
#include "store/session/zookeeper_server.h"
#include "store/sql/sql_server.h"

namespace seckill {

std::string missing_for(LockStore store, const LockServerPrograms& programs) {
  try {
    if (store == LockStore::mysql) find_mysql_server(programs.database);
    if (store == LockStore::zookeeper) find_zookeeper(programs.zookeeper_jar);
    return "";
  } catch (const EnvironmentError& missing) {
    return missing.what();
  }
}

std::unique_ptr<LockServer> start_lock_server(LockStore store, const LockServerPrograms& programs,
                                              const Workspace& workspace,
                                              Duration session_timeout) {
  if (store == LockStore::mysql) return start_mysql_locks(programs.database, workspace);
  return start_zookeeper(find_zookeeper(programs.zookeeper_jar), workspace, session_timeout);
}

}  // namespace seckill
