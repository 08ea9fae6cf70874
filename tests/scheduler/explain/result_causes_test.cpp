#include "tests/scheduler/explain/two_runs.hpp"

namespace jobctl::explain {

TEST_CASE_METHOD(TwoRuns, "code: an edit in a file that ran") {
  part_at_start();
  SECTION("is quoted") {
    write(b, "model.py", "def fit():\n    return 2\n");
    CHECK(contains(first_is("code"), "- return 1\n+ return 2"));
  }
  SECTION("but not a comment or a README") {
    write(b, "model.py", "# faster\ndef fit():\n\n    return 1  # one\n");
    write(b, "README.md", "train");
    CHECK(causes() == Strings{"noise"});
  }
  SECTION("nor a script that nothing names, beside a real cause") {
    write(b, "plot.py", "print(1)\n");
    b.params["lr"] = "0.2";
    CHECK(causes() == Strings{"params"});
  }
  SECTION("indentation is code") {
    write(a, "model.py", "if x:\n    y()\n    z()\n");
    write(b, "model.py", "if x:\n    y()\nz()\n");
    first_is("code");
  }
  SECTION("in place, after the submit") {
    b.edited_after_submit = {"model.py"};
    CHECK(contains(first_is("code"), "edited between its submit and its end"));
  }
  SECTION("a secret in the line stays hidden") {
    write(b, "model.py", "api_key = 'abcdef123456'\n");
    CHECK_FALSE(contains(first_is("code"), "abcdef123456"));
  }
}

TEST_CASE_METHOD(TwoRuns, "params") {
  part_at_start();
  SECTION("the one that matters comes before labels") {
    b.params = {{"lr", "0.2"}, {"comment", "again"}, {"run-name", "x"}};
    CHECK(contains(first_is("params"), "params: lr is 0.1 in A and 0.2 in B."));
  }
  SECTION("a name that picks a model is no label") {
    for (const char* name : {"model_name", "dataset-id", "log_std", "group_size"}) {
      b.params = {{"lr", "0.1"}, {name, "2"}, {"log_every_n_steps", "5"}, {"wandb_mode", "off"}};
      b.command.emplace_back(name);
      CHECK(contains(first_is("params"), fmt::format("params: {} is absent", name)));
    }
  }
  SECTION("a wrapper that binds the job to cores is none") {
    b.command.insert(b.command.begin(), {"taskset", "-c", "0,1"});
    CHECK(causes() == Strings{"noise"});
  }
  SECTION("-c after a script is its own option") {
    a.command.insert(a.command.end(), {"-c", "small"});
    b.command.insert(b.command.end(), {"-c", "large"});
    CHECK(causes() == Strings{"params"});
  }
  SECTION("another spelling is the same number") {
    b.params["lr"] = "1e-1";
    CHECK(causes() == Strings{"noise"});
  }
  SECTION("a positional argument") {
    a.command.emplace_back("small");
    b.command.emplace_back("large");
    CHECK(contains(first_is("params"), "`small` in A where B has `large`"));
  }
}

TEST_CASE_METHOD(TwoRuns, "seed") {
  part_at_start();
  SECTION("of the run") {
    b.seed = 1;
    first_is("seed");
  }
  SECTION("on one side, also of a job that is not Python") {
    b.seed.reset();
    b.fingerprint.erase("frameworks");
    CHECK(contains(first_is("seed"), "0 in A and none in B"));
  }
  SECTION("of the framework, beyond a double's digits") {
    a.fingerprint["frameworks"]["torch"]["seed"] = "9007199254740993";
    b.fingerprint["frameworks"]["torch"]["seed"] = "9007199254740992";
    first_is("seed");
  }
}

TEST_CASE_METHOD(TwoRuns, "data") {
  part_at_start();
  SECTION("declared, with the file that differs") {
    a.fingerprint["data"]["train"]["file_hashes"] = {{"x.npy", "1"}, {"labels.csv", "2"}};
    b.fingerprint["data"]["train"]["file_hashes"] = {{"x.npy", "1"}, {"labels.csv", "3"}};
    b.fingerprint["data"]["train"]["hash"] = "e";
    CHECK(contains(first_is("data"), "other content: labels.csv\n"));
  }
  SECTION("a table in the project is data, not code") {
    write_both("model.py", "open('labels.csv')\n");
    write(a, "labels.csv", "1\n0\n");
    write(b, "labels.csv", "1\n1\n");
    CHECK(causes() == Strings{"data"});
  }
  SECTION("undeclared") {
    a.fingerprint["undeclared_data"]["/srv/x.csv"] = {{"bytes", 5}, {"hash", "1"}};
    b.fingerprint["undeclared_data"]["/srv/x.csv"] = {{"bytes", 5}, {"hash", "2"}};
    first_is("data");
  }
  SECTION("by the logs' counts") {
    set_log(a, {"  Num examples = 12,000\n"});
    set_log(b, {"  Num examples = 12,500\n"});
    CHECK(contains(first_is("data"), "12000 training examples in A and 12500 in B"));
  }
  SECTION("a copy of large data has other times, which proves nothing") {
    a.fingerprint["data"]["train"]["method"] = "manifest";
    b.fingerprint["data"]["train"].update({{"method", "manifest"}, {"hash", "e"}});
    first_is("data", Confidence::possible);
  }
  SECTION("it ran out") {
    set_log(b, {"WARNING: Your input ran out of data; interrupting training.\n"});
    first_is("data");
  }
}

TEST_CASE_METHOD(TwoRuns, "data-order") {
  part_at_start();
  b.fingerprint["data"]["train"]["order_hash"] = "p";
  write_both("model.py", "files = os.listdir(folder)\n");
  CHECK(contains(first_is("data-order"), "sorts nothing"));
  write_both("model.py", "x = load('x.npy')\n");
  first_is("data-order", Confidence::possible);
}

TEST_CASE_METHOD(TwoRuns, "packages") {
  part_at_start();
  b.fingerprint["packages"]["pandas"] = "3.0.0";
  SECTION("one that was not imported is no cause") {
    CHECK(causes() == Strings{"noise"});
  }
  SECTION("the imported one comes first among 150") {
    for (int i = 0; i < 150; ++i) {
      b.fingerprint["packages"][fmt::format("extra-{}", i)] = "1.0";
    }
    b.fingerprint["packages"]["numpy"] = "2.1.0";
    CHECK(contains(first_is("packages"),
                   "packages: numpy is 1.26.4 in A and 2.1.0 in B, and the job used it."));
  }
  SECTION("a message in one log") {
    set_log(b, {"InconsistentVersionWarning: Trying to unpickle estimator SVC\n"});
    first_is("packages");
  }
}

TEST_CASE_METHOD(TwoRuns, "native-libs") {
  part_by_rounding();
  SECTION("another cuDNN under equal packages") {
    a.fingerprint["libraries"]["libcudnn"] = {{"version", "9.14.0"},
                                              {"package", "libcudnn9 9.14.0"}};
    b.fingerprint["libraries"]["libcudnn"] = {{"version", "9.19.0"},
                                              {"package", "nvidia-cudnn-cu12 9.19.0"}};
    CHECK(contains(first_is("native-libs"), "9.19.0"));
  }
  SECTION("nor is a copy of one release in another folder, unless its version tells nothing") {
    a.fingerprint["libraries"]["libblas"] = {{"version", "3.11.0"}, {"path", "/one/libblas.so"}};
    b.fingerprint["libraries"]["libblas"] = {{"version", "3.11.0"}, {"path", "/two/libblas.so"}};
    CHECK(causes() == Strings{"noise"});
    a.fingerprint["libraries"]["libblas"]["version"] = "3";
    b.fingerprint["libraries"]["libblas"]["version"] = "3";
    first_is("native-libs");
  }
  SECTION("one that does no arithmetic is no cause") {
    a.fingerprint["libraries"]["libssl"] = {{"version", "3.0"}, {"package", "libssl3 3.0"}};
    b.fingerprint["libraries"]["libssl"] = {{"version", "3.5"}, {"package", "libssl3 3.5"}};
    CHECK(causes() == Strings{"noise"});
  }
}

TEST_CASE_METHOD(TwoRuns, "env-var") {
  part_at_start();
  SECTION("that the code reads") {
    write_both("model.py", "os.environ['AUGMENT']\n");
    b.declared_env = {{"AUGMENT", "1"}, {"ABOUT", "x"}};
    CHECK(contains(first_is("env-var"), "variables: AUGMENT is absent in A and 1 in B"));
  }
  SECTION("that steers Python") {
    b.fingerprint["env"]["PYTHONHASHSEED"] = "3";
    first_is("env-var");
  }
  SECTION("those of libraries that did not run are no cause") {
    b.fingerprint["env"] = {{"TF_ENABLE_ONEDNN_OPTS", "0"},
                            {"CUBLAS_WORKSPACE_CONFIG", ":16:8"},
                            {"NCCL_DEBUG", "INFO"}};
    CHECK(causes() == Strings{"noise"});
  }
}

TEST_CASE_METHOD(TwoRuns, "threads") {
  b.fingerprint["env"]["OMP_NUM_THREADS"] = "1";
  SECTION("where the curves part by rounding, even beside other code") {
    part_by_rounding();
    write(b, "model.py", "def fit():\n    return 2\n");
    CHECK(contains(first_is("threads"), "8 in A (usable cores) and 1 in B (OMP_NUM_THREADS)"));
  }
  SECTION("also where the first point comes late, when training has amplified the rounding") {
    set_curve(a, "loss", {{500, 0.71}, {1000, 0.52}});
    set_curve(b, "loss", {{500, 0.72}, {1000, 0.51}});
    first_is("threads");
  }
  SECTION("torchrun is named") {
    part_by_rounding();
    set_log(b, {"Setting OMP_NUM_THREADS environment variable for each process to be 1\n"});
    CHECK(contains(first_is("threads"), "torchrun set OMP_NUM_THREADS=1 in B"));
  }
  SECTION("not where they part at once") {
    part_at_start();
    write(b, "model.py", "def fit():\n    return 2\n");
    CHECK(causes() == Strings{"code"});
  }
  SECTION("for speed") {
    slow_down(4);
    first_is("threads");
    CHECK(explained().findings.front().affects == Affects::speed);
  }
}

TEST_CASE_METHOD(TwoRuns, "cpu-isa") {
  part_by_rounding();
  SECTION("by the flags") {
    b.fingerprint["cpu"]["flags"].push_back("avx512f");
    first_is("cpu-isa");
  }
  SECTION("by the logs") {
    set_log(a, {"this TensorFlow binary was not compiled to use: AVX2 FMA\n"});
    set_log(b, {"this TensorFlow binary was not compiled to use: AVX2 AVX512F FMA\n"});
    first_is("cpu-isa");
  }
  SECTION("a oneDNN notice, another host and other flags are ordinary") {
    set_log(
        b, {"oneDNN custom operations are on. You may see slightly different numerical results\n"});
    b.fingerprint["os"]["hostname"] = "two";
    b.fingerprint["cpu"]["flags"].push_back("md_clear");
    CHECK(causes() == Strings{"noise"});
  }
}

TEST_CASE_METHOD(TwoRuns, "precision") {
  set_loss(b, 1.001);
  SECTION("TF32 set on one side") {
    for (RunFacts* run : {&a, &b}) {
      give_card(*run, "NVIDIA A100-SXM4-40GB");
      run->fingerprint["frameworks"]["torch"]["matmul_tf32"] = run == &b;
    }
    CHECK(contains(first_is("precision"), "torch.matmul_tf32 is false in A and true in B"));
  }
  SECTION("TF32 that only one card has") {
    give_card(a, "Tesla V100-SXM2-16GB");
    give_card(b, "NVIDIA A100-SXM4-40GB");
    a.fingerprint["frameworks"] = b.fingerprint["frameworks"] = {{"torch", {{"cudnn_tf32", true}}}};
    first_is("precision");
  }
  SECTION("TF32 by Lightning's hint that it is off") {
    give_card(a, "NVIDIA A100-SXM4-40GB");
    give_card(b, "NVIDIA A100-SXM4-40GB");
    set_log(a, {"GPU available: True\nyou should set `torch.set_float32_matmul_precision(`\n"});
    set_log(b, {"GPU available: True\n"});
    CHECK(contains(first_is("precision"), "only A has Lightning's hint"));
  }
  SECTION("a param that sets it") {
    b.params["dtype"] = "float16";
    CHECK(causes() == Strings{"precision"});
  }
  SECTION("an overflow matters only if the loss is lost") {
    set_log(b,
            {"Gradient overflow.  Skipping step, loss scaler 0 reducing loss scale to 32768.0\n"});
    CHECK(causes() == Strings{"noise"});
    set_loss(b, NAN, 7);
    CHECK(contains(first_is("precision"), "not finite from step 7"));
  }
  SECTION("fp16 without tensor cores") {
    give_card(a, "Tesla K80");
    a.params["fp16"] = "true";
    CHECK(causes_in(explain_run(a)) == Strings{"precision"});
  }
}

TEST_CASE_METHOD(TwoRuns, "global-batch and loss-scale") {
  a.params["batch-size"] = b.params["batch-size"] = "64";
  b.fingerprint["workers"]["count"] = 4;
  SECTION("four workers with the same batch each") {
    part_at_start();
    CHECK(contains(first_is("global-batch"),
                   "B's global batch is 4x as large as A's, at the same learning rate"));
    CHECK(causes() == Strings{"global-batch"});
  }
  SECTION("and four times the loss") {
    set_loss(b, 3.9);
    CHECK(causes() == Strings{"global-batch", "loss-scale"});
  }
  SECTION("not if the framework's batch is global already") {
    part_at_start();
    set_log(a, {"Total train batch size (w. parallel, distributed & accumulation) = 64\n"});
    b.log = a.log;
    first_is("global-batch", Confidence::possible);
  }
  SECTION("a smaller share under batch norm") {
    part_at_start();
    b.params["batch-size"] = "16";
    write_both("model.py", "nn.BatchNorm2d(8)\n");
    CHECK(contains(first_is("global-batch"), "batch norm sees only that share"));
  }
  SECTION("the workers as Lightning counts them") {
    part_at_start();
    b.fingerprint.erase("workers");
    set_log(b, {"Initializing distributed: GLOBAL_RANK: 0, MEMBER: 1/8\n"});
    CHECK(contains(first_is("global-batch"), "8x as large"));
  }
  SECTION("not in a job that only evaluates") {
    a.params.erase("lr");
    b.params.erase("lr");
    set_curve(a, "loss", {{0, 0.5}});
    set_curve(b, "loss", {{0, 0.6}});
    set_log(a, {"[40 10 10 40]\n"});
    set_log(b, {"[40 10 10 36]\n"});
    CHECK(causes() == Strings{"eval-set"});
  }
  SECTION("a data loader's workers are not these") {
    part_at_start();
    b.fingerprint.erase("workers");
    b.params["workers"] = "4";
    b.fingerprint["frameworks"]["torch"] = Json::object();
    CHECK(std::ranges::count(causes(), "global-batch") == 0);
  }
}

TEST_CASE_METHOD(TwoRuns, "step-stride") {
  set_loss(a, 1, 0, 100);
  set_loss(b, 1.1, 1, 200);
  SECTION("with two rate lines for each loss line") {
    a.point_counts["global_step/sec"] = 19;
    b.point_counts["global_step/sec"] = 38;
    CHECK(contains(first_is("step-stride"), "2 rate lines for each loss line"));
  }
  SECTION("with the same losses under other numbers, before the package that did it") {
    set_loss(b, 1, 0, 200);
    b.fingerprint["packages"]["numpy"] = "2.1.0";
    CHECK(causes() == Strings{"step-stride", "packages"});
  }
  SECTION("not if the losses agree step by step") {
    set_curve(a, "loss", {{0, 9}, {1, 8}, {2, 7}, {3, 6}, {4, 5}, {5, 4}});
    set_curve(b, "loss", {{0, 9}, {2, 7}, {4, 5}});
    CHECK(std::ranges::count(causes(), "step-stride") == 0);
    CHECK(contains(explained().verdict, "equal at every step that both report"));
  }
  SECTION("not if a param sets the interval") {
    a.params["log-every"] = "100";
    b.params["log-every"] = "200";
    CHECK(std::ranges::count(causes(), "step-stride") == 0);
  }
}

TEST_CASE_METHOD(TwoRuns, "eval-set") {
  set_log(a, {"input shape [32, 3, 28, 28]\nconfusion [480  20  30 470]\n"});
  SECTION("the same total, other positives") {
    set_log(b, {"confusion [[492  20]\n [ 30 458]]\nshape: [1, 3, 28, 28]\n"});
    CHECK(contains(first_is("eval-set"), "both on 1000, but A's had 500 positives and B's 488"));
  }
  SECTION("a dropped batch") {
    b.params["batch_size"] = a.params["batch_size"] = "64";
    set_log(b, {"[460., 20., 30., 450.]\n"});
    CHECK(contains(first_is("eval-set"), "last batch was dropped"));
  }
  SECTION("other mistakes on the same examples are not it") {
    part_at_start();
    set_log(b, {"confusion [470  30  10 490]\n"});
    CHECK(causes() == Strings{"noise"});
  }
  SECTION("a count as a metric") {
    a.log = b.log;
    a.last_values["eval_count"] = 10000;
    b.last_values["eval_count"] = 10240;
    first_is("eval-set");
  }
  SECTION("a sampler's notice") {
    set_log(a, {"DistributedSampler replicates some samples to make sure all devices have same "
                "batch size\n"});
    CHECK(causes_in(explain_run(a)) == Strings{"eval-set"});
  }
}

TEST_CASE_METHOD(TwoRuns, "noise") {
  const double last = a.last_values.at("loss");
  SECTION("is all there is to say of equal results, whatever else differs") {
    b.params["lr"] = "0.2";
    b.fingerprint["packages"]["numpy"] = "2.0.0";
    CHECK(causes() == Strings{"noise"});
    CHECK_FALSE(explained().first_divergence);
  }
  SECTION("is all there is to say of identical runs without a seed") {
    a.seed = b.seed = std::nullopt;
    part_at_start();
    CHECK(causes() == Strings{"noise"});
  }
  SECTION("comes before other differences if the framework was never seeded") {
    a.seed = b.seed = std::nullopt;
    a.fingerprint["frameworks"] = b.fingerprint["frameworks"] = {{"torch", {{"seeded", false}}}};
    b.fingerprint["packages"]["numpy"] = "2.0.0";
    part_at_start();
    CHECK(contains(first_is("noise", Confidence::possible), "Neither run set a seed"));
    CHECK(explained().findings.at(1).confidence == Confidence::possible);
    set_loss(b, 2);
    first_is("packages");
  }
  SECTION("is not claimed where repeats agree exactly") {
    a.repeats = {{"c", 0, a.last_values}};
    part_at_start();
    CHECK(causes().empty());
    CHECK(contains(explained().verdict, "Nothing that was recorded accounts for that."));
  }
  SECTION("cards part by rounding by themselves, so a sole difference stays possible") {
    give_card(a, "Tesla T4");
    give_card(b, "Tesla T4");
    b.fingerprint["python"]["version"] = "3.12.0";
    part_by_rounding();
    first_is("packages", Confidence::possible);
  }
  SECTION("if other seeds are as far apart") {
    b.seed = 1;
    a.repeats = {{"bbbb", 1}, {"c", 2, {{"loss", last * 1.04}}}, {"d", 3, {{"loss", last * 0.95}}}};
    part_at_start();
    CHECK(causes() == Strings{"noise"});
    CHECK(explained().gap.value().within_noise == true);
    CHECK(explained().gap.value().repeats == 3);

    set_loss(b, 2);
    b.params["lr"] = "0.2";
    CHECK(causes() == Strings{"params"});
  }
  SECTION("two runs are not their own spread") {
    b.seed = 1;
    part_at_start();
    a.repeats = {{"bbbb", 1, b.last_values}};
    b.repeats = {{"aaaa", 0, a.last_values}};
    first_is("seed");
    CHECK_FALSE(explained().gap.value().spread);
  }
  SECTION("follows the cause, if the seed is the same") {
    a.repeats = {{"c", 2, {{"loss", last * 1.04}}}, {"d", 3, {{"loss", last * 0.95}}}};
    b.fingerprint["env"]["OMP_NUM_THREADS"] = "1";
    part_by_rounding();
    CHECK(causes() == Strings{"threads", "noise"});
  }
}

}  // namespace jobctl::explain
