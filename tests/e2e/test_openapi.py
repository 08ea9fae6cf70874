"""Holds docs/openapi.yaml against the daemon."""

import json
from urllib.parse import urlencode

import yaml
from harness import ROOT
from jsonschema import Draft202012Validator
from port import Port
from test_notebooks import run_by_hand

DOCUMENT = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
BASE = "/api/v1/"


def resolved(node):
    """With references followed and each allOf made into one schema."""
    if isinstance(node, list):
        return [resolved(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, components, kind, name = node["$ref"].split("/")
        return resolved(DOCUMENT[components][kind][name])
    if "allOf" in node:
        parts = resolved(node["allOf"])
        return {
            "type": "object",
            "required": [name for part in parts for name in part.get("required", [])],
            "properties": {k: v for part in parts for k, v in part["properties"].items()},
        }
    return {key: resolved(value) for key, value in node.items()}


def closed(schema):
    """Clients must bear with new members, but the file must name every one."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    limits = {"type": "object", "additionalProperties": False} if "properties" in schema else {}
    return limits | {key: closed(value) for key, value in schema.items()}


def validate(value, schema):
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(closed(schema)).validate(value)


OPERATIONS = {
    (method.upper(), path): resolved(item[method])
    for path, item in DOCUMENT["paths"].items()
    for method in item
    if method != "parameters"
}


def arguments_of(operation):
    if "requestBody" in operation:
        return operation["requestBody"]["content"]["application/json"]["schema"]
    parameters = operation.get("parameters", [])
    return {
        "properties": {parameter["name"]: parameter["schema"] for parameter in parameters},
        "required": [parameter["name"] for parameter in parameters if parameter.get("required")],
    }


def test_the_file_and_the_daemon_have_the_same_routes_and_arguments(user):
    served = {
        (r["method"], BASE + r["path"]): set(r["arguments"]) for r in Port(user).get("routes")
    }
    described = {key: set(arguments_of(value)["properties"]) for key, value in OPERATIONS.items()}
    assert described == served | {("GET", "/metrics"): set()}


def test_real_answers_of_every_route_fit_their_schemas(user, example):
    user.set_gpus([{"uuid": "GPU-o"}])
    user.use(example)
    port = Port(user)
    answered = set()

    def call(route, subject="last", status=200, /, **arguments):
        method, path = route.split()
        path = path if path.startswith("/") else BASE + path
        operation = OPERATIONS[method, path]
        validate(arguments, arguments_of(operation))
        target, body = path.format(id=subject), json.dumps(arguments)
        if method == "GET":
            query = {k: json.dumps(v) if isinstance(v, bool) else v for k, v in arguments.items()}
            target, body = f"{target}?{urlencode(query)}", None
        with port.connection() as connection:
            connection.request(method, target, body, port.bearer)
            answer = connection.getresponse()
            assert answer.status == status, answer.read()
            described = operation["responses"]["200" if status == 200 else "default"]
            own_headers = {name for name in answer.headers if name.startswith("jobctl-")}
            assert own_headers == set(described.get("headers", []))
            schema = described["content"][answer.headers.get_content_type()].get("schema")
            value = json.load(answer) if schema else None
        validate(value, schema or {})
        if status == 200:
            answered.add((method, path))
        return value

    shell = {"cwd": str(user.project), "env": user.env}
    script = "echo step=1 loss=0.{seed}; echo step=1 acc=nan; echo x > note; ln -s note link"
    jobs = [
        {"command": script, "seeds": 2, "params": {"lr": "1"}, "group": "g"},
        {"command": "sleep 1.5; echo loss=3", "gpus": 1},
        {"command": "echo loss=4", "provider": "cloud"},
        {"command": "false"},
    ]
    first, second, on_card, remote, failed = call("POST runs", jobs=jobs, **shell)["runs"]
    call("POST runs", jobs=jobs, dry_run=True, **shell)
    call("GET runs", sort="name", order="desc")
    assert call("POST wait", all=True)["unsuccessful"]
    for run in (first, on_card, remote, failed):
        for route in (
            "",
            "/fingerprint",
            "/metrics",
            "/curves",
            "/telemetry",
            "/log",
            "/artifacts",
        ):
            call("GET runs/{id}" + route, run)
    paths = {a["name"]: a["path"] for a in call("GET runs/{id}/artifacts", first)["artifacts"]}
    call("GET runs/{id}/file", first, path=paths["note"], inline=True)
    call("GET runs/{id}", "none", 404)
    assert call("GET rank", metric="loss", by="provider")["unranked"]
    call("GET rank", metric="loss", format="csv")
    assert call("GET diff", a=first, b=on_card)["differences"]
    assert call("GET explain", a=first, b=on_card)["findings"]
    assert call("GET explain", a=first)["b"] is None
    pair = {"a": first, "b": second}
    while waiting := call("POST verify", **pair, **shell)["verification"]["waiting"]:
        call("POST wait", runs=waiting)
    assert call("GET explain", **pair)["verification"]["outcome"] == "confirmed"
    call("GET upload", token="none")

    exported = call("POST runs", jobs=[{"command": "echo loss=1"}], export=True, **shell)
    call("POST import", "", 400, file="relative")
    (user.project / "job.ipynb").write_text(exported["notebook"])
    call("POST import", file=str(run_by_hand(user)[1]), name="imported")
    call("POST wait", all=True)

    call("POST pause")
    (again,) = call("POST runs/{id}/rerun", first)["runs"]
    call("POST priority", runs=[again, first], priority=2)
    call("POST cancel", runs=[again])
    sweep = {
        "method": "grid",
        "command": ["sh", "-c", "echo loss=${1#--x=}", "sh", "${args}"],
        "metric": {"name": "loss"},
        "parameters": {"x": {"values": [1, 2, 3]}},
    }
    started = call("POST sweeps", sweep=sweep, **shell)["id"]
    call("GET sweeps/{id}", started)
    call("POST sweeps/{id}/pause", started)
    call("POST sweeps/{id}/resume", started)
    call("POST resume")
    ended = call("GET sweeps/{id}", started, wait=60)
    assert ended["winner"] and [trial["provider"] for trial in ended["trials"]] == ["local"] * 3
    assert all(trial["ended_at"] > ended["started_at"] for trial in ended["trials"])
    call("POST pause")
    cancelled = call("POST sweeps", sweep=sweep, **shell)["id"]
    call("POST sweeps/{id}/cancel", cancelled)
    call("POST resume")
    broken = call("POST sweeps", sweep=sweep | {"command": ["false"], "run_cap": 1}, **shell)["id"]
    call("GET sweeps/{id}", broken, wait=60, brief=True)
    call("POST sweeps/{id}/retry", broken, env=user.env)

    for route in (
        "sweeps",
        "columns",
        "status",
        "providers",
        "spending",
        "events",
        "routes",
        "/metrics",
    ):
        call("GET " + route)
    call("POST providers/check", env=user.env)
    call("POST pin", runs=[first])
    assert call("POST remove", runs=[first, second])["kept"]
    call("POST unpin", runs=[first])
    assert call("POST gc", older_than=0, group="g")["freed"]
    call("POST dashboard")
    call("POST dashboard/close")
    assert answered == set(OPERATIONS)
