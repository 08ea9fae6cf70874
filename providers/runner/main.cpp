#include <malloc.h>

#include <cstdio>
#include <string_view>

#include "common/base/error.hpp"
#include "common/base/version.hpp"
#include "providers/runner/attempt.hpp"
#include "providers/runner/node.hpp"
#include "providers/runner/setup.hpp"

namespace {

constexpr std::string_view help = R"(Usage: jobctl-runner ATTEMPT_FOLDER
       jobctl-runner --store FOLDER --order KEY [OPTION]...

Runs the job that ATTEMPT_FOLDER/launch.json describes, at most once, and records its log, its
fingerprint and its result in that folder. jobctld starts it; to run a job, use `jobctl submit`.

On another machine, a provider starts it with a store, from which it takes the job and to which it
publishes that record.

      --store FOLDER      The store, or its mount
      --view FOLDER       A second mount of it, for what the first may not show
      --order KEY         The attempt's order in the store
      --data NAME=PATH    Where the machine has data that lies at the provider; repeatable
      --scratch FOLDER    Where to work; default: $TMPDIR, or a local disk
      --rank R            This node's number, from 0; default: by CLUSTER_SPEC or NODE_RANK
      --master HOST:PORT  Where the job's nodes meet, on node 0
      --wait DURATION     How long the store may take to show the order; default: 2m
  -h, --help              Print this help
      --version           Print the version

Exit status: 0 if the result is recorded, whatever it is, or another runner has had the attempt;
1 if it could not be recorded; 2 for bad usage.
)";

void run(const jobctl::Strings& arguments) {
  using namespace jobctl;
  const std::string argument = arguments.size() == 1 ? arguments.front() : "";
  if (argument == "--help" || argument == "-h") {
    fmt::print("{}", help);
  } else if (argument == "--version") {
    fmt::print("jobctl-runner {}\n", version());
  } else if (arguments.size() == 2 && arguments.front() == runner::save_environment_flag) {
    runner::save_environment(arguments.back());
  } else if (arguments.size() > 1 && arguments.front().starts_with('-')) {
    runner::run_node(runner::parse_node_options(arguments));
  } else if (argument.empty() || argument.starts_with('-')) {
    throw bad_input(
        "expected one attempt folder, or --store and --order; see jobctl-runner --help");
  } else {
    const record::AttemptFolder folder(absolute_from("/", fs::absolute(argument)));
    if (!fs::exists(folder.launch())) {
      throw bad_input("{} is not an attempt folder: it has no launch.json", argument);
    }
    runner::run_attempt(folder);
  }
}

}  // namespace

int main(int argc, char** argv) {
  ::mallopt(M_ARENA_MAX, 1);  // a heap for each thread costs a short job more than it saves
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "jobctl-runner: %s\n", error.what());
    const auto* ours = dynamic_cast<const jobctl::Error*>(&error);
    return ours && ours->kind() == jobctl::ErrorKind::bad_input ? 2 : 1;
  }
}
