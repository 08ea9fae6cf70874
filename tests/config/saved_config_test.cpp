#include "config/saved_config.hpp"

#include "common/base/json.hpp"
#include "tests/config/support.hpp"
#include "tests/support/catch.hpp"

namespace jobctl::config {

using test::Project;

TEST_CASE("a saved configuration is flattened with dots, without its secrets") {
  CHECK(config_section({{"yaml", R"(
optim: {lr: 1.0e-05, betas: [0.9, 0.99], decay: null}
callbacks:
- _target_: a.B
- {}
data: ${paths.root}/x
missing: ???
max_tokens: 512
api_key: |
  abc
hf_token: ${oc.env:HF_TOKEN}
credentials: {user: ada}
)"}}) == R"json({"optim.lr": "1.0e-05", "optim.betas": "[0.9,0.99]", "optim.decay": "null",
    "callbacks.0._target_": "a.B", "callbacks.1": "{}", "data": "${paths.root}/x", "missing": "???",
    "max_tokens": "512", "api_key": "(hidden)", "hf_token": "${oc.env:HF_TOKEN}",
    "credentials.user": "(hidden)"})json"_json);
  CHECK(config_section({{"yaml", "{}\n"}}) == Json::object());
  CHECK(config_section({{"yaml", "a: [1"}}).contains("unknown"));
  CHECK(config_section({{"yaml", "- 1"}}).contains("unknown"));
  CHECK(config_section({{"lr", "1"}}) == Json{{"lr", "1"}});
}

TEST_CASE_METHOD(Project, "a saved configuration adds params, and replaces none") {
  const PreparedRun typed = run("python3 t.py lr=1e-3 --batch-size 8");
  PreparedRun adopted = typed;
  adopt_config(adopted, {{"unknown", "why"}});
  adopt_config(adopted,
               {{"lr", "0.001"}, {"batch-size", "4"}, {"seed", "5"}, {"log.output_dir", "o"}});
  CHECK(adopted.params ==
        StringMap{{"lr", "1e-3"}, {"batch_size", "8"}, {"seed", "5"}, {"log.output_dir", "o"}});
  CHECK(adopted.seed == 5);
  CHECK(adopted.seed_params == Strings{"seed"});
  CHECK(adopted.location_params == Strings{"log.output_dir"});
  CHECK(adopted.identity == typed.identity);
}

}  // namespace jobctl::config
