// Owners for SQLite's handles.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

struct sqlite3;
struct sqlite3_stmt;

namespace seckill {

// One connection, for one thread at a time. Every failure is an EnvironmentError when writing, and
// a UsageError when only reading, since the file is then the user's.
class Database {
 public:
  enum class Access : std::uint8_t { read, write };

  Database(std::filesystem::path path, Access access);
  void execute(const std::string& sql);
  // By the last INSERT, UPDATE or DELETE.
  int rows_changed() const;

  class Statement {
   public:
    Statement(Database& database, const char* sql);

    enum class Step : std::uint8_t { row, done, repeated_key, repeated_index };

    // Starts again with these values for the ?s, and takes the first step.
    Step run(std::initializer_list<std::int64_t> values = {});
    Step next();
    std::int64_t number(int column) const;
    std::string text(int column) const;
    // Ends the read that a row keeps open.
    void finish();
    // The first column of the first row, or 0 if there is no row.
    std::int64_t scalar(std::initializer_list<std::int64_t> values = {});

   private:
    Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
  };

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  Access access_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace seckill
