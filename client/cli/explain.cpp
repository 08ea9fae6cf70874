#include "client/cli/commands.hpp"
#include "client/cli/daemon_client.hpp"
#include "client/cli/explanation_text.hpp"
#include "client/cli/output.hpp"
#include "client/cli/verify.hpp"

namespace jobctl::cli {
namespace {

int run_explain(const Arguments& arguments) {
  StringMap query = forwarded(arguments, {"--metric"});
  query["a"] = arguments.words.front();
  if (arguments.words.size() > 1) {
    query["b"] = arguments.words.back();
  }
  const bool verifies = wants_verification(arguments);
  DaemonClient client;
  const Json explanation = verifies ? verify(client, arguments) : client.get({"explain"}, query);
  if (arguments.json()) {
    print_json(explanation);
  } else {
    print_explanation(explanation);
    print_verification(explanation, arguments);
  }
  return 0;
}

}  // namespace

Subcommand explain_command() {
  return {
      .name = "explain",
      .synopsis = "RUN [RUN]",
      .summary = "Say why two runs differ, or what is wrong with one",
      .least_words = 1,
      .most_words = 2,
      .options = with_verify_options({{"--metric", "M", "The result in question, or duration"}}),
      .run = run_explain};
}

}  // namespace jobctl::cli
