#include "client/cli/explanation_text.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "client/cli/output.hpp"
#include "client/cli/values.hpp"

namespace jobctl::cli {
namespace {

constexpr size_t paragraph_width = 100;

// `lead` starts the first line, and the others are indented as far.
void print_paragraph(std::string_view lead, std::string_view text, Colour colour = Colour::none) {
  std::string margin(lead);
  const auto print_line = [&](const std::string& line) {
    print(std::exchange(margin, std::string(lead.size(), ' ')) + paint(line, colour) + "\n");
  };
  for (const std::string_view given : split(text, '\n')) {
    const std::string safe = printable(given);
    std::string line;
    for (const std::string_view word : split_words(safe)) {
      if (!line.empty() && lead.size() + line.size() + word.size() >= paragraph_width) {
        print_line(std::exchange(line, ""));
      }
      line.append(line.empty() ? "" : " ").append(word);
    }
    if (!line.empty()) {
      print_line(line);
    }
  }
}

void print_finding(size_t number, const Json& finding) {
  const std::string confidence = exact_text(finding.at("confidence"));
  const std::string affects = exact_text(finding.at("affects"));
  const Colour colour = confidence == "confirmed" ? Colour::green : Colour::yellow;
  print(fmt::format("\n{}. {}  {}, affects {}\n", number,
                    paint(exact_text(finding.at("cause")), Colour::bold),
                    paint(confidence, confidence == "possible" ? Colour::dim : colour),
                    affects == "both" ? "results and speed" : affects));
  const std::string summary = exact_text(finding.at("summary"));
  print_paragraph("   ", summary);
  for (const Json& evidence : finding.at("evidence")) {
    if (const std::string text = exact_text(evidence); !contains(summary, text)) {
      print_paragraph("   * ", text, Colour::dim);
    }
  }
  print_paragraph("   What to do: ", exact_text(finding.at("advice")));
}

void print_times(const Json& speed) {
  if (member(speed, "differs") != true) {
    return;
  }
  print("\n");
  Table table({"TIME", "QUEUE", "START-UP", "TRAINING"});
  for (const char* side : {"a", "b"}) {
    const Json& phases = speed.at(side);
    table.add({to_upper(side), duration_text(phases.at("queue")),
               duration_text(phases.at("startup")), duration_text(phases.at("training"))});
  }
  table.print();
  for (const Json& note : speed.at("notes")) {
    print_paragraph("", exact_text(note));
  }
}

void print_unknowns(const Json& explanation) {
  if (!explanation.at("unknown").empty()) {
    print("\nNot known, so not ruled out:\n");
  }
  const Json& unknowns = explanation.at("unknown");
  Strings whats;  // those in a row that are collected alike share a line
  for (size_t i = 0; i < unknowns.size(); ++i) {
    const Json& unknown = unknowns[i];
    const Json& runs = unknown.at("runs");
    whats.push_back(exact_text(unknown.at("what")));
    if (i + 1 < unknowns.size() && unknowns[i + 1].at("runs") == runs &&
        unknowns[i + 1].at("how") == unknown.at("how")) {
      continue;
    }
    std::string whose;
    if (!explanation.at("b").is_null() && runs.size() == 1) {
      whose = runs.front() == explanation.at("a") ? " of A" : " of B";
    }
    print_paragraph("   * ", fmt::format("{}{}: {}", join(std::exchange(whats, {}), ", "), whose,
                                         exact_text(unknown.at("how"))));
  }
}

}  // namespace

void print_explanation(const Json& explanation) {
  if (!explanation.at("b").is_null()) {
    print(fmt::format("A is {} and B is {}.\n", exact_text(explanation.at("a")),
                      exact_text(explanation.at("b"))));
  }
  print_paragraph("", exact_text(explanation.at("verdict")));
  print_times(explanation.at("speed"));
  size_t number = 0;
  for (const Json& finding : explanation.at("findings")) {
    print_finding(++number, finding);
  }
  print_unknowns(explanation);
}

}  // namespace jobctl::cli
