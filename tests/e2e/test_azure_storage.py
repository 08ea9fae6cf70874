"""The store in Blob Storage. Azurite checks the signatures and checksums."""

import math
import random
import threading

import pytest
from harness import eventually
from plugin_driver import MIB, error_of, start

LARGE = random.Random(1).randbytes(13 * MIB)  # four blocks


def way_of(request):
    return "sas" if "sig" in request.query else request.headers["Authorization"].split()[0]


def blocks_sent(azure):
    return [r for r in azure.requests_for("upload") if r.query.get("comp") == "block"]


@pytest.mark.parametrize("secrets, way", [("sas", "sas"), ("key", "SharedKey"), (None, "Bearer")])
def test_objects_come_back_whole_by_each_kind_of_access(azure, secrets, way):
    azure.workspace.secrets = secrets
    objects = {"a/empty": b"", "a/b c+é&<%41>": b"odd", "large": LARGE[: 5 * MIB]}
    with start(azure) as plugin:
        plugin.stage("a/empty", b"replaced")
        for key, data in objects.items():
            plugin.stage(key, data)
        assert plugin.sizes("") == {key: len(data) for key, data in objects.items()}
        assert plugin.sizes("a/b c+é&") == {"a/b c+é&<%41>": 3}
        assert {key: plugin.read(key) for key in objects} == objects
        assert plugin.read("absent") is None
        plugin.call("remove", keys=["absent", "a/empty", "a/b c+é&<%41>"])
    assert azure.objects() == {"jobctl/large": objects["large"]}
    assert {way_of(r) for r in azure.requests if azure.is_for_blobs(r)} == {way}
    assert len(azure.requests_for("datastore", "list_secrets")) <= 3


def test_azurite_refuses_a_wrong_signature(azure, monkeypatch):
    azure.workspace.secrets, azure.blobs.has_role = "key", False
    monkeypatch.setattr(azure.blobs.azurite, "key", "d3Jvbmcga2V5")
    with start(azure) as plugin:
        assert "sync-keys" in error_of("refused", plugin.stage, "a", b"1")
    first = azure.requests_for("upload")[0]
    assert (way_of(first), first.status, azure.objects()) == ("SharedKey", 403, {})


def test_another_kind_of_access_takes_over_from_one_that_is_denied(azure):
    azure.blobs.sas_permissions = "rcwl"
    with start(azure) as plugin:
        plugin.stage("a", b"1")
        plugin.call("remove", keys=["a"])
        assert [way_of(r) for r in azure.requests_for("delete")] == ["sas", "SharedKey"]
        azure.blobs.allows_keys = False
        plugin.stage("b", b"2")
        assert way_of(azure.requests[-1]) == "Bearer"
        azure.blobs.has_role = False
        assert "Storage Blob Data Contributor" in error_of("refused", plugin.stage, "c", b"3")
    assert azure.objects() == {"jobctl/b": b"2"}


def test_an_account_that_may_not_see_the_secret_uses_its_own_role(azure):
    azure.denied.add("list_secrets")
    with start(azure) as plugin:
        plugin.stage("a", b"1")
        assert plugin.read("a") == b"1"
    assert len(azure.requests_for("list_secrets")) == 2


def test_a_sas_is_renewed_before_it_expires_and_after_it_is_revoked(azure):
    azure.blobs.sas_lifetime = 10  # renewed halfway; the rest allows for a slow request
    with start(azure) as plugin:
        eventually(lambda: plugin.sizes("") == {} and len(azure.blobs.given_signatures) == 2)
        assert {request.status for request in azure.requests} == {200}
        azure.blobs.revoke_sas()
        assert plugin.sizes("") == {}
    assert {way_of(request) for request in azure.requests_for("list_objects")} == {"sas"}


def test_listing_follows_empty_pages_and_hides_folders_and_other_prefixes(azure):
    azure.page_size, azure.empty_pages = 2, True
    for n in range(7):
        azure.put(f"jobctl/many/{n}", b"x" * n)
    azure.bucket.put("jobctl/many/folder", b"", is_folder=True)
    azure.put("elsewhere/many/1", b"")
    with start(azure) as plugin:
        assert plugin.sizes("many/") == {f"many/{n}": n for n in range(7)}
    assert len(azure.requests_for("list_objects")) == 8


def test_an_upload_goes_on_after_the_plugin_is_killed(azure):
    reached, killed = threading.Event(), threading.Event()
    azure.on("upload")
    azure.on("upload", after=lambda: (reached.set(), killed.wait(60)))
    with start(azure) as plugin:
        plugin.send("stage", **plugin.upload("large", LARGE))
        assert reached.wait(60)
    killed.set()
    with start(azure) as plugin:
        assert plugin.sizes("") == {} and len(blocks_sent(azure)) == 2
        plugin.stage("large", LARGE)
        plugin.stage("large", LARGE)
    assert len(blocks_sent(azure)) == 4
    assert azure.objects() == {"jobctl/large": LARGE}


def test_blocks_of_other_content_are_not_taken_for_sent(azure):
    other = LARGE[: 4 * MIB] + bytes(MIB)
    with start(azure) as plugin:
        plugin.stage("large", LARGE[: 5 * MIB])
        plugin.stage("large", other)
    assert azure.objects() == {"jobctl/large": other} and len(blocks_sent(azure)) == 3


def test_an_upload_reports_progress_through_faults(azure):
    azure.on("upload", after=lambda: azure.fail("upload", retry_after=1))
    azure.on("upload", after=lambda: azure.lose_reply("upload"))
    with start(azure) as plugin:
        plugin.stage("large", LARGE)
        done = [report["done"] for report in plugin.progress if "done" in report]
    assert 4 * MIB in done and done == sorted(done)
    assert [request.status for request in blocks_sent(azure)] == [201, 503, None, 201, 201, 201]
    assert azure.objects() == {"jobctl/large": LARGE}


def test_bytes_that_are_damaged_on_the_way_are_never_taken(azure):
    def damage(request):
        request.body = b"?" + request.body[1:]

    with start(azure) as plugin:
        for data in (b"small", LARGE[: 5 * MIB]):
            azure.on("upload", before=damage)
            plugin.stage("a", data)
            assert azure.objects() == {"jobctl/a": data}
            azure.blobs.damaged_downloads = 1
            assert "checksum" in error_of("transient", plugin.read, "a")
        assert list(plugin.folder.glob("read-*")) == []
    assert [request.status for request in azure.requests_for("upload")].count(400) == 2


def test_a_file_that_is_not_what_was_promised_is_not_stored(azure):
    with start(azure) as plugin:
        for data in (b"small", LARGE[: 5 * MIB]):
            for change in ({"sha256": "0" * 64}, {"size": len(data) - 1}):
                request = plugin.upload("a", data) | change
                assert "changed while" in error_of("refused", plugin.call, "stage", **request)
        assert "not a key" in error_of("invalid", plugin.stage, "../out", b"")
    assert azure.objects() == {}


def test_a_missing_container_or_a_login_page_is_not_taken_for_an_answer(azure):
    with start(azure) as plugin:
        for operation in ("list_objects", "download", "upload"):
            azure.fail(operation, math.inf, 200, "<html>Welcome to the hotel</html>")
        assert "proxy" in error_of("transient", plugin.sizes, "")
        assert "proxy" in error_of("transient", plugin.read, "a")
        assert "proxy" in error_of("transient", plugin.stage, "a", b"1")
        azure.heal()
        azure.blobs.remove_containers()
        assert "another `datastore`" in error_of("refused", plugin.read, "a")
        assert "ContainerNotFound" in error_of("refused", plugin.call, "remove", keys=["a", "b"])
