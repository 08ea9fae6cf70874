#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "common/base/files.hpp"
#include "common/base/time.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace jobctl::store {

struct Blob {
  std::string_view bytes;
};

// What answers look_up(?N, KEY) in SQL. It must outlive the query, and keep its texts as long.
using SqlValue = std::variant<std::monostate, double, std::string_view>;
using Lookup = std::function<SqlValue(int64_t key)>;

// A statement in use. Its database has one such object for a text at a time.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement, bool is_kept = true)
      : statement_(statement), is_kept_(is_kept) {}
  Query(Query&& other) noexcept
      : statement_(std::exchange(other.statement_, nullptr)), is_kept_(other.is_kept_) {}
  Query& operator=(Query&&) = delete;
  ~Query();

  // Moves to the next row; false after the last.
  bool next();

  bool is_null(int column) const;
  int64_t integer(int column) const;
  double real(int column) const;
  // Valid until the next row.
  std::string_view view(int column) const;
  std::string text(int column) const { return std::string(view(column)); }
  std::optional<int64_t> maybe_integer(int column) const;
  std::optional<double> maybe_real(int column) const;
  std::optional<Timestamp> maybe_time(int column) const;

  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);
  void bind(int index, Lookup* lookup);
  void bind(int index, double number);
  void bind(int index, Seconds duration) { bind(index, duration.count()); }
  void bind(int index, Timestamp time) { bind(index, time.time_since_epoch()); }
  void bind(int index, std::integral auto number) {
    bind_integer(index, static_cast<int64_t>(number));
  }
  template <typename T>
  void bind(int index, const std::optional<T>& value) {
    if (value) {
      bind(index, *value);
    }
  }

 private:
  void bind_integer(int index, int64_t number);

  sqlite3_stmt* statement_;
  bool is_kept_;
};

// One connection, for one thread at a time. Failures throw. Its SQL also has as_number(TEXT), which
// is null unless the whole text is a number, and as_number_or_text(TEXT).
class Database {
 public:
  enum class Access { read, write };
  Database(const fs::path& file, Access access);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  template <typename... Values>
  Query query(const std::string& sql, const Values&... values) {
    Query bound(prepared(sql));
    [[maybe_unused]] int index = 0;
    (bound.bind(++index, values), ...);
    return bound;
  }

  template <typename... Values>
  void run(const std::string& sql, const Values&... values) {
    query(sql, values...).next();
  }

  // For a text whose shape a user chose, of which there are too many to keep them all prepared.
  Query query_once(const std::string& sql);

  void run_script(const std::string& statements);

 private:
  sqlite3_stmt* prepared(const std::string& sql);

  sqlite3* connection_ = nullptr;
  std::unordered_map<std::string, sqlite3_stmt*> statements_;
};

// Rolls back unless committed. Reads within one all see the same moment.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database* open_;
};

}  // namespace jobctl::store
