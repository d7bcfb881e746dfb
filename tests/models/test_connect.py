"""Where a chart and a key may go. Requests for other hosts are answered in this process."""

import logging
import os
import traceback

import httpx2
import openai
import pytest
from loopback import Loopback, Raw, Say, error
from scripted import ScriptedModel

import textflow_kit as tk
from textflow_kit.models.prices import price

HELLO = [{"role": "user", "content": "Hello"}]
KEY = "sk-test-0123456789"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "TEXTFLOW_API")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def anywhere(monkeypatch):
    """Stands in for every host."""
    script = Say("Hi", usage=(1000, 100))
    return Loopback(lambda _: script, dialect="openai", models=["ft:mine"]).intercept(monkeypatch)


def test_openai_gets_responses_its_key_and_no_leave_to_store(anywhere, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("TEXTFLOW_API_KEY", "for-others")
    reply = tk.connect("gpt-6-luna").reply(HELLO)
    [request] = anywhere.requests
    assert request.path == "https://api.openai.com/v1/responses"
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert request.headers["openai-organization"] == "org-1"
    assert request.body["store"] is False
    assert reply.cost == price("gpt-6-luna", tk.Usage(1000, 100)) > 0


def test_openai_chat_gets_the_newer_cap_at_once(anywhere):
    tk.connect("gpt-6-luna", api_key=KEY, api="chat", max_tokens=500).reply(HELLO)
    [request] = anywhere.requests
    assert request.body.items() >= {"max_completion_tokens": 500, "store": False}.items()


@pytest.mark.parametrize("name", ["Llama-3.1-8B", "Qwen2-VL-7B", "gpt-6-lunar"])
def test_a_name_that_openai_lacks_sends_no_chart(anywhere, name):
    with pytest.raises(tk.ModelError, match="no model named.*base_url"):
        tk.connect(name, api_key=KEY)
    assert [(r.path, r.body) for r in anywhere.requests] == [
        ("https://api.openai.com/v1/models", {})
    ]


def test_a_model_newer_than_the_openai_package_works(anywhere):
    assert tk.connect("ft:mine", api_key=KEY).reply(HELLO).text == "Hi"


def test_without_a_key_nothing_is_sent(anywhere, monkeypatch):
    monkeypatch.setenv("TEXTFLOW_API_KEY", "for-others")
    with pytest.raises(tk.ModelError, match="OPENAI_API_KEY.*base_url.*'local'"):
        tk.connect("gpt-6-luna")
    assert anywhere.requests == []


@pytest.mark.parametrize("from_environment", [False, True])
@pytest.mark.parametrize("own_key", [None, "own-key"])
@pytest.mark.parametrize(
    "url", ["http://localhost/v1", "http://api.openai.com/v1", "https://api.openai.com.example/v1"]
)
def test_nothing_meant_for_openai_goes_elsewhere(
    anywhere, monkeypatch, url, own_key, from_environment
):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Team: {KEY}\nauthorization: Bearer {KEY}")
    options = {"base_url": url, "api_key": own_key}
    if from_environment:
        monkeypatch.setenv("OPENAI_BASE_URL", options.pop("base_url"))
        monkeypatch.setenv("TEXTFLOW_API_KEY", options.pop("api_key") or "")
    tk.connect("gpt-6-luna", **options).reply(HELLO)
    [request] = anywhere.requests
    assert request.path == f"{url}/chat/completions"
    assert KEY not in str(request.headers)
    assert request.headers.get("authorization") == (own_key and f"Bearer {own_key}")


def test_a_key_is_in_no_error_log_setting_or_recording(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with Loopback("Hi", error(400, f"Bad {KEY}", code="content_filter"), key=KEY) as server:
        model = tk.record(tk.connect("m", base_url=server.url, api_key=KEY), tmp_path / "r.jsonl")
        run = tk.ask("graph TD; A-->B", "Why?", model=model, strategy="plain")
        model.reply(HELLO)
        with pytest.raises(tk.ModelError, match="Incorrect API key") as caught:
            tk.connect("m", base_url=server.url, api_key=f"{KEY}-old").reply(HELLO)
    shown = [traceback.format_exception(caught.value), caplog.text, model, run.to_dict()]
    assert KEY not in f"{shown} {(tmp_path / 'r.jsonl').read_bytes()}"
    assert caught.value.__context__ is None


def test_secrets_in_the_url_are_sent_and_not_shown():
    with Loopback(error(404, f"No {KEY} or hunter2000")) as server:
        url = server.url.replace("//", "//me:hunter2000@") + f"?key={KEY}"
        model = tk.connect("m", base_url=url)
        with pytest.raises(tk.ModelError, match=r"No \[hidden\] or \[hidden\]"):
            model.reply(HELLO)
    assert model.settings["base_url"] == server.url
    assert server.requests[0].path == f"/v1/chat/completions?key={KEY}"
    assert server.requests[0].headers["authorization"].startswith("Basic ")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_ignores_the_environments_proxy(monkeypatch, host):
    with Loopback("Direct") as server, Loopback("Proxied") as proxy:
        for name in ("HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        direct = tk.connect("m", base_url=server.url.replace("127.0.0.1", host))
        assert direct.reply(HELLO).text == "Direct"
        assert tk.connect("m", base_url="http://models.invalid/v1").reply(HELLO).text == "Proxied"


def test_a_redirect_is_not_followed():
    with Loopback("Hi") as other:
        moved = Raw(b"", 307, {"Location": f"{other.url}/chat/completions"})
        with Loopback(moved) as server, pytest.raises(tk.ModelError, match="307"):
            tk.connect("m", base_url=server.url).reply(HELLO)
    assert other.requests == []


@pytest.mark.parametrize("ending", ["/", "/chat/completions", " "])
def test_a_url_as_people_paste_it(ending):
    with Loopback("Hi") as server:
        assert tk.connect("qwen3.gguf", base_url=server.url + ending).reply(HELLO).text == "Hi"


def test_a_users_client_keeps_its_headers_and_adds_no_retries():
    with Loopback(error(500), "Hi") as server:
        http = httpx2.Client(trust_env=False)
        headers = {"X-Team": "a"}
        with openai.OpenAI(
            base_url=server.url, api_key=KEY, default_headers=headers, http_client=http
        ) as client:
            model = tk.connect("m", client=client, retries=0)
            with pytest.raises(tk.ModelError, match="500"):
                model.reply(HELLO)
            assert model.reply(HELLO).text == "Hi"
    assert [request.headers["x-team"] for request in server.requests] == ["a", "a"]


def test_an_azure_client_routes_to_its_deployment():
    def answer(request):
        return httpx2.Response(200, json={"choices": [{"message": {"content": request.url.path}}]})

    client = openai.AzureOpenAI(
        azure_endpoint="https://mine.invalid",
        api_key=KEY,
        api_version="2024-10-21",
        http_client=httpx2.Client(transport=httpx2.MockTransport(answer)),
    )
    reply = tk.connect("prod", client=client).reply(HELLO)
    assert reply.text == "/openai/deployments/prod/chat/completions"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("missing.GGUF", {}, "no model file"),
        ("local", {"base_url": "http://localhost/v1"}, "name its model"),
        ("replay", {"temperature": 1}, "temperature"),
        ("m", {"base_url": "localhost:11434"}, "no web address"),
        ("m", {"base_url": ""}, "no web address"),
        ("m", {"base_url": "http://localhost", "api": "legacy"}, "'chat' or 'responses'"),
        ("m", {"base_url": "http://localhost", "api_key": f"{KEY}…"}, "Copy it again"),
        ("m", {"base_url": "http://localhost", "extra_headers": {"k": KEY}}, "no setting"),
        ("m", {"base_url": "http://localhost", "apikey": KEY}, "no setting"),
        ("m", {"base_url": "http://localhost", "stream": True}, "no setting"),
        ("gpt-6-luna", {"baseurl": "http://localhost"}, "no setting"),
        ("gpt-6-luna", {"api_base": "http://localhost"}, "no setting"),
    ],
)
def test_mistakes_are_named_before_anything_is_sent(anywhere, monkeypatch, name, options, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(tk.ModelError, match=words) as caught:
        tk.connect(name, **options)
    assert KEY not in str(caught.value)
    assert anywhere.requests == []


def test_the_default_stays_on_this_machine_whatever_the_environment(anywhere, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://models.invalid/v1")
    assert type(tk.connect()).__name__ == "LocalModel"
    assert anywhere.requests == []


def test_a_model_is_returned_as_it_is():
    model = ScriptedModel()
    assert tk.connect(model, base_url=None, api=None) is model


def test_a_price_counts_cached_tokens_once():
    # OpenAI's list price for GPT-4o: $2.50 in, $1.25 cached and $10 out, per million tokens.
    usage = tk.Usage(1_000_000, 100_000, cached_tokens=400_000, reasoning_tokens=50_000)
    assert price("gpt-4o", usage) == pytest.approx(1.5 + 0.5 + 1)
    assert price("openai/gpt-4o", tk.Usage(1_000_000, 0, None, None, None)) == 2.5


def test_an_unknown_price_is_unknown(anywhere):
    usage = tk.Usage(1000, 100)
    assert price("deepseek-r1:8b", usage) is None
    assert price("gpt-4o", tk.Usage(None, None)) is None
    assert price("gpt-4o", tk.Usage(10, 1, cached_tokens=99)) is None
    assert price("deepseek/deepseek-chat", usage) > 0
    assert price("claude-sonnet-4-5", usage) > 0
    for url in ("http://localhost:11434/v1", "https://models.invalid/v1"):
        assert tk.connect("gpt-4o", base_url=url).reply(HELLO).cost is None
    assert tk.connect("deepseek-chat", base_url="https://api.deepseek.com/v1").price(usage) > 0
