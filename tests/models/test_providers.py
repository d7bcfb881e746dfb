"""Each provider as the loopback server imitates it. No request leaves this process."""

import pytest
from click.testing import CliRunner
from loopback import DIALECTS, Loopback, Raw, Say, call
from PIL import Image

import textflow_kit as tk
from textflow_kit.cli import main
from textflow_kit.models.model import TooLongError

CHART = "graph TD; A-->B; A-->C;"
HELLO = [{"role": "user", "content": "Hello"}]
KEY = "k3y-0123456789"
ADDRESSES = {
    "openai": "https://api.openai.com/v1",
    "azure": "https://mine.openai.azure.com",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai/",
}


@pytest.fixture
def provider(monkeypatch):
    """A model at an imitated provider, and that provider."""
    for name in ("TEXTFLOW_API_KEY", "TEXTFLOW_READER_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)

    def make(dialect, script, name="gpt-6-luna", url=None, settings=None, **options):
        server = Loopback(script, dialect=dialect, **options).intercept(monkeypatch)
        url = url or ADDRESSES.get(dialect, "http://localhost/v1")
        return tk.connect(name, base_url=url, **{"api_key": KEY, **(settings or {})}), server

    return make


def two_calls_then_answer(request):
    if request.tools and request.messages[-1]["role"] != "tool":
        return [call("get_number_of_nodes"), call("get_number_of_edges")]
    return "3"


def picture(tiles):
    return Image.new("RGB", (20, 1792 * tiles + 256), "white")


@pytest.mark.parametrize("strategy", ["plain", "tools", "textflow", "lean", "image"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_strategy_gets_an_answer_from_every_provider(provider, dialect, strategy):
    model, server = provider(dialect, two_calls_then_answer, context=8192)
    chart = picture(1) if strategy == "image" else CHART
    for _ in range(2):
        server.refusals.clear()
        run = tk.ask(chart, "How many nodes are there?", model=model, strategy=strategy)
        assert run.outcome == "answered"
    assert server.refusals == []  # what the first run learnt is kept


@pytest.mark.parametrize("dialect", ["bedrock", "claude"])
def test_results_reach_a_model_that_takes_no_calls_without_tools(provider, dialect):
    model, server = provider(dialect, two_calls_then_answer)
    run = tk.ask(CHART, "How many?", model=model, strategy="textflow")
    last = server.answered[-1]
    assert last.tools == []
    assert all(result.text in last.messages[-1]["content"] for result in run.steps[0].results)


def test_claude_goes_on_when_the_tools_change(provider):
    model, _ = provider("claude", two_calls_then_answer)
    tools = tk.graph_tools(tk.parse(CHART))
    reply = model.reply(HELLO, tools)
    messages = [*HELLO, reply.message, *map(tools.run, reply.tool_calls)]
    assert model.reply(messages, tools.only("get_number_of_nodes")).text == "3"


def test_a_model_without_a_system_role_is_told_the_rules_by_the_user(provider):
    refusal = Raw({"message": "System role not supported"}, 400)
    model, server = provider("vllm", lambda r: refusal if len(r.messages) > 1 else "3")
    run = tk.ask(CHART, "How many?", model=model, strategy="plain")
    [sent] = server.answered[0].messages
    assert all(message["content"] in sent["content"] for message in run.messages[:2])


@pytest.mark.parametrize(
    ("path", "sent"),
    [
        ("/", "/openai/v1/responses"),
        ("/openai/v1/", "/openai/v1/responses"),
        ("/openai/deployments/x?api-version=2024-10-21", "/openai/deployments/x/chat/completions"),
    ],
)
def test_azure_is_sent_the_api_that_it_has_and_no_leave_to_store(provider, monkeypatch, path, sent):
    model, server = provider("azure", "Hi", url=ADDRESSES["azure"] + path)
    try:
        model.reply(HELLO)
    except tk.ModelError:
        assert "deployments" in path  # the loopback server has only the newer addresses
    [request] = server.requests
    assert request.path.partition("?")[0] == ADDRESSES["azure"] + sent
    assert (request.body["store"], request.headers["api-key"]) == (False, KEY)


def test_gemini_without_a_key_names_the_variable(provider):
    model, _ = provider("gemini", "Hi", key=KEY, settings={"api_key": None})
    with pytest.raises(tk.ModelError, match="TEXTFLOW_API_KEY") as caught:
        model.reply(HELLO)
    assert type(caught.value) is tk.ModelError


# Prompts that do not fit


@pytest.mark.parametrize("strategy", ["plain", "tools"])
def test_ollama_is_too_long_exactly_when_it_dropped_something(provider, strategy):
    outcomes = []
    for nodes in range(5, 700, 45):
        chart = "graph TD\n" + "".join(
            f"N{n}[Check the order] --> N{n + 1}\n" for n in range(nodes)
        )
        runs = []
        for context in (4096, 10**6):
            model, server = provider("ollama", two_calls_then_answer, context=context)
            run = tk.ask(chart, "How many?", model=model, strategy=strategy)
            runs.append((run, [r.usage[0] for r in server.answered if "max_tokens" not in r.body]))
        (small, read), (large, whole) = runs
        assert large.outcome == "answered"
        assert small.outcome == ("answered" if read == whole else "too_long")
        outcomes.append(small.outcome)
    assert set(outcomes) == {"answered", "too_long"}


@pytest.mark.parametrize("image_tokens", [256, 768])
@pytest.mark.parametrize(("tiles", "outcome"), [(1, "answered"), (4, "answered"), (6, "too_long")])
def test_a_tile_that_ollama_dropped_is_noticed(provider, tiles, outcome, image_tokens):
    model, _ = provider("ollama", lambda _: "3", context=4096, image_tokens=image_tokens)
    assert tk.ask(picture(tiles), "How many?", model=model, strategy="image").outcome == outcome


@pytest.mark.parametrize("dialect", ["vllm", "groq", "mistral"])
def test_too_many_tiles_are_told(provider, dialect):
    model, _ = provider(dialect, "3")
    run = tk.ask(picture(9), "How many?", model=model, strategy="image")
    assert run.outcome == "too_long"
    assert "limit on images" in run.notes[-1]


def test_lm_studios_overflow_is_too_long(provider):
    model, _ = provider("lmstudio", "3", context=5)
    with pytest.raises(TooLongError):
        model.reply(HELLO)


# Prices


def cost_of(provider, name, url, usage=None, settings=None, **answer):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 10_000, **(usage or {})}
    raw = Raw({"choices": [{"message": {"content": "3"}}], "usage": usage, **answer})
    model, _ = provider("generic", raw, name, url, {"api": "chat", **(settings or {})})
    return model.reply(HELLO).cost


@pytest.mark.parametrize(
    ("host", "asked", "served", "factor"),
    [
        ("api", None, "default", 1),
        ("api", None, "priority", 2.5),
        ("api", "priority", "default", 1),
        ("api", "flex", None, 0.5),
        ("eu.api", None, None, 1.1),
    ],
)
def test_a_tier_and_a_region_have_their_own_prices(provider, host, asked, served, factor):
    # OpenAI's list price for GPT-5.5 is $5 in and $30 out, per million tokens.
    url, settings = f"https://{host}.openai.com/v1", {"service_tier": asked}
    cost = cost_of(provider, "gpt-5.5", url, settings=settings, service_tier=served)
    assert cost == pytest.approx(0.8 * factor)


def test_a_stated_cost_is_used(provider):
    url = "https://openrouter.ai/api/v1"
    assert cost_of(provider, "any/model", url, {"cost": 0.25}) == 0.25
    own_key = {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}
    assert cost_of(provider, "any/model", url, own_key) == 5.25


def test_names_that_a_provider_gives_its_models_are_priced(provider):
    listed = cost_of(provider, "gemini-3.5-flash", ADDRESSES["gemini"])
    assert cost_of(provider, "models/gemini-3.5-flash", ADDRESSES["gemini"]) == listed > 0
    assert cost_of(provider, "prod", ADDRESSES["azure"], model="gpt-5.5") == pytest.approx(0.8)


# Secrets


@pytest.mark.parametrize(
    "settings",
    [
        {"extra_body": {"api_key": KEY}},
        {"authorization": f"Bearer {KEY}"},
        {"password": KEY},
        {"credentials": {"user": "ada", "value": KEY}},
        {"extra_body": {"headers": {"X-Team": KEY}}},
        {"config": f'{{"api_key": "{KEY}"}}'},
        {"dsn": f"Server=db;Pwd={KEY};"},
        {"data_sources": [{"parameters": {"authentication": {"key": KEY}}}]},
        {"extra_body": {"api_base": f"https://ada:{KEY}@proxy.invalid/v1"}},
        {"metadata": {"hook": f"https://proxy.invalid/?token={KEY}"}},
    ],
)
def test_a_secret_in_a_setting_is_sent_but_never_stored_or_shown(monkeypatch, settings):
    def echo(_, path, headers, content):
        return Raw({"error": {"message": f"Bad request: {content.decode()}"}}, 400)

    monkeypatch.setattr(Loopback, "answer", echo)
    with Loopback() as server:
        model = tk.connect("m", base_url=server.url, max_tokens=5, **settings)
        with pytest.raises(tk.ModelError, match=r"\[hidden\]") as caught:
            model.reply(HELLO)
    assert KEY in str(model.body(tk.models.model.Request(HELLO)))
    assert KEY not in f"{model.settings} {caught.value}"
    assert model.settings["max_tokens"] == 5


@pytest.mark.parametrize(
    ("reader_host", "reader_key", "sent"),
    [("one", None, KEY), ("two", None, None), ("two", "its-own", "its-own")],
)
def test_the_readers_host_does_not_get_the_other_hosts_key(
    provider, monkeypatch, tmp_path, reader_host, reader_key, sent
):
    _, server = provider("generic", lambda r: Say(f"```mermaid\n{CHART}\n```" if r.images else "3"))
    picture(1).save(file := tmp_path / "chart.png")
    words = "How? --strategy plain --model m --base-url http://one.invalid/v1 --reader r "
    words += f"--reader-base-url http://{reader_host}.invalid/v1"
    keys = {"TEXTFLOW_API_KEY": KEY, "TEXTFLOW_READER_API_KEY": reader_key}
    assert CliRunner().invoke(main, ["ask", str(file), *words.split()], env=keys).exit_code == 0
    got = {r.body["model"]: r.headers.get("authorization") for r in server.requests}
    assert got == {"m": f"Bearer {KEY}", "r": sent and f"Bearer {sent}"}
