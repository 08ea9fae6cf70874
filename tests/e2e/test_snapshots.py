import subprocess
import time

from harness import PYTHON


def artifacts(user, run):
    return [artifact["name"] for artifact in user.json("fetch", run, "--list")["artifacts"]]


def test_a_run_uses_the_code_as_it_was_at_submit(user):
    user.write("helper.py", "WORD = 'before'")
    user.write("train.py", "import helper; print(helper.WORD)")
    user.git("init", "-q")
    user.git("add", "train.py")
    user.git("commit", "-qm", "Start")
    user.run("pause")
    relative = user.submit("--", PYTHON, "train.py")
    absolute = user.submit("--", PYTHON, user.project / "train.py")
    user.write("helper.py", "WORD = 'after!'")
    edited = user.submit("--", PYTHON, "train.py")
    user.run("resume")
    user.run("wait", "--all")
    assert [user.log(run) for run in (relative, absolute, edited)] == ["before\n"] * 2 + [
        "after!\n"
    ]
    git = user.json("fingerprint", relative)["code"]["git"]
    assert (git["commit"], git["dirty"]) == (user.git("rev-parse", "HEAD"), True)
    assert artifacts(user, relative) == []


def test_ignored_folders_are_linked_and_outputs_are_the_runs_own(user):
    user.git("init", "-q")
    user.write(".gitignore", "data/\ncheckpoints/\nresults/\n")
    user.write("data/rows.txt", "rows\n")
    mine = user.write("checkpoints/best.pt", "mine")
    user.write("results/old.txt", "old")
    script = "cat data/rows.txt; find checkpoints results -type f | wc -l;"
    script += "echo run > checkpoints/best.pt"
    user.write("job.sh", script)
    run = user.finished("sh job.sh", "--output", "results")
    assert user.log(run).split() == ["rows", "0"]
    assert mine.read_text() == "mine"
    assert artifacts(user, run) == ["checkpoints/best.pt"]
    # The runner's looks at the open files may or may not catch `cat`.
    assert user.show(run)["warning_codes"] in ([], ["data-undeclared"])
    assert user.files_holding("rows\n") == [f"runs/{run}/attempt-1/log"]

    (warning,) = user.show(user.finished("echo x > data/cache.txt"))["warnings"]
    assert "data" in warning


def test_an_unchanged_tree_is_stored_once(user):
    user.write("train.py", "print('one of a kind')")
    user.finished("true")
    objects = {file: file.stat().st_ino for file in (user.home / "objects").rglob("*")}
    user.run("daemon", "stop")
    user.finished("true")
    assert {file: file.stat().st_ino for file in (user.home / "objects").rglob("*")} == objects
    assert len(user.files_holding("one of a kind")) == 1


def test_pythonpath_and_editable_installs_resolve_to_the_snapshot(user):
    venv = user.project / ".venv"
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    (site / "editable.pth").write_text(f"{user.project / 'src'}\n")
    modules = [
        user.write(name, "WORD = 'before'") for name in ("src/installed.py", "lib/listed.py")
    ]
    user.run("pause")
    code = "import installed, listed; print(installed.WORD, listed.WORD)"
    run = user.submit(
        "--", ".venv/bin/python", "-c", code, env={"PYTHONPATH": str(user.project / "lib")}
    )
    for module in modules:
        module.write_text("WORD = 'after'")
    user.run("resume")
    user.run("wait", run)
    assert user.log(run) == "before before\n"
    assert user.show(run)["warnings"] == []


def test_fetch_copies_what_the_job_wrote_and_overwrites_only_by_force(user):
    user.write("kept.txt", "unchanged")
    user.write("edited.txt", "old")
    run = user.finished(
        "echo new > edited.txt; mkdir -p a/b; head -c 3000000 /dev/urandom > a/b/model.bin;"
        "ln -s a/b/model.bin latest; sha256sum < latest;"
        'echo o > "$JOBCTL_OUTPUT_DIR/out.txt"; echo c > "$JOBCTL_CHECKPOINT_DIR/1.pt"'
    )
    target = user.root / "fetched"
    user.run("fetch", run, target)
    names = ["a/b/model.bin", "checkpoints/1.pt", "edited.txt", "latest", "out.txt"]
    assert sorted(str(f.relative_to(target)) for f in target.rglob("*") if f.is_file()) == names
    with (target / "latest").open("rb") as model:
        assert subprocess.check_output("sha256sum", stdin=model, text=True) == user.log(run)

    (target / "out.txt").write_text("mine")
    assert "--force" in user.run("fetch", run, target, status=1).stderr
    assert (target / "out.txt").read_text() == "mine"
    user.run("fetch", run, target, "--force")
    assert (target / "out.txt").read_text() == "o\n"


def test_fetching_into_the_project_does_not_change_its_code(user):
    user.write("train.sh", "echo 'print(1)' > model.py; echo 1 > weights")
    before = user.submit("--wait", "--", "sh", "train.sh")
    user.run("fetch", before)
    assert (user.project / before / "weights").read_text() == "1\n"
    after = user.submit("--wait", "--", "sh", "train.sh")
    assert user.json("fingerprint", after)["code"] == user.json("fingerprint", before)["code"]


def test_equal_names_from_two_places_are_both_fetched(user):
    run = user.finished(
        'echo a > model; mkdir "$JOBCTL_OUTPUT_DIR/model"; echo b > {output_dir}/model/1'
    )
    assert artifacts(user, run) == ["model", "output/model/1"]


def test_a_run_starts_from_anothers_checkpoints_without_changing_them(user):
    first = user.finished("echo one >> ckpt/state", "--checkpoints", "ckpt")
    second = user.finished(
        "echo two >> ckpt/state; cat ckpt/state", "--checkpoints", "ckpt", "--from", first
    )
    assert user.log(second) == "one\ntwo\n"
    assert artifacts(user, first) == ["ckpt/state"]
    user.run("fetch", first, user.root / "first")
    assert (user.root / "first/ckpt/state").read_text() == "one\n"
    assert "no checkpoints" in user.refused("submit", "--from", user.finished("true"), "--", "true")


def test_a_huge_folder_is_refused_quickly_but_runs_in_place(user):
    for number in range(30000):
        if number % 100 == 0:
            (folder := user.project / f"package{number}").mkdir()
        (folder / f"module{number}.py").touch()
    user.run("daemon", "start")
    began = time.monotonic()
    message = user.refused("submit", "--", "true")
    assert time.monotonic() - began < 20
    assert ".jobctlignore" in message and "--in-place" in message
    run = user.finished("touch here", "--in-place")
    assert (user.project / "here").exists()
    assert "unknown" in user.json("fingerprint", run)["code"]
    user.run("show", run)


def test_files_that_a_job_saves_over_or_resumes_from_are_its_own(user):
    user.git("init", "-q")
    user.write(".gitignore", "*.pt\nexp/\nresults/\n")
    user.write("job.sh", 'cat "$2"; echo run > "$2"')
    names = ["model.pt", "weights/best.pt", "checkpoints/last.pt", "exp/last.pt", "results/a.txt"]
    mine = [user.write(name, "mine") for name in names]
    commands = [
        "sh job.sh --save model.pt",
        "sh job.sh --save weights/best.pt",
        "sh job.sh --init checkpoints/last.pt",
        "sh job.sh --resume exp/last.pt --output-dir exp",
        "cat results/a.txt; echo run > results/a.txt",
    ]
    for name, command in zip(names, commands, strict=True):
        run = user.finished(command)
        assert (user.log(run), artifacts(user, run)) == ("mine", [name])
        assert user.show(run)["warnings"] == []
    assert [file.read_text() for file in mine] == ["mine"] * len(names)
    assert artifacts(user, user.finished("sh -c true --resume checkpoints/last.pt")) == []


def test_a_checkpoint_that_the_job_will_not_find_gets_a_warning(user):
    user.write("ckpt/last.pt", "mine")
    job = ["--checkpoints", "ckpt", "--", PYTHON, "t.py", "--resume", "ckpt/last.pt"]
    assert "will not find your ckpt/last.pt" in user.run("submit", "--dry-run", *job).stderr


def test_saved_results_and_job_files_are_not_code(user):
    def code():
        return user.json("fingerprint", user.finished("true"))["code"]["hash"]

    user.write("train.py", "open('vocab.txt'); glob('*.tsv')")
    before = code()
    user.write("board.csv", "rank,run")
    user.write("ids.txt", "abc")
    user.write("other.yaml", "command: python3 train.py\ngpus: 1\n")
    assert code() == before
    for name in ("vocab.txt", "rows.tsv", "data/rows.csv", "params.json", "settings.yaml"):
        user.write(name, "command: train\nseed: 1\n")
        after = code()
        assert after != before, name
        before = after


def test_wrapped_shell_commands_keep_their_params(user):
    job = ["--wait", "--param", "tag=a; b", "--", "X=1", "sh", "-c", "echo $X {tag} --lr 2"]
    run = user.submit(*job)
    assert user.log(run) == "1 a; b --lr 2\n"
    assert user.show(run)["params"]["lr"] == "2"


def test_a_way_back_to_the_live_code_gets_a_warning(user):
    def warning(*command):
        return user.run("submit", "--dry-run", "--", *command).stderr

    user.write("data/rows", "")
    user.write("run.sh", f"cd {user.project}\npython3 t.py")
    user.write("t.py", f"import sys; sys.path.insert(0, '{user.project}')")
    user.write("fine.sh", f"# cd {user.project}\ncd /tmp; cat {user.project}/data/rows")
    for command in (["sh", "run.sh"], [PYTHON, "t.py"], ["cd ~/project && true"]):
        assert "later edits reach the run" in warning(*command)
    assert warning(f"cd {user.project} && sh fine.sh") == ""


def test_a_rerun_follows_a_link_to_a_project_that_is_gone(user):
    user.write("code/t.py", "print('ran')")
    (link := user.root / "link").symlink_to(user.project / "code")
    run = user.submit("--wait", "--", PYTHON, link / "t.py", cwd=link)
    (user.project / "code").rename(user.project / "moved")
    assert user.run("rerun", run, "--follow").stdout.endswith("ran\n")


def test_a_file_that_only_the_copy_lacks_gets_a_hint(user):
    user.write("checkpoints/base.pt", "weights")
    user.write("load.py", "import os; open(os.path.join('check' + 'points', os.environ['FILE']))")
    hints = [
        user.run("submit", "--wait", "--", PYTHON, "load.py", env={"FILE": file}, status=1).stderr
        for file in ("base.pt", "nowhere.pt")
    ]
    assert "--data NAME=checkpoints/base.pt" in hints[0]
    assert "FileNotFoundError" in hints[1] and "--data" not in hints[1]
    hinted = ["--data", "base=checkpoints/base.pt", "--env", "FILE=base.pt"]
    user.submit("--wait", *hinted, "--", PYTHON, "load.py")


def test_data_that_an_earlier_job_did_not_make_stops_the_run_before_it_starts(user):
    prepare = user.shell("mkdir prepared")
    run = user.finished("ls {d}", "--after", prepare, "--data", "d=prepared", status=1)
    assert user.show(run)["reason"].startswith("not started: the data 'd'")


def test_no_key_makes_a_job_file_count_as_code(user):
    user.write("train.py", "")
    code = user.json("submit", "--dry-run", "--", "true")["plans"][0]["code"]["hash"]
    refusal = user.refused("submit", user.write("job.yaml", "zzzzzzzz: 1"))
    keys = set(refusal.partition("the keys are ")[2].strip().split(", ")) - {"command"}
    assert len(keys) > 25
    user.write("job.yaml", "command: python3 train.py\n" + "".join(f"{key}:\n" for key in keys))
    assert user.json("submit", "--dry-run", "--", "true")["plans"][0]["code"]["hash"] == code
