"""Command jobs, from launch to clean-up, with a shell script in the runner's place."""

import math
import time

import pytest
from harness import eventually
from plugin_driver import end_of, error_of, job, launch, poll, start
from test_conformance import FOREVER
from test_remote_interruptions import RESUMING, await_checkpoint

STAY = "echo up; exec sleep 300"


def up(azure, nodes=1):
    """The last job, once its nodes run their script."""
    eventually(lambda: sum(line == "up" for *_, line in azure.jobs[-1].output) >= nodes)
    return azure.jobs[-1]


def findings(plugin):
    found = plugin.call("check")["findings"]
    return [" | ".join(f["message"] for f in found if f["ok"] is ok) for ok in (True, False)]


@pytest.mark.parametrize("substitutes_variables", [True, False])
def test_a_job_sees_the_store_and_its_data(azure, substitutes_variables):
    azure.substitutes_variables = substitutes_variables
    azure.put("sets/v1.0/part", b"in a folder\n")
    azure.put("sets/labels", b"a file\n")
    data = {"a's": azure.url_of("sets/v1.0"), "b": azure.url_of("sets/labels")}
    script = 'mkdir -p "$2/attempts/run-1/x"; cat "${6#*=}/part" "${8#*=}" > "$2/out"; echo "$4"'
    with start(azure) as plugin:
        name = launch(plugin, script, data=data)
        assert (name["handle"], name["phase"]) == ("jobctl-run-1", "waiting")
        status = end_of(plugin, name)
        assert status["phase"] == "succeeded" and status["url"].startswith("https://ml.azure.com/")
        assert status["started_at"] == pytest.approx(azure.jobs[0].started_at, abs=1e-3)
        assert status["ended_at"] == pytest.approx(azure.jobs[0].ended_at, abs=1e-3)
        assert plugin.read("out") == b"in a folder\na file\n"
        assert plugin.call("service_log", job=name)["text"].endswith("std_log.txt <==\norder\n")
        assert len(azure.bucket.list("jobctl/attempts/run-1")) == 2
        plugin.call("clean_up", job=name)
    assert azure.bucket.list("jobctl/attempts/run-1") == []


def test_missing_data_costs_no_job(azure):
    with start(azure) as plugin:
        message = error_of("refused", launch, plugin, "", data={"d": azure.url_of("typo/")})
    assert "nothing at azureml://" in message and azure.jobs == []


def test_one_id_makes_one_job_however_its_launch_is_repeated(azure):
    azure.hold = True
    azure.lose_reply("register")
    with start(azure) as plugin:
        assert poll(plugin, {"id": "run-1"})["phase"] == "missing"
        azure.fail("create", status=429, retry_after=1)
        error_of("transient", plugin.call, "launch", job=job())
        azure.lose_reply("create", math.inf)
        error_of("transient", plugin.call, "launch", job=job(), repeated=True)
    azure.heal()
    with start(azure) as plugin:
        assert poll(plugin, {"id": "run-1"})["handle"] == "jobctl-run-1"
        for repeated in (True, False):
            assert plugin.call("launch", job=job(), repeated=repeated)["handle"] == "jobctl-run-1"
    assert len(azure.jobs) == 1 and len(azure.workspace.environments) == 1
    first, second = azure.requests_for("create")[:2]
    assert second.time - first.time >= 1


def test_a_strangers_job_of_the_same_name_is_left_alone(azure):
    azure.hold = True
    with start(azure) as plugin:
        plugin.call("launch", job=job())
        azure.jobs[0].tags.clear()
        assert "already exists" in error_of("refused", plugin.call, "launch", job=job())
        for verb in ("cancel", "clean_up"):
            plugin.call(verb, job={"id": "run-1"})
    assert azure.jobs[0].alive


def test_a_cancel_can_be_repeated_and_clean_up_waits_for_the_end(azure):
    with start(azure) as plugin:
        name = launch(plugin, f"trap '' TERM; {STAY}")
        running = up(azure)
        assert poll(plugin, name)["started_at"] == pytest.approx(running.started_at, abs=1e-3)
        azure.denied.add("cancel")
        assert "Data Scientist" in error_of("refused", plugin.call, "cancel", job=name)
        azure.denied.clear()
        plugin.call("cancel", job={"id": "run-1"})
        assert (running.state, poll(plugin, name)["phase"]) == ("CancelRequested", "running")
        assert "yet to end" in error_of("transient", plugin.call, "clean_up", job=name)
        running.kill_node(0)
        assert end_of(plugin, name)["phase"] == "cancelled"
        for verb in ("cancel", "clean_up"):
            plugin.call(verb, job=name)
            plugin.call(verb, job={"id": "never-1", "handle": "jobctl-never-1"})


@pytest.mark.parametrize("time_limit", [1, 93784])
def test_the_service_ends_a_job_at_its_time_limit(azure, time_limit):
    with start(azure) as plugin:
        name = launch(plugin, STAY, time_limit=time_limit)
        if time_limit > 1:
            up(azure).time_out()
        assert end_of(plugin, name)["phase"] == "timed_out"
    assert azure.jobs[0].state == "Canceled"


def test_a_preempted_job_fails_or_waits_again(azure):
    with start(azure) as plugin:
        name = launch(plugin, STAY, spot=True)
        running = up(azure)
        assert poll(plugin, name)["phase"] == "running"
        azure.hold = True
        running.preempt(requeue=True)
        assert poll(plugin, name)["phase"] == "waiting"
        azure.hold = False
        up(azure, 2).preempt()
        status = end_of(plugin, name)
    assert status["phase"] == "preempted" and not status["hopeless"]


def test_nodes_get_their_ranks_and_fail_together(azure):
    script = f'echo "$NODE_RANK of $WORLD_SIZE at $MASTER_ADDR"; {STAY}'
    with start(azure) as plugin:
        name = launch(plugin, script, nodes=2)
        up(azure, 2).kill_node(1)
        status = end_of(plugin, name)
        log = plugin.call("service_log", job=name)["text"]
    assert (status["phase"], status["hopeless"]) == ("failed", False)
    assert "Rank 1" in status["message"]
    assert "0 of 2 at 127.0.0.1" in log and "1 of 2 at 127.0.0.1" in log


def test_a_job_that_never_starts_has_the_reason_and_the_remedy(azure):
    azure.missing_images.add("no/such:image")
    azure.quota["Standard_NC4as_T4_v3"] = 4
    with start(azure) as plugin:
        message = error_of("refused", launch, plugin, "", gpus=1, nodes=2)
        assert "vCPU quota of 4" in message and "Quota in Azure ML studio" in message
        message = error_of("refused", launch, plugin, "", machine="Standard_Z9")
        assert "not supported" in message and "list-sizes" in message
        azure.workspace.refuses_at_once = False
        for number, (needs, *words) in enumerate(
            [
                ({"gpus": 1, "nodes": 2}, "vCPU quota of 4", "Quota in Azure ML studio"),
                ({"image": "no/such:image"}, "manifest unknown", "check `image`"),
                ({"data": {"d": "wasbs://c@a.example/x/"}}, "NotFound", "under `data`"),
            ]
        ):
            status = end_of(plugin, launch(plugin, "true", id=f"run-{number}", **needs))
            assert (status["phase"], status["hopeless"]) == ("failed", True)
            assert all(word in status["message"] for word in words) and not status["started_at"]


def test_an_end_waits_a_little_for_its_reason_but_not_for_ever(azure):
    with start(azure) as plugin:
        for number, (outages, words) in enumerate([(2, "status code 3"), (math.inf, "cannot get")]):
            name = launch(plugin, "exit 3", id=f"run-{number}")
            eventually(lambda: not azure.jobs[-1].alive)
            azure.fail("details", outages)
            for _ in range(2):
                assert plugin.call("poll", jobs=[name])["jobs"] == []
            assert words in poll(plugin, name)["message"]


def test_odd_states_and_replies_neither_end_nor_requeue_a_job(azure):
    with start(azure) as plugin:
        name = launch(plugin, STAY, spot=True)
        running = up(azure)
        for running.state in ("Running", "NotResponding", "Unknown", "Hibernating", "Finalizing"):
            assert poll(plugin, name)["phase"] == "running"
        azure.fail("get", status=404, body="<html>Not found</html>")
        error_of("refused", poll, plugin, name)
        azure.fail("get", status=200, body="<html>Welcome to the hotel</html>")
        assert "proxy" in error_of("transient", poll, plugin, name)


def test_a_datastore_without_a_key_is_mounted_as_the_user(azure):
    azure.workspace.secrets = None
    with start(azure) as plugin:
        assert end_of(plugin, launch(plugin, "true"))["phase"] == "succeeded"
    assert azure.jobs[0].spec["identity"] == {"identityType": "UserIdentity"}


def test_a_cluster_takes_only_jobs_that_fit_it(azure):
    azure.workspace.clusters["small"] = ("Standard_NC4as_T4_v3", 2)
    with start(azure, compute="small") as plugin:
        assert "has 1 T4, but" in error_of("refused", launch, plugin, "", gpus=2)
        assert "--max-instances 3" in error_of("refused", launch, plugin, "", nodes=3)
        assert end_of(plugin, launch(plugin, "true", gpus=1))["phase"] == "succeeded"
        assert "has STANDARD_NC4AS_T4_V3 nodes" in findings(plugin)[0]
    assert len(azure.jobs) == 1


def test_200_jobs_stay_within_the_request_limits(azure):
    azure.hold = azure.enforce_limits = azure.empty_pages = True
    with start(azure) as plugin:
        for number in range(199):
            plugin.send("launch", job=job(f"run-{number}"))
        plugin.call("launch", job=job("run-199"))
        eventually(lambda: len(azure.jobs) == 200)
        names = [{"id": each.tags["jobctl_id"], "handle": each.id} for each in azure.jobs]
        before = len(azure.requests)
        assert len(plugin.call("poll", jobs=names)["jobs"]) == 200
        assert len(azure.requests) - before == 20  # ten pages, and an empty one before each

        # Without the list, each job has its turn within a few rounds.
        azure.denied.add("list")
        rounds = [plugin.call("poll", jobs=names)["jobs"] for _ in range(4)]
    assert len({status["id"] for statuses in rounds for status in statuses}) == 200
    assert azure.throttled == 0 and len(azure.requests_for("register", "token")) == 2


def test_a_budget_that_others_have_used_up_is_waited_for(azure):
    azure.enforce_limits, azure.limits["reads"] = True, (1, 0.5)
    azure.on("get", before=lambda: azure.budgets.update(reads=(0, time.monotonic())))
    with start(azure) as plugin:
        assert poll(plugin, {"id": "run-1"})["phase"] == "missing"
    assert azure.throttled == 1


def test_a_long_or_lagging_list_misleads_no_poll(azure):
    azure.hold, azure.page_size = True, 1
    with start(azure) as plugin:
        names = [plugin.call("launch", job=job(f"run-{number}")) for number in range(20)][:5]
        azure.jobs[0].state = "Running"
        phases = {name["id"]: "waiting" for name in names} | {"run-0": "running"}
        assert {s["id"]: s["phase"] for s in plugin.call("poll", jobs=names)["jobs"]} == phases
        assert len(azure.requests_for("list", "get")) == 10
        azure.page_size, azure.jobs[0].listed_state = 20, "Queued"
        assert {s["id"]: s["phase"] for s in plugin.call("poll", jobs=names)["jobs"]} == phases


def test_check_tries_what_a_job_needs_and_gives_remedies(azure):
    with start(azure) as plugin:
        good, bad = findings(plugin)
    assert bad == "" and azure.objects() == {} and azure.jobs == []
    assert "a SAS from the datastore" in good and "westeurope" in good
    assert "16 Standard NCASv3_T4 Family" in good and "A100" not in good
    for settings, words in [
        ({"subscription": azure.subscription[:-1] + "2"}, "check `subscription`"),
        ({"resource_group": "grüppe(1)"}, "'grüppe(1)' could not be found"),
        ({"workspace": "other"}, "az ml workspace list"),
        ({"datastore": "other"}, "az ml datastore list"),
        ({"compute": "other"}, "az ml compute list"),
        ({"api_version": "2031-01-01"}, "set `api_version`"),
        ({"image": "two words"}, "not an image's name"),
        ({"ca_file": None}, "`ca_file`"),
    ]:
        with start(azure, **settings) as plugin:
            assert words in findings(plugin)[1]
    azure.denied |= {"list", "upload", "usages"}
    with start(azure) as plugin:
        good, bad = findings(plugin)
    assert "AzureML Data Scientist" in bad and "Storage Blob Data Contributor" in bad
    assert "correlation id" in bad and "quota" not in good + bad


def test_a_whole_run_with_az_no_keys_and_data_in_place(azure, user):
    azure.env, azure.workspace.secrets, azure.blobs.allows_keys = {}, None, False
    azure.put("sets/a/part", b"in place\n")
    user.use(azure, "aml")
    azure.sign_in.log_in_to_az(user.tools)
    user.write(
        "job.yaml",
        f"""
        command: cat {{set}}/part
        gpus: T4:1
        data: {{set: "{azure.url_of("sets/a/")}"}}
        """,
    )
    run = user.submit("--provider", "aml", "--wait", "job.yaml")
    assert user.log(run) == "in place\n"
    assert [(each.size, each.state) for each in azure.jobs] == [
        ("Standard_NC4as_T4_v3", "Completed")
    ]
    assert azure.bucket.list("jobctl/attempts/") == []
    user.run("providers", "check", "aml", "--run")
    assert len(azure.jobs) == 2
    assert [user.files_holding(token) for token in azure.sign_in.tokens] == [[], [], []]


def test_runs_need_no_output_that_shows_what_others_have_stored(azure, user):
    azure.outputs_show_blobs = False
    user.use(azure)
    user.run("providers", "check", "cloud", "--run")

    options = ["--provider", "cloud", "--secret", "KEY"]
    resuming = user.shell(RESUMING.format(last=2), *options, env={"KEY": "sesame-0123456789"})
    await_checkpoint(user, resuming, 1)
    azure.jobs[-1].restart()
    user.run("wait", resuming)
    assert [attempt["restarts"] for attempt in user.show(resuming)["attempts"]] == [1]

    user.finished("true", "--provider", "cloud", "--nodes", 2)
    stopped = user.shell(FOREVER, "--provider", "cloud")
    user.first_line(stopped)
    user.run("cancel", "--wait", stopped)
    assert azure.requests_for("cancel") == []  # the runner saw the request
    assert azure.bucket.list("jobctl/attempts/") == []


def test_a_lack_of_cores_is_not_waited_for_even_as_429(azure):
    words = "The request exceeds the vCPU quota of the NCASv3_T4 family."
    azure.fail("create", status=429, body={"error": {"code": "UserError", "message": words}})
    with start(azure) as plugin:
        assert "Quota in Azure ML studio" in error_of("refused", launch, plugin, "")
