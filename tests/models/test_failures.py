"""Which errors stop a study, which lose one question, and which are waited out."""

import email.utils
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from loopback import DROP, GARBAGE, TORN, Hang, Loopback, Raw, error, faulty

import textflow_kit as tk
from textflow_kit.models import endpoint
from textflow_kit.models.model import ModelError, TooLongError, TransportError

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def clock(monkeypatch):
    """A clock that only the endpoint's sleeping moves."""

    class Clock:
        now = 0.0
        perf_counter = staticmethod(time.perf_counter)

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += max(seconds, 1e-6)

    monkeypatch.setattr(endpoint, "time", Clock())
    return endpoint.time


def connect(server, **options):
    return tk.connect("model", base_url=server.url, **options)


def wrapped(status, raw):
    """As OpenRouter passes on its provider's error."""
    return error(status, "Provider returned error", code=status, metadata={"raw": json.dumps(raw)})


def raised(model):
    with pytest.raises(ModelError) as caught:
        model.reply(HELLO)
    return caught.value


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (error(429, "No quota.", type="insufficient_quota"), ModelError, "No quota."),
        (error(429, code="credit_balance_exhausted"), ModelError, "429"),
        (error(429, code="project_spend_limit_exceeded"), ModelError, "429"),
        (error(429, code="organization_usage_limit_exceeded"), ModelError, "429"),
        (error(402, "Insufficient credits"), ModelError, "Insufficient credits"),
        (error(200, "Insufficient credits", code=402), ModelError, "Insufficient credits"),
        (error(429, headers={"Retry-After": "86400"}), ModelError, "Try again later"),
        (error(429, "Quota exceeded for metric: requests, limit: 0"), ModelError, "no quota"),
        (error(429, details=[{"quotaId": "RequestsPerDayPerProject"}]), ModelError, "no quota"),
        (error(400, "You have reached your specified API usage limits."), ModelError, "no quota"),
        (error(404, "No endpoints found that support tool use."), ModelError, "`plain`"),
        (error(404, "No endpoints found that support image input"), ModelError, "vision model"),
        (error(400, "At most 0 image(s) may be provided."), ModelError, "vision model"),
        (Raw({"error": "Unexpected endpoint or method."}), ModelError, "/v1"),
        (Raw({"error": "Context size has been exceeded."}), TooLongError, "exceeded"),
        (error(400, "the prompt is longer than the context length"), TooLongError, "longer"),
        (error(400, "the input length exceeds the context length"), TooLongError, "exceeds"),
        (wrapped(400, {"error": {"message": "prompt is too long: 9"}}), TooLongError, "long: 9"),
        (wrapped(400, {"error": {"code": "context_length_exceeded"}}), TooLongError, "exceeded"),
        (error(429, "Insufficient balance. Please recharge."), ModelError, "no quota"),
        (error(429, "Budget has been exceeded! Max budget: 10"), ModelError, "no quota"),
        (error(429, "You have reached your weekly usage limit."), ModelError, "no quota"),
        (error(400, "`temperature` is deprecated for this model."), ModelError, "deprecated"),
        (error(400, "input length and `max_tokens` exceed context limit"), TooLongError, "limit"),
        (error(422, "`inputs` must have less than 4096 tokens."), TooLongError, "4096"),
        (error(400, "Cannot truncate prompt with n_keep >= n_ctx"), TooLongError, "n_ctx"),
        (error(400, "Your request exceeded model token limit: 8192"), TooLongError, "8192"),
        (error(400, "Image count 7 exceeds limit 5."), TooLongError, "pieces"),
        (error(401), ModelError, "TEXTFLOW_API_KEY"),
        (error(403), ModelError, "403"),
        (error(404), ModelError, "/v1"),
        (error(400, "gemma does not support tools"), ModelError, "does not support tools"),
        (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), ModelError, "auto"),
        (error(500, "tools param requires --jinja flag"), ModelError, "--jinja"),
        (error(400, "Too hot.", param="temperature"), ModelError, "Too hot."),
        (
            Raw([{"error": {"code": 400, "message": "API key not valid."}}], 400),
            ModelError,
            "400: API key",
        ),
        (error(400, code="context_length_exceeded"), TooLongError, "400"),
        (
            Raw({"message": "The maximum context length is 9.", "code": 400}, 400),
            TooLongError,
            "is 9",
        ),
        (error(400, type="exceed_context_size_error"), TooLongError, "400"),
        (error(500, type="exceed_context_size_error"), TooLongError, "500"),
        (error(429, "Request too large for model on tokens per min"), TooLongError, "large"),
        (Raw(b"<html>Too large</html>", 413), TooLongError, "413"),
        (error(400, "Something about this one."), TransportError, "about this one"),
        (error(500, headers={"x-should-retry": "false"}), TransportError, "500"),
    ],
)
def test_errors_that_are_not_retried(fault, kind, words):
    with Loopback(lambda _: fault) as server:
        problem = raised(connect(server, temperature=9))
    assert (type(problem), len(server.requests)) == (kind, 1)
    assert words in str(problem)


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    "fault",
    [
        *map(error, [408, 409, 500, 503]),
        *[DROP, TORN, GARBAGE, Raw(b'{"choices": ['), Raw([]), Raw({"choices": []})],
        Raw(b"not gzip", headers={"Content-Encoding": "gzip"}),
        error(200, "The provider failed.", code=502),
        Raw({"status": "failed", "output": [], "error": {"code": "server_error"}}),
        Raw({"choices": [{"message": {"content": "Ha"}, "finish_reason": "error"}]}),
        Raw(
            {
                "choices": [
                    {"message": {"content": "Ha"}, "finish_reason": "insufficient_system_resource"}
                ]
            }
        ),
    ],
)
def test_a_fault_is_retried_in_one_layer_and_then_loses_one_request(clock, api, fault):
    with Loopback(*[fault] * 7, "Hi") as server:
        model = connect(server, api=api)
        assert (type(raised(model)), len(server.requests)) == (TransportError, 4)
        assert model.reply(HELLO).text == "Hi"


def test_a_silent_server_times_out():
    with Loopback(Hang()) as server:
        problem = raised(connect(server, timeout=0.05, retries=0))
    assert type(problem) is TransportError
    assert "timed out" in str(problem)


def test_a_server_that_was_never_there_stops_the_work_and_one_that_left_does_not(clock):
    with Loopback("Hi") as server:
        used, unused = connect(server), connect(server)
        used.reply(HELLO)
    assert type(raised(used)) is TransportError
    problem = raised(unused)
    assert type(problem) is ModelError
    assert "Is the server running" in str(problem)


def test_only_an_unbroken_row_of_rejections_stops_the_work():
    almost = [error(400)] * (endpoint.MAX_REJECTIONS - 1)
    with Loopback(*almost, "Hi", *almost, error(400)) as server:
        model = connect(server)
        assert {type(raised(model)) for _ in almost} == {TransportError}
        model.reply(HELLO)
        assert {type(raised(model)) for _ in almost} == {TransportError}
        assert type(raised(model)) is ModelError


@pytest.mark.parametrize(
    ("fault", "finish"),
    [
        (error(400, code="content_filter"), "refused"),
        (error(400, code="invalid_prompt"), "refused"),
        (Raw({"status": "failed", "error": {"code": "bio_policy"}}), "refused"),
        (error(400, "Output blocked by content filtering policy"), "refused"),
        (error(403, "Content violates usage guidelines."), "refused"),
        (error(400, "Failed to call a function."), "unparsed_call"),
        (error(400, code="tool_use_failed"), "unparsed_call"),
        (error(500, "Failed to parse tool call arguments as JSON"), "unparsed_call"),
    ],
)
def test_errors_that_are_outcomes(fault, finish):
    with Loopback(fault) as server:
        reply = connect(server).reply(HELLO)
    assert (reply.finish, reply.usage.input_tokens) == (finish, None)


def test_tools_that_need_the_other_api_say_so():
    with Loopback(dialect="openai") as server, pytest.raises(ModelError, match="--api responses"):
        tk.ask("graph TD; A-->B", "How many nodes?", model=connect(server), strategy="tools")


def test_rate_limits_use_up_no_retries_and_no_part_of_the_replys_seconds(clock):
    gemini = Raw([{"error": {"code": 429, "message": "You exceeded your current quota."}}], 429)
    slow = [error(429, "Rate limit: 0.5 a second"), error(400, "ThrottlingException")]
    with Loopback(*[error(429)] * 7, *slow, gemini, error(200, code=429), "Hi") as server:
        reply = connect(server, retries=0).reply(HELLO)
    assert reply.text == "Hi"
    assert reply.seconds < 200 < clock.now


def test_an_endless_rate_limit_stops_the_work(clock):
    with Loopback(lambda _: error(429)) as server:
        assert type(raised(connect(server))) is ModelError
    assert clock.now == pytest.approx(endpoint.PATIENCE, rel=0.05)


@pytest.mark.parametrize("form", ["milliseconds", "seconds", "date"])
def test_the_servers_own_wait_is_obeyed_however_long(clock, caplog, form):
    headers = {
        "milliseconds": {"retry-after-ms": "300000", "Retry-After": "1"},
        "seconds": {"Retry-After": "300"},
        "date": {"Retry-After": email.utils.formatdate(time.time() + 310, usegmt=True)},
    }
    with Loopback(error(429, headers=headers[form]), "Hi") as server:
        connect(server).reply(HELLO)
    assert 300 <= clock.now < 400
    assert "waiting" in caplog.text


@pytest.mark.parametrize("value", ["soon", "-5", "nan", "Mon, 01 Jan 99999 00:00:00 GMT"])
def test_a_wait_that_makes_no_sense_is_ignored(clock, value):
    with Loopback(error(429, headers={"Retry-After": value}), "Hi") as server:
        assert connect(server).reply(HELLO).text == "Hi"
    assert clock.now < 1


def test_a_wait_in_another_thread_can_be_interrupted():
    limited = threading.Event()

    def script(_):
        if limited.is_set():
            return "Hi"
        limited.set()
        return error(429, headers={"Retry-After": "30"})

    with Loopback(script) as server, ThreadPoolExecutor() as pool:
        model = connect(server)
        waiting = pool.submit(model.reply, HELLO)
        limited.wait()
        model.interrupt()
        assert isinstance(waiting.exception(timeout=20), TransportError)
        assert model.reply(HELLO).text == "Hi"


def test_every_request_to_a_faulty_server_is_answered_once(clock):
    with Loopback(faulty(lambda _: "Hi", rate=0.4, hang=0.01)) as server:
        model = connect(server, retries=20)
        assert {model.reply(HELLO).text for _ in range(50)} == {"Hi"}
    assert len(server.answered) == 50 < len(server.requests)
