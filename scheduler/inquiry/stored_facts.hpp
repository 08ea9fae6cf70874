#pragma once

#include "scheduler/explain/run_facts.hpp"
#include "scheduler/store/runs.hpp"

// The facts of a run that the database holds.
namespace jobctl::inquiry {

// All but what the next two add.
explain::RunFacts recorded_facts(store::Database& database, const store::RunRow& row,
                                 const store::RunSpec& spec);

// Their times also tell start-up from training.
void add_curves(store::Database& database, const store::RunRow& row, const Strings& names,
                explain::RunFacts& facts);

// Its repeats, and the probe of its hardware.
void add_related_runs(store::Database& database, const store::RunRow& row,
                      explain::RunFacts& facts);

}  // namespace jobctl::inquiry
