#include "scheduler/metrics/message_reader.hpp"

#include "scheduler/metrics/counters.hpp"
#include "scheduler/metrics/scan.hpp"
#include "scheduler/metrics/text_scanner.hpp"

namespace jobctl::metrics {
namespace {

// Most chatter fails this test, and is spared the scanner.
bool may_matter(std::string_view message) {
  return has_digit(message) || has_any_of(message, ":=({-") ||
         is_one_of(message.substr(message.rfind(' ') + 1), {"nan", "inf"});
}

}  // namespace

void MessageReader::read(std::string_view message, Reading& reading) {
  if (!may_matter(message)) {
    return;
  }
  for (size_t open = message.find('{'); open != nowhere; open = message.find('{')) {
    const auto length = object_.read(message.substr(open));
    if (!length) {
      break;
    }
    scan_text(message.substr(0, open), reading);
    reading.facts.opens_dump = false;
    reading.facts.has_object = true;
    add_members(reading);
    message.remove_prefix(open + *length);
  }
  scan_text(message, reading);
}

void MessageReader::add_members(Reading& reading) const {
  for (const auto& member : object_.members()) {
    if (!member.number) {
      ++reading.facts.text_values;
      continue;
    }
    const std::string_view name = object_.name_of(member);
    const auto count = whole_number(member.number->value);
    const Counter counter = counter_named(name);
    // The Trainer's epoch is a float or a string, and is fractional within an epoch.
    if (counter == Counter::epoch && (member.quoted || !member.number->integer)) {
      reading.facts.from_trainer = true;
      reading.facts.from_loop = true;
    } else if (counter != Counter::none && count) {
      set_counter(counter, {*count}, reading.facts);
      if (counter != Counter::epoch) {
        continue;
      }
    }
    reading.add(name, *member.number);
  }
}

}  // namespace jobctl::metrics
