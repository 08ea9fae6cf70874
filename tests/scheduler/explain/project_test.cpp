#include "scheduler/explain/source_text.hpp"
#include "tests/scheduler/explain/two_runs.hpp"

namespace jobctl::explain {

TEST_CASE("Python's comments and docstrings are not code, but its strings are") {
  const auto code = [](std::string_view text) { return read_source(text, "x.py").code; };
  CHECK(code("'''Fits.\n\nWell.'''\ndef f():\n    \"doc\"\n    g('#1')  # it's one\n") ==
        "def f():\n    g('#1')\n");
  CHECK(code("x = [  # first\n\n    'a',\n    # second\n]\n") == "x = [\n    'a',\n]\n");
  for (const std::string kept :
       {"prompt = \"\"\"\n# Task\n\nAdd.\"\"\"\n", "f(\n    'text'\n)\n", "x = \\\n    'text'\n",
        "x = 'it\\'s # no comment'\n", "#!/usr/bin/python2\nx\n", "x = 'open\ny\n"}) {
    CHECK(code(kept) == kept);
  }
  CHECK(code("x = '\\") == "x = '\\\n");
  CHECK(code("\xEF\xBB\xBF'doc'\r\nx = 1  # one\ry = 2\r\n") == "x = 1\ny = 2\n");
}

TEST_CASE_METHOD(TwoRuns, "a Python file is named by an import or a string") {
  part_at_start();
  b.params["lr"] = "0.2";
  write(a, "plot.py", "x = 1\n");
  write(b, "plot.py", "x = 2\n");
  for (const char* naming : {"from . import (\n  plot,\n)\n", "run(['python', 'plot.py'])\n"}) {
    write_both("model.py", naming);
    CHECK(causes() == Strings{"params", "code"});
  }
  write_both("model.py", "'''See plot.py.'''\nplt.plot(losses)\n");
  CHECK(causes() == Strings{"params"});
}

TEST_CASE_METHOD(TwoRuns, "a file of the same name in another folder did not run") {
  part_at_start();
  b.params["lr"] = "0.2";
  write(b, "old/train.py", "x = 2\n");
  CHECK(causes() == Strings{"params"});
  b.command[1] = a.command[1] = "old/train.py";
  CHECK(causes() == Strings{"params", "code"});
}

TEST_CASE_METHOD(TwoRuns, "the quoted lines are those of code") {
  part_at_start();
  write(b, "model.py", "'''One.\nTwo.'''\ndef fit():\n    return 2  # more\n");
  CHECK(contains(first_is("code"), "model.py differs:\n- return 1\n+ return 2\n"));
}

}  // namespace jobctl::explain
