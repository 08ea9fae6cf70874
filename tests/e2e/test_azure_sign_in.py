"""Each way to sign in to Azure, renewal, and where tokens may go."""

import json
import math

import pytest
from clouds.server import Response
from harness import eventually
from plugin_driver import end_of, error_of, job, launch, poll, start, tools_of

NOBODY = {"id": "run-1", "handle": ""}


def secrets_of(azure):
    """All that the stand-in has handed out or accepts, none of which may ever be shown."""
    sign_in, blobs = azure.sign_in, azure.blobs
    own = [sign_in.secret, sign_in.assertion, blobs.azurite.key]
    return [*filter(None, own), *sign_in.tokens, *blobs.given_signatures]


def shows_a_secret(azure, text):
    return any(secret[-16:] in text for secret in secrets_of(azure))


def signs_in(plugin):
    return poll(plugin, NOBODY)["phase"] == "missing"


def az_calls(azure):
    return (tools_of(azure) / "az.calls").read_text().splitlines()


def bystander(azure):
    return azure.serve(lambda _: ("elsewhere", lambda _: Response(200, {})), azure.server.tls)


def test_a_client_secret_gives_one_token_for_each_audience(azure):
    azure.workspace.secrets = None
    with start(azure) as plugin:
        assert azure.requests == []
        for _ in range(3):
            assert signs_in(plugin) and plugin.sizes("") == {}
    assert [request.form()["scope"] for request in azure.requests_for("token")] == [
        "https://management.azure.com/.default",
        "https://storage.azure.com/.default",
    ]


def test_a_token_is_renewed_before_it_expires_and_after_it_is_refused(azure):
    azure.sign_in.lifetime = 8  # renewed halfway; the rest allows for a slow request
    azure.on("token", after=lambda: setattr(azure.sign_in, "lifetime", 3599))
    with start(azure) as plugin:
        eventually(lambda: signs_in(plugin) and len(azure.requests_for("token")) == 2)
        assert 401 not in [request.status for request in azure.requests]
        azure.sign_in.expire_tokens()
        assert signs_in(plugin)
    assert [request.status for request in azure.requests[-3:]] == [401, 200, 404]


def test_a_federated_token_is_read_anew_for_each_sign_in(azure):
    with start(azure, env=azure.sign_in.federated_env()) as plugin:
        assert signs_in(plugin)
        azure.sign_in.federated_env()
        azure.sign_in.expire_tokens()
        assert signs_in(plugin)
    assert len({request.form()["client_assertion"] for request in azure.requests_for("token")}) == 2


@pytest.mark.parametrize("old", [False, True])
def test_az_is_asked_once_for_as_long_as_its_token_lasts(azure, old):
    azure.install_tools(tools_of(azure))
    azure.sign_in.log_in_to_az(tools_of(azure), old=old)
    with start(azure, env={"TZ": "XXX+11"}) as plugin:
        assert signs_in(plugin)
        eventually(
            lambda: signs_in(plugin) and azure.requests[-1].time > azure.requests[0].time + 1
        )
        assert len(az_calls(azure)) == 1 and azure.subscription in az_calls(azure)[0]
        azure.sign_in.expire_tokens()
        azure.sign_in.log_in_to_az(tools_of(azure), old=old)
        assert signs_in(plugin)
    assert azure.requests_for("token") == []


def test_a_metadata_server_is_asked_only_if_the_settings_name_it(azure):
    url = azure.sign_in.start_metadata_server()
    with start(azure, env={"AZURE_POD_IDENTITY_AUTHORITY_HOST": url}) as plugin:
        message = error_of("refused", signs_in, plugin)
    assert "az login" in message and "metadata_server: true" in message
    assert azure.requests == []
    with start(azure, env={}, metadata_server=url) as plugin:
        assert signs_in(plugin)
    with start(azure, env={"AZURE_CLIENT_ID": "other"}, metadata_server=url) as plugin:
        assert "Identity not found" in error_of("refused", signs_in, plugin)


def test_a_failed_sign_in_says_why_and_what_to_do(azure):
    azure.install_tools(tools_of(azure))
    federated = azure.sign_in.federated_env()
    (stale := azure.folder / "stale").write_text("an.old.token")
    for env, *words in [
        (azure.env | {"AZURE_CLIENT_SECRET": "wrong"}, "AADSTS7000215", "AZURE_CLIENT_SECRET"),
        (azure.env | {"AZURE_TENANT_ID": "other.example"}, "AADSTS90002"),
        (azure.env | {"AZURE_TENANT_ID": "a/../b"}, "not a tenant's id"),
        (azure.env | {"AZURE_CLIENT_ID": azure.sign_in.secret}, "AADSTS700016"),
        ({"AZURE_CLIENT_SECRET": azure.sign_in.secret}, "AZURE_TENANT_ID is not set"),
        (federated | {"AZURE_FEDERATED_TOKEN_FILE": str(stale)}, "AADSTS700024"),
        (federated | {"AZURE_FEDERATED_TOKEN_FILE": f"{stale}2"}, "No such file"),
        (federated | {"AZURE_FEDERATED_TOKEN_FILE": "token"}, "absolute path"),
        ({}, "Please run 'az login'", azure.subscription),
    ]:
        with start(azure, env=env) as plugin:
            message = error_of("refused", signs_in, plugin)
            assert all(word in message for word in words), message
            assert not shows_a_secret(azure, message + plugin.stderr)


def test_a_sign_in_that_cannot_reach_the_service_may_pass(azure):
    azure.fail("token", times=2)
    with start(azure) as plugin:
        assert signs_in(plugin)
    azure.install_tools(tools_of(azure))
    (tools_of(azure) / "az.json").write_text(json.dumps({"error": "Max retries exceeded"}))
    with start(azure, env={}) as plugin:
        assert "Max retries" in error_of("transient", signs_in, plugin)


def test_no_token_or_key_is_shown_whatever_fails(azure):
    shown = []
    for secrets in ("sas", "key", None):
        azure.workspace.secrets = secrets
        with start(azure) as plugin:
            shown.append(json.dumps(plugin.call("check")))
            for status, kind in ((403, "refused"), (503, "transient")):
                azure.fail("upload", math.inf, status)
                shown.append(error_of(kind, plugin.stage, "a", b"1"))
                azure.heal()
            token = azure.requests_for("workspace")[-1].headers["Authorization"].split()[1]
            echo = {"error": {"code": "Odd", "message": f"What is {token}?"}}
            azure.fail("get", status=400, body=echo)
            shown.append(error_of("refused", signs_in, plugin))
            azure.offline = True
            shown.append(error_of("transient", plugin.read, "a"))
            azure.offline = False
            shown.append(plugin.stderr)
    assert not shows_a_secret(azure, "\n".join(shown))


def test_tokens_go_to_no_host_that_a_reply_or_a_variable_names(azure):
    other = bystander(azure)
    azure.workspace.link_url = azure.workspace.history_url = other.url
    azure.page_size = 1
    with start(azure, env=azure.env | {"AZURE_AUTHORITY_HOST": other.url}) as plugin:
        failed = end_of(plugin, launch(plugin, "exit 1"))
        assert failed["phase"] == "failed" and "not AzureCloud's" in failed["message"]
        azure.hold = True
        names = [plugin.call("launch", job=job(f"held-{n}")) for n in range(8)]
        assert len(plugin.call("poll", jobs=names)["jobs"]) == 8
    assert len(azure.requests_for("list")) > 1 and other.connections == 0


def test_a_datastore_in_another_cloud_gets_no_request(azure):
    azure.workspace.storage_suffix = "localhost"
    with start(azure, blob_endpoint=None) as plugin:
        assert "`blob_endpoint`" in error_of("refused", plugin.sizes, "")
    assert azure.requests_for("list_secrets") == []
