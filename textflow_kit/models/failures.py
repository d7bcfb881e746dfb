"""What an endpoint's error means: servers agree on neither its shape nor its status."""

import email.utils
import re
import time
from collections.abc import Container, Mapping
from typing import Any, Literal

from textflow_kit.tools.calls import decode

Kind = Literal[
    "fatal",  # no request can work
    "too_long",
    "refused",  # a content filter stopped it
    "unparsed_call",  # the server could not read the model's call
    "rate_limit",
    "fault",  # worth another try
    "rejected",  # this request is unwelcome, and others may not be
]

_ANY = range(400, 600)
_BAD_REQUEST = {400, 422}
_BAD_OR_BROKEN = {400, 422, 500}  # local servers call many a bad request an error of their own
_KEY = "The key for this address comes from api_key= or {key_variable}."
_QUOTA = "The account has no quota left for this model: add credit, or use another model."
_ADDRESS = "Check the model's name, the API, and the base URL: most end in /v1."

# Statuses, the words that mark a kind under them, the kind, and what to change. The first counts.
_SIGNS: list[tuple[Container[int], str, Kind, str]] = [
    ({401}, "", "fatal", _KEY),
    ({402}, "", "fatal", _QUOTA),
    (
        _ANY,
        r"insufficient.(quota|balance|credit|funds)|credit.balance|credits are depleted"
        r"|(available|included|out of) credits|spend(ing)?.(cap|limit)|billing.(hard|not.active)"
        r"|budget.{0,10}exceeded|account is (not active|suspended)|usage_limit_exceeded"
        r"|(api|daily|weekly|monthly) usage limit|per-?day|(limit: |limit_value\W+)0(?!\.?\d)",
        "fatal",
        _QUOTA,
    ),
    (
        {*_BAD_OR_BROKEN, 404},
        r"(not support|unsupported|that support).{0,20}(image|vision)|image input is not supp"
        r"|image_url is only supp|not a multimodal|at most 0 image|required for image input"
        r"|unknown variant .image_url",
        "fatal",
        "This model cannot see pictures. Name a vision model, as the model or as the reader.",
    ),
    (
        {*_BAD_OR_BROKEN, 413},
        r"too (many images|much media)|(at most|up to|only supports) (\d+|one) image"
        r"|number of images|image count",
        "too_long",
        "A long picture is sent in pieces. Split it, or raise the server's limit on images.",
    ),
    ({413}, "", "too_long", ""),
    ({429}, "request too large", "too_long", ""),  # more than a whole minute's tokens
    ({429}, "", "rate_limit", ""),
    ({400}, "throttl|too many requests", "rate_limit", ""),
    (
        {*_BAD_OR_BROKEN, 503},
        r"context.?(length|window|size|limit|(the )?overflow)|n_ctx|(prompt|input|model) length"
        r"|\b(prompt|input)s?\b[^:.]{0,40}(too long|exceed|must (be <=|have less))|token limit"
        r"|(too many|maximum number of) tokens|string_above_max_length|reduce the length of the",
        "too_long",
        "",
    ),
    (
        {*_BAD_OR_BROKEN, 403},
        r"content.(filter|management|exists risk|violates)|(content|bio|cyber|usage).policy"
        r"|policy_violation|invalid_prompt|(prohibited|inappropriate).content|flagged",
        "refused",
        "",
    ),
    (
        _BAD_OR_BROKEN,
        "tool_use_failed|malformed_function_call|failed to call a function|tool call validation"
        "|(failed to parse|error parsing) (tool call|input at)",
        "unparsed_call",
        "",
    ),
    ({500}, "rate_limit", "rate_limit", ""),
    ({400, 403}, r"api.key|auth\w+ header|unregistered callers", "fatal", _KEY),
    (
        {*_BAD_OR_BROKEN, 404},
        r"(not support|that support) (tool|function)|(tool|function).{0,12} is not (supp|enabled)"
        r"|--jinja|--enable-auto-tool-choice",
        "fatal",
        "This model, as it is served, cannot use tools. The strategy `plain` needs none.",
    ),
    ({404}, "", "fatal", _ADDRESS),
    (_BAD_OR_BROKEN, "unexpected endpoint|no models loaded", "fatal", _ADDRESS),
    (
        _BAD_REQUEST,
        r"unsupported_(parameter|value)|not support|unknown (name|parameter|field)|tool.choice"
        r"|unrecognized request argument|model_not_found|(invalid|not a valid) model"
        r"|only supported by|operationnotsupported|operation is unsupported|data_residency"
        r"|deprecated|decommissioned|model not exist|failed to load model|extra inputs",
        "fatal",
        "",
    ),
    (_BAD_REQUEST, "", "rejected", ""),
]


class Failure(Exception):
    """One attempt that went wrong. `status` is None when no usable answer came at all."""

    def __init__(
        self,
        answer: Any,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        sent: bool = True,
    ) -> None:
        headers, details = headers or {}, _details(answer)
        self.answer = answer if isinstance(answer, dict) else {}
        began = sent and status in (None, 200)
        if status == 200:  # OpenRouter, Responses and LM Studio report failures inside a success
            code = details.get("code")
            status = code if isinstance(code, int) and code in _ANY else 500
        self.status, self.param = status, details.get("param")
        self.text = " ".join(str(details.get("message") or answer or "").split())
        marks = [details.get(name) for name in ("type", "code", "param", "details")]
        self.words = f"{marks} {self.text}".lower()
        self.kind, self.advice = _recognise(status, self.words)
        self.retry_after = _retry_after(headers)
        self.final = headers.get("x-should-retry") == "false"
        # A server may bill what it began to answer, but not what it turned away.
        self.billable = bool(self.answer.get("usage")) or (
            began if self.kind == "fault" else self.kind in ("refused", "unparsed_call")
        )


def _details(error: Any) -> dict[str, Any]:
    if isinstance(error, list) and error:  # Gemini
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error
    if not isinstance(error, dict):
        return {"message": error}
    if isinstance(wrapped := error.get("metadata"), dict) and wrapped.get("raw"):  # OpenRouter
        own = _details(decode(wrapped["raw"]))
        told = f"{error.get('message')}: {own.get('message') or wrapped['raw']}"
        return own | {
            "message": told,
            "code": error.get("code"),
            "type": [own.get("type"), own.get("code")],
        }
    return error


def _recognise(status: int | None, words: str) -> tuple[Kind, str]:
    if status is None:
        return "fault", ""
    for statuses, marks, kind, advice in _SIGNS:
        if status in statuses and re.search(marks, words):
            return kind, advice
    return "fault" if status in (408, 409, 498) or status >= 500 else "fatal", ""


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", headers.get(name, "")):
            return float(headers[name]) * unit
    try:
        date = email.utils.parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0, date.timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
