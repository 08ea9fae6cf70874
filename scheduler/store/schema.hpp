#pragma once

#include "scheduler/store/database.hpp"

namespace jobctl::store {

// 0 for a new database.
int64_t stored_format(Database& database);

// Brings a new or older database to the present format. Refuses, untouched, one of a later format.
void migrate(Database& database);

// Shrinks the file by what deleted rows have left empty.
void give_back_free_pages(Database& database);

}  // namespace jobctl::store
