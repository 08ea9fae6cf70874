#pragma once

#include "trainer/cuda/card_backend.hpp"
#include "trainer/training/communicator.hpp"

namespace jobctl::trainer::card {

// The main function of a program that trains in this mode. With the one argument --check-device
// it only tells whether it could: by its exit status, and if not by a line on stderr.
int run_on_card(int argc, char** argv, Mode mode, NetworkBuilder build, Communicator& workers);

}  // namespace jobctl::trainer::card
