import pyarrow.parquet as pq
import pytest

from mirror_core.collect import keys
from mirror_core.runtime.addresses import is_public

KEY = "sk-made/up+0123456789abcdef"


@pytest.fixture(autouse=True)
def environment(monkeypatch, other_server):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: ambient\nauthorization: Bearer ambient")
    for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
        monkeypatch.setenv(name, other_server.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("MY_KEY", KEY)


@pytest.mark.parametrize(
    ("options", "sent"), [([], None), (["--key-env=MY_KEY"], [f"Bearer {KEY}"])]
)
def test_only_the_named_key_leaves_the_environment(
    run_collect, server, other_server, options, sent
):
    assert run_collect(*options, responses=1).exit_code == 0
    assert (len(server.requests), other_server.requests) == (6, [])
    for request in server.requests:
        assert request.headers.get_all("Authorization") == sent
        assert "ambient" not in f"{request.headers} {request.body}"


@pytest.mark.parametrize("status", [302, 307, 308])
def test_a_redirect_is_not_followed(run_collect, server, other_server, status):
    server.respond = lambda request: (status, b"", {"Location": other_server.url})
    result = run_collect("--key-env=MY_KEY")
    assert (result.exit_code, other_server.requests) == (2, [])
    assert f"redirects to {other_server.url}" in result.stderr


@pytest.mark.parametrize("status", [200, 307, 400, 401, 403, 404, 429, 500])
@pytest.mark.parametrize("echo", [KEY, KEY.replace("/", "%2F"), f"sk-***{KEY[-10:]}"])
def test_a_key_echoed_in_an_error_is_not_shown(run_collect, server, status, echo):
    server.respond = lambda request: (status, {"error": f"Bad {echo}."}, {"Location": f"/?{echo}"})
    result = run_collect("--key-env=MY_KEY")
    assert result.exit_code == 2
    assert KEY[-8:] not in result.output


def test_a_key_echoed_in_a_response_is_not_saved(run_collect, server, output):
    journals = []

    def respond(request):
        journals.extend(path.read_text() for path in output.parent.glob("*.journal"))
        choice = {"message": {"content": f"You sent {KEY}."}, "finish_reason": KEY}
        return (200, {"model": KEY, "choices": [choice]}, {})

    server.respond = respond
    result = run_collect("--key-env=MY_KEY", "--concurrency=1", responses=1)
    table = pq.read_table(output)
    assert table["response"].to_pylist() == ["You sent [key]."] * 6
    assert journals
    assert KEY not in f"{result.output} {journals} {table.to_pylist()} {table.schema.metadata}"


def test_a_placeholder_key_does_not_alter_responses(run_collect, output, monkeypatch):
    monkeypatch.setenv("MY_KEY", "reply")
    run_collect("--key-env=MY_KEY", parameters={"w": 1}, responses=1)
    assert pq.read_table(output)["response"].to_pylist() == ["reply 0.0"]


@pytest.mark.parametrize("name", [KEY, "BROKEN_KEY"])
def test_an_unusable_key_is_refused_without_being_shown(run_collect, server, monkeypatch, name):
    monkeypatch.setenv("BROKEN_KEY", f"{KEY}\nmore")
    result = run_collect("--key-env", name)
    assert (result.exit_code, server.requests) == (2, [])
    assert KEY not in result.output


@pytest.mark.parametrize(
    ("options", "exit_code"),
    [(["--key-env=MY_KEY"], 2), (["--key-env=MY_KEY", "--allow-http"], 0), ([], 0)],
)
def test_a_key_goes_to_a_public_host_only_encrypted(
    run_collect, server, monkeypatch, options, exit_code
):
    monkeypatch.setattr(keys, "is_public", lambda host: True)
    assert run_collect(*options, responses=1).exit_code == exit_code
    assert bool(server.requests) == (exit_code == 0)


def test_hosts_are_classified_by_name_alone():
    private = ["localhost", "127.0.0.1", "::1", "10.0.0.7", "100.64.0.7", "vllm", "gpu.internal"]
    assert list(filter(is_public, [*private, "api.example.com"])) == ["api.example.com"]
