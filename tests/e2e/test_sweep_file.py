"""What a sweep's trial finds on the machine where it runs."""

import json

import pytest
from harness import eventually

SCRIPT = """
    import json, os, sys, yaml
    config = yaml.safe_load(open(os.environ["WANDB_SWEEP_PARAM_PATH"]))
    assert config.pop("wandb_version") == 1 and sys.argv[1].endswith(".json")
    values = {name: entry["value"] for name, entry in config.items()}
    assert repr(values) == repr(json.load(open(sys.argv[1]))), values
    assert values.pop("api_key") == "hunter" + "2" * 9
    print(json.dumps(values))
"""
SWEEP = r"""
    program: train.py
    method: grid
    command: ["${env}", "${interpreter}", "${program}", "${args_json_file}"]
    parameters:
      lr: {values: [1e-5]}
      seed: {value: 4}
      api_key: {value: hunter222222222}
      odd: {value: [null, true, 1e-7, "a\nb"]}
      net:
        parameters:
          pattern: {value: ' "\d" {seed} {output_dir} é: #'}
          word: {value: "no"}
"""


@pytest.mark.parametrize("place", ["local", "demo"])
def test_the_files_of_a_trial_hold_its_values_also_in_a_rerun(user, example, place):
    user.use(example, "demo")
    user.write("train.py", SCRIPT)
    user.write("sweep.yaml", SWEEP)
    user.run("sweep", "sweep.yaml", "--provider", place, "--wait")
    (trial,) = user.json("list")
    values = {
        "lr": 1e-5,
        "seed": 4,
        "odd": [None, True, 1e-7, "a\nb"],
        "net": {"pattern": r' "\d" {seed} {output_dir} é: #', "word": "no"},
    }
    assert json.loads(user.log(trial["id"])) == values
    assert trial["params"]["net.pattern"] == values["net"]["pattern"]

    options = ["--param", "lr=1e-3", "--seed", "5", "--wait"]
    again = user.run("rerun", trial["id"], *options, env={"API_KEY": "hunter222222222"})
    assert json.loads(user.log(again.stdout.strip())) == {**values, "lr": 0.001, "seed": 5}
    assert list(user.home.rglob("JOBCTL_SWEEP_*")) == []
    assert user.json("fetch", trial["id"], "--list")["artifacts"] == []
    eventually(lambda: not user.private_files_in_use())
    assert user.files_holding("hunter222222222") == []
