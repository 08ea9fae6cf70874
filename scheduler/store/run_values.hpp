#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "scheduler/store/database.hpp"

namespace jobctl::store {

// A param or a metric's last value for every run, which is slow to dig out of 100,000 rows at each
// keystroke. Runs are read in blocks, and a block whose runs have all finished is kept, since their
// params and metrics never change again. For any thread.
class RunValues {
 public:
  enum class Kind {
    param,
    metric,
    param_names,  // as a JSON array
  };

  // From a run's key to its value, for as long as the database stays in its transaction. A text
  // that is a number comes as that number.
  Lookup column(Database& database, Kind kind, const std::string& name = "");

 private:
  struct Block;
  struct Column {
    std::map<int64_t, std::shared_ptr<const Block>> blocks;
    uint64_t last_use = 0;
  };

  std::shared_ptr<Column> kept_column(Kind kind, const std::string& name);
  std::shared_ptr<const Block> block_of(Column& column, int64_t index, Database& database,
                                        Kind kind, const std::string& name);

  std::mutex mutex_;
  std::map<std::pair<Kind, std::string>, std::shared_ptr<Column>> columns_;
  uint64_t uses_ = 0;
};

}  // namespace jobctl::store
