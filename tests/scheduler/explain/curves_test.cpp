#include "scheduler/explain/curves.hpp"

#include "scheduler/explain/gpu_models.hpp"
#include "tests/scheduler/explain/two_runs.hpp"

namespace jobctl::explain {

TEST_CASE_METHOD(TwoRuns, "the first divergence") {
  const auto parting = [&] { return explained().first_divergence.value(); };
  SECTION("has its step and its relative size") {
    part_by_rounding();
    CHECK(parting().step == 3);
    CHECK(parting().size == Approx(1e-7).epsilon(0.001));
    CHECK(parting().kind == Parting::rounding);
    set_loss(b, 1.001);
    CHECK(parting().kind == Parting::at_start);
    set_loss(b, INFINITY, 5);
    CHECK(parting().size == 1);
    CHECK(parting().kind == Parting::later);
  }
  SECTION("one unit of the last printed digit is rounding") {
    set_curve(a, "loss", {{0, 0.9012}, {1, 0.8011}, {2, 0.7003}});
    set_curve(b, "loss", {{0, 0.9012}, {1, 0.8012}, {2, 0.7009}});
    CHECK(parting().kind == Parting::rounding);
  }
  SECTION("compares only steps that both have") {
    set_curve(a, "loss", {{0, 3}, {1, 2}, {2, 1}, {4, NAN}});
    set_curve(b, "loss", {{0, 3}, {2, 1}, {4, NAN}});
    CHECK(causes() == Strings{"noise"});
    CHECK_FALSE(explained().first_divergence);
  }
  SECTION("is not the order in which workers print") {
    set_curve(a, "loss", {{0, 3}, {0, 4}, {1, 1}, {1, 2}});
    set_curve(b, "loss", {{0, 4}, {0, 3}, {1, 2}, {1, 1}});
    CHECK(explained().verdict.starts_with("The results are identical."));
    set_curve(b, "loss", {{0, 4}, {0, 3}, {1, 2}});
    CHECK_FALSE(explained().first_divergence);
    set_curve(b, "loss", {{0, 4}, {0, 2}, {1, 3}, {1, 1}});
    CHECK(explained().first_divergence);
  }
  SECTION("is not in a time or a rate") {
    set_curve(a, "samples_per_second", {{0, 3}});
    set_curve(b, "samples_per_second", {{0, 4}});
    CHECK_FALSE(explained().first_divergence);
    CHECK(explained("samples_per_second").first_divergence);
  }
  SECTION("is the earliest of any result, while the gap is the validation's") {
    part_by_rounding();
    set_curve(a, "val_acc", {{0, 0.5}, {1, 0.8}});
    set_curve(b, "val_acc", {{0, 0.5}, {1, 0.7}});
    CHECK(parting().metric == "loss");
    CHECK(explained().gap.value().metric == "val_acc");
  }
}

TEST_CASE_METHOD(TwoRuns, "what was not recorded is unknown, not equal") {
  part_at_start();
  b.fingerprint["packages"] = {{"unknown", "no Python was seen"}};
  const Explanation explanation = explained();
  CHECK(explanation.unknown.front().what == "packages");
  CHECK(explanation.unknown.front().runs == Strings{"bbbb"});
  first_is("noise", Confidence::possible);
}

TEST_CASE_METHOD(TwoRuns, "a package without a version is unknown, not different") {
  part_at_start();
  b.fingerprint["packages"]["numpy"] = {{"unknown", "it was installed from a file"}};
  CHECK(causes() == Strings{"noise"});
  CHECK(explained().unknown.front().what == "the versions of some packages");
}

TEST_CASE_METHOD(TwoRuns, "the trainer's word on a slow worker is heard") {
  set_log(
      a, {"warning: worker 1 was slow: it took 3.0 times as long for an example as the fastest\n"});
  CHECK(causes_in(explain_run(a)) == Strings{"straggler"});
}

TEST_CASE_METHOD(TwoRuns, "a fingerprint of any shape is no crash") {
  part_at_start();
  slow_down(3);
  for (const Json& odd :
       {Json(7), Json("x"), Json::array({1, "a"}), Json{{"a", 1}}, Json::array({Json::array()})}) {
    for (const auto& [name, section] : a.fingerprint.items()) {
      b.fingerprint[name] = odd;
    }
    b.usage = {{"gpus", odd}, {"cpu_seconds", odd}};
    CHECK_FALSE(explained().findings.empty());
    CHECK_NOTHROW(explain_run(b));
  }
}

TEST_CASE("cards are known by the names that people use") {
  const auto tflops = [](const char* name) {
    const GpuModel* model = find_gpu_model(name);
    return model == nullptr ? 0 : model->fp32_tflops;
  };
  CHECK(tflops("NVIDIA_TESLA_T4") == 8.1);
  CHECK(tflops("Tesla V100-PCIE-16GB") == 14.0);
  CHECK(tflops("NVIDIA A100-SXM4-40GB") == 19.5);
  CHECK(tflops("NVIDIA A10") == 31.2);
  CHECK(tflops("rtx4090") == 82.6);
  CHECK(tflops("NVIDIA GeForce RTX 4090 Laptop GPU") == 0);
  CHECK(tflops("Quadro P4000") == 0);
}

}  // namespace jobctl::explain
