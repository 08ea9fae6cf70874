#include "scheduler/store/database.hpp"

#include <cmath>

#include <sqlite3.h>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "scheduler/store/damage.hpp"

namespace jobctl::store {
namespace {

Error database_error(sqlite3* connection) {
  const char* const file = sqlite3_db_filename(connection, "main");
  const int code = sqlite3_errcode(connection);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    return note_damage(file ? file : "", sqlite3_errmsg(connection));
  }
  return failure("the database {}: {}", file ? file : "", sqlite3_errmsg(connection));
}

template <bool KeepsText>
void convert_to_number(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  sqlite3_value* const given = arguments[0];
  if (sqlite3_value_type(given) != SQLITE_TEXT) {
    sqlite3_result_value(call, given);
    return;
  }
  const auto number = parse_double(reinterpret_cast<const char*>(sqlite3_value_text(given)));
  if (number && !std::isnan(*number)) {
    sqlite3_result_double(call, *number);
  } else if (KeepsText) {
    sqlite3_result_value(call, given);
  }
}

constexpr const char* lookup_type = "jobctl_lookup";

void look_up(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  try {
    const auto& lookup = *static_cast<Lookup*>(sqlite3_value_pointer(arguments[0], lookup_type));
    const SqlValue value = lookup(sqlite3_value_int64(arguments[1]));
    if (const auto* const number = std::get_if<double>(&value)) {
      sqlite3_result_double(call, *number);
    } else if (const auto* const text = std::get_if<std::string_view>(&value)) {
      sqlite3_result_text64(call, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
    }
  } catch (const std::exception& error) {
    sqlite3_result_error(call, error.what(), -1);
  }
}

}  // namespace

Query::~Query() {
  if (!is_kept_) {
    sqlite3_finalize(statement_);
  } else if (statement_) {
    sqlite3_reset(statement_);
    sqlite3_clear_bindings(statement_);
  }
}

bool Query::next() {
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) {
    throw database_error(sqlite3_db_handle(statement_));
  }
  return result == SQLITE_ROW;
}

bool Query::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

int64_t Query::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

double Query::real(int column) const {
  return sqlite3_column_double(statement_, column);
}

std::string_view Query::view(int column) const {
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

std::optional<int64_t> Query::maybe_integer(int column) const {
  return is_null(column) ? std::nullopt : std::optional(integer(column));
}

std::optional<double> Query::maybe_real(int column) const {
  return is_null(column) ? std::nullopt : std::optional(real(column));
}

std::optional<Timestamp> Query::maybe_time(int column) const {
  return is_null(column) ? std::nullopt : std::optional(Timestamp(Seconds(real(column))));
}

void Query::bind(int index, std::string_view text) {
  // A null pointer would bind NULL and not the empty text.
  sqlite3_bind_text64(statement_, index, text.empty() ? "" : text.data(), text.size(),
                      SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Query::bind(int index, Blob blob) {
  sqlite3_bind_blob64(statement_, index, blob.bytes.data(), blob.bytes.size(), SQLITE_TRANSIENT);
}

void Query::bind(int index, Lookup* lookup) {
  sqlite3_bind_pointer(statement_, index, lookup, lookup_type, nullptr);
}

void Query::bind(int index, double number) {
  sqlite3_bind_double(statement_, index, number);
}

void Query::bind_integer(int index, int64_t number) {
  sqlite3_bind_int64(statement_, index, number);
}

Database::Database(const fs::path& file, Access access) {
  const int mode =
      access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  if (sqlite3_open_v2(file.c_str(), &connection_, mode | SQLITE_OPEN_NOMUTEX, nullptr) !=
      SQLITE_OK) {
    const std::string reason = sqlite3_errmsg(connection_);
    sqlite3_close(connection_);
    throw failure("cannot open the database {}: {}", file.native(), reason);
  }
  sqlite3_busy_timeout(connection_, 5000);
  // A daemon closes its database only if it cannot use it, and must then leave it as it is.
  sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  for (const auto& [name, function] : {std::pair{"as_number", &convert_to_number<false>},
                                       std::pair{"as_number_or_text", &convert_to_number<true>}}) {
    sqlite3_create_function(connection_, name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                            function, nullptr, nullptr);
  }
  sqlite3_create_function(connection_, "look_up", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY, nullptr,
                          &look_up, nullptr, nullptr);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) {
    sqlite3_finalize(statement);
  }
  sqlite3_close(connection_);
}

Query Database::query_once(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    throw database_error(connection_);
  }
  return Query(statement, false);
}

void Database::run_script(const std::string& statements) {
  if (sqlite3_exec(connection_, statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw database_error(connection_);
  }
}

sqlite3_stmt* Database::prepared(const std::string& sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (!statement && sqlite3_prepare_v3(connection_, sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT,
                                       &statement, nullptr) != SQLITE_OK) {
    throw database_error(connection_);
  }
  return statement;
}

Transaction::Transaction(Database& database) : open_(&database) {
  database.run("BEGIN");
}

Transaction::~Transaction() {
  try {
    if (open_) {
      open_->run("ROLLBACK");
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): after an I/O error SQLite has rolled back itself
  }
}

void Transaction::commit() {
  open_->run("COMMIT");
  open_ = nullptr;
}

}  // namespace jobctl::store
