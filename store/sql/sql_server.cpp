#include "store/sql/sql_server.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>

#include "store/base/text.h"
#include "store/base/text_file.h"
#include "store/os/find_program.h"
#include "store/os/interrupt.h"
#include "store/sql/catalogue_reader.h"
#include "store/sql/dump_loader.h"
#include "store/sql/mysql_time_zones.h"
#include "store/sql/mysql_triggers.h"

namespace seckill {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds longest_server_start{120};

// Debian keeps PostgreSQL's programs off PATH, in a folder for each version. The newest comes
// first.
std::vector<fs::path> postgres_folders() {
  std::map<int, fs::path, std::greater<>> by_version;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/usr/lib/postgresql", ignored))
    by_version[to_number<int>(entry.path().filename().string()).value_or(0)] = entry.path() / "bin";
  std::vector<fs::path> folders;
  folders.reserve(by_version.size());
  for (const auto& [version, folder] : by_version) folders.push_back(folder);
  return folders;
}

[[noreturn]] void refuse_missing_server(std::string_view name, std::string_view package) {
  throw EnvironmentError("error.no-database-server", {{"program", name}, {"package", package}});
}

}  // namespace

fs::path find_mysql_server(const std::string& wanted) {
  auto server = find_program(wanted.empty() ? "mariadbd" : wanted, {"/usr/sbin"});
  if (!server && wanted.empty()) server = find_program("mysqld", {"/usr/sbin"});
  if (!server)
    refuse_missing_server(wanted.empty() ? "mariadbd or mysqld" : wanted, "mariadb-server");
  return *server;
}

fs::path find_postgres_server(const std::string& wanted) {
  const auto server = find_program(wanted.empty() ? "postgres" : wanted, postgres_folders());
  if (!server) refuse_missing_server(wanted.empty() ? "postgres" : wanted, "postgresql");
  return *server;
}

SqlServer::SqlServer(SqlDialect dialect, const std::string& program, const Workspace& workspace,
                     std::string database)
    : dialect_(dialect),
      database_(std::move(database)),
      log_(workspace.path() / "database.log"),
      folder_(workspace.path() / "database") {
  fs::create_directory(folder_);
  folder_handle_ = Descriptor(open(folder_.c_str(), O_DIRECTORY | O_CLOEXEC));
  short_folder_ = fmt::format("/proc/self/fd/{}", folder_handle_.get());
  try {
    dialect == SqlDialect::postgres ? start_postgres(program) : start_mysql(program);
  } catch (const SqlError& error) {
    end_gently();
    throw EnvironmentError("error.database-setup", {{"cause", error.what()}});
  } catch (...) {
    end_gently();
    throw;
  }
}

SqlServer::~SqlServer() { end_gently(); }

void SqlServer::end_gently() const {
  // Killed outright, PostgreSQL would leave a segment of shared memory behind.
  if (process_ && dialect_ == SqlDialect::postgres)
    process_->ask_to_end(SIGQUIT, std::chrono::seconds(10));
}

std::string SqlServer::socket() const {
  return short_folder_ + (dialect_ == SqlDialect::postgres ? "/.s.PGSQL.5432" : "/mysql.sock");
}

void SqlServer::start_postgres(const std::string& wanted) {
  const auto server = find_postgres_server(wanted);
  if (geteuid() == 0) {  // It refuses to run as root.
    const auto* account = getpwnam("postgres") ? getpwnam("postgres") : getpwnam("nobody");
    if (!account || chown(folder_.c_str(), account->pw_uid, account->pw_gid) != 0)
      throw EnvironmentError("error.postgres-as-root");
    server_user_ = {account->pw_uid, account->pw_gid};
  }
  const auto data = short_folder_ + "/data";
  run_to_end(program_for({fs::canonical(server).replace_filename("initdb"), "--pgdata", data,
                          "--username", "postgres", "--auth", "trust", "--no-sync", "--encoding",
                          "UTF8", "--locale", "C"}));
  auto start = program_for({server, "-D", data, "-k", short_folder_, "-p", "5432"});
  // Deadlocks are found at once, so that the last request to wait is always the one that is
  // refused.
  for (const char* setting : {"listen_addresses=", "fsync=off", "synchronous_commit=off",
                              "full_page_writes=off", "deadlock_timeout=1ms", "max_connections=600",
                              "shared_buffers=32MB", "dynamic_shared_memory_type=mmap",
                              "autovacuum_naptime=5s", "jit=off", "log_min_messages=fatal"}) {
    start.words.insert(start.words.end(), {"-c", setting});
  }
  start.parting_signal = SIGQUIT;
  process_ = Child::spawn(start);
  admin_ = await_connection("postgres", "template1");
  admin_->query(fmt::format("create role {} login", user));
  admin_->query(fmt::format(R"(drop database if exists "{}")", database_));
  admin_->query(fmt::format(R"(create database "{}" owner {})", database_, user));
  admin_ = await_connection("postgres", database_);
  version_ = "PostgreSQL " +
             std::string(split(admin_->query("show server_version").rows.at(0).at(0), " ").front());
}

void SqlServer::start_mysql(const std::string& wanted) {
  const auto server = find_mysql_server(wanted);
  run_to_end(program_for({server, "--no-defaults", "--version"}));
  const bool is_mariadb = read_text_file(log_).find("MariaDB") != std::string::npos;
  std::vector<std::string> settings{
      "--no-defaults", "--datadir=" + short_folder_ + "/data", "--innodb-flush-log-at-trx-commit=0",
      "--innodb-doublewrite=0", "--innodb-flush-method=nosync",
      // With --loose, a server that lacks an option starts all the same.
      "--loose-innodb-log-file-size=16M", "--loose-innodb-redo-log-capacity=16M",
      "--loose-debug-no-sync"};
  const auto with_settings = [&](const fs::path& first, std::initializer_list<std::string> more) {
    auto program = program_for({first});
    program.words.insert(program.words.end(), settings.begin(), settings.end());
    program.words.insert(program.words.end(), more);
    program.environment = {"TMPDIR=" + short_folder_};
    return program;
  };
  if (geteuid() == 0) settings.emplace_back("--user=root");
  if (is_mariadb) {
    const auto beside = server.parent_path();
    const auto installer =
        find_program("mariadb-install-db", {beside, beside / "../bin", beside / "../scripts"});
    if (!installer) refuse_missing_server("mariadb-install-db", "mariadb-server");
    // Without --force it looks up this machine's name, and gives up if that fails.
    run_to_end(with_settings(*installer, {"--auth-root-authentication-method=normal",
                                          "--skip-test-db", "--skip-name-resolve", "--force"}));
    // Otherwise any user could put a table's files in any folder, with DATA DIRECTORY.
    settings.emplace_back("--skip-symbolic-links");
  } else {
    run_to_end(with_settings(server, {"--initialize-insecure"}));
    settings.insert(settings.end(), {"--mysqlx=off", "--skip-log-bin"});
  }
  mysql_program_ = with_settings(
      server, {"--skip-networking", "--socket=" + socket(), "--pid-file=server.pid",
               "--max-connections=600", "--local-infile=0", "--character-set-server=utf8mb4",
               "--max-allowed-packet=256M",
               // A table that leaves this cache makes the next restore compare every table.
               "--table-open-cache=16000", "--table-open-cache-instances=1",
               // MariaDB 11.6.2 turned this on. It refuses the lost updates that MySQL allows.
               "--loose-innodb-snapshot-isolation=OFF"});
  process_ = Child::spawn(mysql_program_);
  admin_ = await_connection("root", "");
  admin_->query(
      fmt::format("create database `{0}`; use `{0}`; create user {1}@localhost", database_, user));
  limit_user_to_database();
  load_mysql_time_zones(*admin_);
  version_ = fmt::format("{} {}", is_mariadb ? "MariaDB" : "MySQL",
                         split(admin_->query("select version()").rows.at(0).at(0), "-").front());
}

void SqlServer::restart_mysql() {
  process_.reset();
  process_ = Child::spawn(mysql_program_);
  admin_ = await_connection("root", database_);
}

void SqlServer::give_user_every_right() {
  admin_->query(dialect_ == SqlDialect::postgres
                    ? fmt::format("alter role {} superuser", user)
                    : fmt::format("grant all on *.* to {}@localhost", user));
}

void SqlServer::limit_user_to_database() {
  if (dialect_ == SqlDialect::postgres) {
    admin_->query(fmt::format("alter role {} nosuperuser", user));
    return;
  }
  admin_->query(fmt::format("revoke all privileges, grant option from {}@localhost", user));
  // What PostgreSQL calls several schemas is several databases here.
  const auto databases =
      admin_->query("select schema_name from information_schema.schemata where " +
                    is_users_mysql_schema("schema_name"));
  for (const auto& row : databases.rows) {
    // GRANT takes the name as a pattern.
    const auto pattern = replace_all(replace_all(row.at(0), "_", "\\_"), "%", "\\%");
    admin_->query(fmt::format("grant all on {}.* to {}@localhost", mysql_name(pattern), user));
  }
}

Program SqlServer::program_for(std::vector<std::string> words) const {
  return {.words = std::move(words),
          .folder = "/",
          .output = log_,
          .errors = log_,
          .run_as = server_user_,
          .inherited = folder_handle_.get()};
}

void SqlServer::run_to_end(const Program& program) const {
  const auto child = Child::spawn(program);
  try {
    poll_until(longest_server_start, [&] { return child.ending().has_value(); });
  } catch (const Interrupted&) {
    // initdb waits for the server that it is running, which then removes its shared memory.
    if (dialect_ == SqlDialect::postgres) child.ask_to_end(SIGTERM, std::chrono::seconds(10));
    throw;
  }
  if (child.succeeded()) return;
  throw EnvironmentError("error.program-failed",
                         {{"program", program.words.front()},
                          {"ending", child.ending().value_or("no end in time")},
                          {"output", tail_of(log_)}});
}

std::unique_ptr<SqlClient> SqlServer::await_connection(const std::string& as_user,
                                                       const std::string& to_database) {
  std::unique_ptr<SqlClient> client;
  poll_until(longest_server_start, [&] {
    client = dialect_ == SqlDialect::postgres
                 ? connect_to_postgres(short_folder_, as_user, to_database)
                 : connect_to_mysql(socket(), as_user, to_database);
    return client || !process_ || process_->ending();
  });
  if (!client) throw EnvironmentError("error.database-did-not-start", {{"output", tail_of(log_)}});
  return client;
}

void SqlServer::with_every_right(const std::function<void()>& work) {
  give_user_every_right();
  try {
    work();
  } catch (...) {
    limit_user_to_database();
    throw;
  }
  limit_user_to_database();
  try {
    take_over_settings();
    // Later, a transaction that a node leaves open could keep us from doing this.
    if (dialect_ == SqlDialect::mysql) guard_mysql_triggers(*await_connection("root", database_));
  } catch (const SqlError& error) {
    throw EnvironmentError("error.database-setup", {{"cause", error.what()}});
  }
}

// The queries of a service file must find the same tables and times as the service does.
void SqlServer::take_over_settings() {
  if (dialect_ == SqlDialect::mysql) {
    admin_->query(fmt::format("set time_zone = @@global.time_zone; use {}", mysql_name(database_)));
    return;
  }
  const auto settings = await_connection(user, database_)->query(R"(
      select format('set timezone = %L; select set_config(''search_path'', %L, false)',
        current_setting('timezone'), replace(current_setting('search_path'), '$user', user)))");
  admin_->query(settings.rows.at(0).at(0));
}

std::vector<Message> SqlServer::run_file(const std::filesystem::path& file) {
  std::vector<Message> notes;
  // What the file creates must be the service's own, or a routine would lend its callers the rights
  // of root. But some statements, such as CREATE EXTENSION, take a superuser.
  with_every_right([&] {
    // A connection of its own, since a dump changes its session's settings.
    const auto client = await_connection(user, database_);
    DumpLoader loader(*client, {dialect_, version_.starts_with("MariaDB"), database_, user},
                      dumps_database_);
    notes = loader.run(file);
  });
  return notes;
}

}  // namespace seckill
