#include "common/base/json.hpp"
#include "tests/scheduler/metrics/feeding.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::metrics::test {

TEST_CASE("a table reads the same however its cells are parted") {
  const std::string table = GENERATE(
      as<std::string>{}, "step loss acc\n1 0.5 0.25\n2 0.4 0.75\n",
      "step    loss    acc\n----    ----    ---\n   1     0.5   0.25\nsaved\n   2     0.4   0.75\n",
      "| step | loss | acc |\n|---:|:-:|---|\n| 1 | 0.5 | 0.25 |\n| 2 | **0.4** | 0.75 |\n",
      "step | loss | acc\n1 | 0.5 | 0.25\n2 | 0.4 | 0.75\n",
      "┃ step ┃ loss ┃ acc ┃\n┡━━╇━━╇━━┩\n│ 1 │ 0.5 │ 0.25 │\n├──┼──┼──┤\n│ 2 │ 0.4 │ 0.75 │\n",
      "step,loss,acc\r\n1,0.5,0.25\r\n2,0.4,0.75\r\n",
      "loss\tstep\tacc\n0.5\t1\t0.25\n0.4\t2\t0.75",
      "\"step\",\"loss\",\"acc\"\n\"1\",\"0.5\",\"0.25\"\n\n2.0,0.4,0.75\n",
      "step;loss;acc\n1;0,5;0,25\n2;0,4;0,75\n", ",epoch,loss,acc\n0,1,0.5,0.25\n1,2,0.4,0.75\n",
      "   epoch  loss   acc\n0      1   0.5  0.25\n1      2   0.4  0.75\n",
      "when,step,loss,acc\n2018-09-05 10:11:12,1,0.5,0.25\n2018-09-05 10:11:13,2,0.4,0.75\n",
      "master-replica-0\tstep,loss,acc\nmaster-replica-0\t1,0.5,0.25\nmaster-replica-0\t2,0.4,0.75",
      "epoch loss acc [tn fp fn tp]\n1/2 0.5 0.25 [9 1 2 8]\n2/2 0.4 0.75 [9 1 1 9]\n");
  CAPTURE(table);
  CHECK(in_log(table) == "loss@1=0.5; acc@1=0.25; loss@2=0.4; acc@2=0.75");
}

TEST_CASE("the tables of Lightning, the Trainer and fastai") {
  CHECK(in_log("epoch,step,train_loss,val_loss\n0,49,0.5,\n0,99,,0.4\n1,149,-0.25,-0.5\n") ==
        "train_loss@49=0.5; val_loss@99=0.4; train_loss@149=-0.25; val_loss@149=-0.5");
  CHECK(in_log("| Epoch | Training Loss | F1 |\n| 1 | No log | 0.5 |\n| 2 | 0.3 | 0.75 |\n") ==
        "F1@1=0.5; Training Loss@2=0.3; F1@2=0.75");
  CHECK(
      in_log("epoch     train_loss  error_rate  time\n0         0.5         0.25        00:12\n") ==
      "train_loss@0=0.5; error_rate@0=0.25");
}

TEST_CASE("a comma in a cell parts thousands, but for a table with semicolons") {
  CHECK(in_log("step;a;b\n1;1 250,5;1.250,5\n") == "a@1=1250.5; b@1=1250.5");
  CHECK(in_log("step\ta\tb\n1,000\t1,250\t0,125\n") == "a@1000=1250; b@1000=0.125");
}

TEST_CASE("tables of results need no step") {
  CHECK(in_log("loss  accuracy\n0.5  0.9\n") == "loss=0.5; accuracy=0.9");
  CHECK(in_log("split,loss\ntrain,0.5\ntest,0.75\n") == "loss=0.5; test loss=0.75");
  CHECK(in_log("| Metric | Value |\n|:--|--:|\n| own thing | 0.9 |\n") == "own thing=0.9");
}

TEST_CASE("steps of a table rise over its epochs, and a repeated one is kept") {
  CHECK(in_log("epoch,step,loss\n0,1,4\n0,2,3\n1,1,2\n1,1,1\n") ==
        "loss@1=4; loss@2=3; loss@3=2; loss@3=1");
}

TEST_CASE("printed data and sentences are no tables") {
  const std::string text = GENERATE(
      as<std::string>{}, "age,height,score\n31,180,4\n", "   width  score\n0    1.5    2.5\n",
      "this step takes long\nso wait\n1 2 3 4\n", "step loss\n1 2 3\n",
      "     precision    recall  f1-score   support\n\n  0   0.9   0.8   0.85   100\n");
  CAPTURE(text);
  CHECK(in_log(text).empty());
}

TEST_CASE("of the last line, the state keeps a heading and no other sentence") {
  const auto state_after = [](std::string_view text) {
    const auto parser = make_parser(record::StreamFormat::log, {}, nullptr);
    parser->parse(text, false, [](const Point&) {});
    return dump_json(parser->state());
  };
  CHECK_THAT(state_after("step  loss\n"), mentions("step  loss"));
  CHECK_THAT(state_after("the patient is called Miller\n"), !mentions("Miller"));
}

}  // namespace jobctl::metrics::test
