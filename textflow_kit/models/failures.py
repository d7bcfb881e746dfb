"""What an endpoint's error means: servers agree on neither its shape nor its status."""

import email.utils
import re
import time
from collections.abc import Mapping
from typing import Any, Literal

Kind = Literal[
    "fatal",  # no request can work
    "too_long",
    "refused",  # a content filter stopped the prompt
    "unparsed_call",  # the server could not read the model's call
    "rate_limit",
    "fault",  # worth another try
    "rejected",  # this request is unwelcome, and others may not be
]

# Statuses, the words that mark a kind under them, and the kind. The first match counts.
_BAD_REQUEST = {400, 422}
_SIGNS: list[tuple[set[int], str, Kind]] = [
    ({402}, "", "fatal"),
    (
        {*_BAD_REQUEST, 403, 429, 500},
        "insufficient_quota|credit.balance|spend_limit_exceeded|usage_limit_exceeded",
        "fatal",
    ),
    ({413}, "", "too_long"),
    ({429}, "request too large", "too_long"),  # more than a whole minute's tokens
    ({429}, "", "rate_limit"),
    (
        {*_BAD_REQUEST, 500},
        "context_length_exceeded|maximum context length|exceed_context_size|prompt is too long"
        "|exceeds the (context window|maximum number of tokens)|string_above_max_length",
        "too_long",
    ),
    ({400}, "content_filter|content_policy|invalid_prompt", "refused"),
    ({403}, "flagged", "refused"),
    (
        {400, 500},
        "tool_use_failed|(failed to parse|error parsing) (tool call|input at)",
        "unparsed_call",
    ),
    ({500}, "rate_limit", "rate_limit"),
    ({500}, "--jinja|image input is not supported", "fatal"),
    (
        _BAD_REQUEST,
        r"unsupported_(parameter|value)|not support|unknown (name|parameter|field)|api.key"
        r"|unrecognized request argument|tool.choice|model_not_found|(invalid|not a valid) model"
        r"|only supported by|not a multimodal",
        "fatal",
    ),
    (_BAD_REQUEST, "", "rejected"),
]


class Failure(Exception):
    """One attempt that went wrong. `status` is None when no usable answer came at all."""

    def __init__(
        self,
        error: Any,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        sent: bool = True,
    ):
        self.usage = error.get("usage") if isinstance(error, dict) else None
        # A server may bill what it began to answer, but not what it turned away.
        self.billable = sent and (status in (None, 200) or bool(self.usage))
        headers = headers or {}
        if isinstance(error, list) and error:  # Gemini
            error = error[0]
        if isinstance(error, dict):
            error = error.get("error") or error
        details = error if isinstance(error, dict) else {"message": error}
        if status == 200:  # OpenRouter and Responses report failures inside a success
            code = details.get("code")
            status = code if isinstance(code, int) else 400 if code == "invalid_prompt" else 500
        self.status = status
        self.text = " ".join(str(details.get("message") or error or "").split())
        self.param = details.get("param")
        self.retry_after = _retry_after(headers)
        self.final = headers.get("x-should-retry") == "false"
        self.words = f"{details.get('type')} {details.get('code')} {self.param} {self.text}".lower()

    @property
    def kind(self) -> Kind:
        for statuses, words, kind in _SIGNS:
            if self.status in statuses and re.search(words, self.words):
                return kind
        passing = self.status is None or self.status in (408, 409) or self.status >= 500
        return "fault" if passing else "fatal"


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
