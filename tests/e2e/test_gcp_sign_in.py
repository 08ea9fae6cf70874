import json
import math
import shutil
import time

import pytest
from harness import eventually
from plugin_driver import error_of, job, start, tools_of


def credentials(file):
    return {"GOOGLE_APPLICATION_CREDENTIALS": str(file)}


def log_in_to_gcloud(google, **state):
    google.install_tools(tools_of(google))
    state = state or {"token": google.sign_in.issue()["access_token"]}
    (tools_of(google) / "gcloud.json").write_text(json.dumps(state))


def gcloud_calls(google):
    return list(map(json.loads, (tools_of(google) / "gcloud.calls").read_text().splitlines()))


def identity(plugin):
    findings = plugin.call("check")["findings"]
    assert all(finding["ok"] for finding in findings), findings
    return findings[0]["message"]


def test_a_service_account_signs_in_once_for_many_requests(google):
    with start(google) as plugin:
        for _ in range(10):
            plugin.send("list", prefix="")
        assert google.sign_in.email in identity(plugin)
    assert len(google.requests_for("token")) == 1
    assert not any(request.headers["x-goog-user-project"] for request in google.requests)


@pytest.mark.parametrize("place", ["home", "CLOUDSDK_CONFIG"])
def test_a_users_default_credentials_are_found_with_their_quota_project(google, tmp_path, place):
    folder = tmp_path / ".config/gcloud" if place == "home" else tmp_path
    folder.mkdir(parents=True, exist_ok=True)
    file = google.sign_in.user_file(quota_project_id="billed")
    shutil.copy(file, folder / "application_default_credentials.json")
    with start(google, {"HOME" if place == "home" else place: str(tmp_path)}) as plugin:
        assert "a user" in identity(plugin)
    assert google.requests_for("list")[0].headers["x-goog-user-project"] == "billed"


def test_the_settings_credentials_come_before_the_variables(google):
    with start(google, credentials=str(google.sign_in.user_file())) as plugin:
        assert "a user" in identity(plugin)


def test_without_a_file_gcloud_is_asked_and_kept_from_the_metadata_server(google):
    log_in_to_gcloud(google)
    with start(google, {}) as plugin:
        assert "gcloud" in identity(plugin)
    (call,) = gcloud_calls(google)
    assert call["command"] == "auth print-access-token"
    assert call["env"]["CLOUDSDK_CORE_CHECK_GCE_METADATA"] == "false"


@pytest.mark.parametrize("kind", ["external_account", "impersonated_service_account"])
def test_other_kinds_of_credentials_go_to_gcloud(google, kind):
    file = google.sign_in.write("other.json", {"type": kind})
    with start(google, credentials(file)) as plugin:
        assert "need gcloud" in error_of("refused", plugin.sizes, "")
        log_in_to_gcloud(google)
        assert kind in identity(plugin)
    (call,) = gcloud_calls(google)
    assert call["command"] == "auth application-default print-access-token"
    assert call["env"]["GOOGLE_APPLICATION_CREDENTIALS"] == str(file)


def test_gclouds_failures_are_told_apart(google):
    with start(google, {}) as plugin:
        log_in_to_gcloud(google, error="Reauthentication failed.")
        message = error_of("refused", plugin.sizes, "")
        assert "Reauthentication failed" in message and "application-default login" in message
        log_in_to_gcloud(google, error="TransportError: Max retries exceeded")
        error_of("transient", plugin.sizes, "")


def test_the_metadata_server_is_asked_only_if_the_settings_say_so(google):
    url = google.sign_in.start_metadata_server()
    hints = dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_IP"], url.removeprefix("http://"))
    with start(google, hints) as plugin:
        assert "no Google credentials" in error_of("refused", plugin.sizes, "")
    assert google.requests == []
    with start(google, {}, metadata_server=url) as plugin:
        assert "this machine's service account" in identity(plugin)
    assert len(google.requests_for("metadata")) == 1


def test_hello_describe_and_plan_need_no_credentials_and_no_network(google):
    with start(google, {}) as plugin:
        described = plugin.call("describe")
        assert described["elastic"] and described["paid"]
        assert plugin.call("plan", job=job())["machine"] == "e2-standard-4"
    assert google.server.connections == 0


def test_a_token_is_renewed_before_it_expires(google):
    google.sign_in.lifetime = 8  # renewed halfway; the rest allows for a slow request
    with start(google) as plugin:
        while len(google.requests_for("token")) < 2:
            plugin.sizes("")
            time.sleep(0.05)
    assert {request.status for request in google.requests} == {200}


def test_a_revoked_token_is_replaced_even_for_a_launch(google):
    google.hold = True
    with start(google) as plugin:
        google.on("create", before=google.sign_in.expire_tokens)
        plugin.call("launch", job=job())
        google.sign_in.expire_tokens()
        assert plugin.sizes("") == {}
    assert [request.status for request in google.requests_for("create")] == [401, 200]
    assert len(google.jobs) == 1 and len(google.requests_for("token")) == 3


def test_an_old_token_serves_while_the_token_service_is_down(google):
    google.sign_in.lifetime = 10
    with start(google) as plugin:
        plugin.sizes("")
        google.fail("token", times=math.inf)
        eventually(lambda: plugin.sizes("") == {} and len(google.requests_for("token")) > 1)


def test_a_new_login_reaches_a_running_plugin(google):
    file = google.sign_in.user_file(refresh_token="revoked")
    with start(google, credentials(file)) as plugin:
        message = error_of("refused", plugin.sizes, "")
        assert "expired or revoked" in message and "application-default login" in message
        google.sign_in.user_file()
        assert plugin.sizes("") == {}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"key": "deleted"}, "Invalid JWT Signature"),
        ({"private_key": "hunter2"}, "is not an RSA key"),
        ({"client_email": ""}, "lack client_email"),
        ({"type": ""}, "is not a credentials file"),
    ],
)
def test_a_bad_key_file_is_named(google, changes, words):
    file = google.sign_in.service_account_file("bad.json", **changes)
    with start(google, credentials(file)) as plugin:
        (finding,) = plugin.call("check")["findings"]
    assert not finding["ok"] and words in finding["message"] and str(file) in finding["message"]


def test_a_missing_key_file_does_not_fall_back_on_another_identity(google):
    log_in_to_gcloud(google)
    with start(google, credentials("/no/such/key.json")) as plugin:
        assert "/no/such/key.json" in error_of("refused", plugin.sizes, "")
    with start(google, credentials("key.json")) as plugin:
        assert "absolute path" in error_of("refused", plugin.sizes, "")


@pytest.mark.parametrize("status", [400, 401, 503])
def test_no_secret_shows_in_errors_or_on_stderr_even_if_the_service_repeats_it(google, status):
    user, messages = google.sign_in.user, []
    kind = "transient" if status == 503 else "refused"
    with start(google, credentials(google.sign_in.user_file())) as plugin:
        echo = {
            "error": "bad",
            "error_description": f"{user['client_secret']} {user['refresh_token']}",
        }
        google.fail("token", math.inf, status, echo)
        messages.append(error_of(kind, plugin.sizes, ""))
        google.heal()

        def repeat_token(request):
            words = f"cannot take {request.headers['Authorization'].split()[1]} here"
            google.fail("list_objects", 1, status, {"error": {"message": words}})

        google.on("list_objects", before=repeat_token, times=math.inf)
        messages.append(error_of(kind, plugin.sizes, ""))
        assert "cannot take" in messages[-1]
        shown = " ".join([*messages, plugin.stderr])
    for secret in (user["client_secret"], user["refresh_token"], *google.sign_in.tokens):
        assert secret not in shown
