"""What a study would take, worked out from its opening requests without sending any."""

import random
from pathlib import Path
from typing import Any

import pandas as pd

from textflow_kit.loop import Run
from textflow_kit.models.model import Request, Usage, total_cost
from textflow_kit.questions.datasets import Source
from textflow_kit.strategies import wants_picture
from textflow_kit.study.budget import CHARACTERS_PER_TOKEN, prompt_tokens
from textflow_kit.study.runner import STRATEGIES, Design, Models, Strategies

SAMPLE = 200  # questions for each model and strategy
CALL_TOKENS, RESULT_TOKENS, ANSWER_TOKENS = 30, 40, 50
ASSUMPTIONS = (
    f"An estimate: {CHARACTERS_PER_TOKEN} characters to a token, one round of calls where tools "
    f"are offered, {ANSWER_TOKENS} tokens to an answer, no cache and no reasoning tokens."
)


def estimate(
    dataset: "Source | Design" = None,
    model: Models = "local",
    strategies: Strategies = STRATEGIES,
    out: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """For each model and strategy, the questions that `out` lacks, their tokens and their cost.

    It takes the arguments of `run_study`, or a `Design`. An unknown price gives a missing cost.
    """
    asked = {n: options[n] for n in options if n not in ("concurrency", "max_cost", "progress")}
    design = dataset if isinstance(dataset, Design) else Design(dataset, model, strategies, **asked)
    rows = []
    for batch in design.remaining(Path(out).expanduser() if out else None):
        count, requests = len(batch.questions), []
        places = sorted(random.Random(0).sample(range(count), min(count, SAMPLE)))
        for question in (batch.questions[place] for place in places):
            given = design.sources.given(question.key, wants_picture(batch.strategy))
            requests += _guess(design.begin(question, given, batch.strategy, batch.model))
        usage, cost = sum(requests, Usage()), total_cost(map(batch.model.price, requests))
        amounts = pd.Series([usage.input_tokens, usage.output_tokens, cost], dtype=float)
        rows.append(
            [batch.model.label, batch.strategy.__name__, count, *amounts * count / len(places)]
        )
    counts = ["questions", "input_tokens", "output_tokens"]
    table = pd.DataFrame(rows, columns=["model", "strategy", *counts, "cost"])
    table = table.groupby(["model", "strategy"], sort=False, as_index=False).sum(min_count=1)
    return table.astype(dict.fromkeys(counts, int))


def _guess(run: Run) -> list[Usage]:
    """The usage of each request that a run is likely to make."""
    if not run.plan:
        return []
    tools, _ = run.plan.offer(0)
    first = prompt_tokens(Request(run.messages, [tool.schema for tool in tools]))
    if not tools:
        return [Usage(first, ANSWER_TOKENS)]
    second = prompt_tokens(Request(run.messages, [tool.schema for tool in run.plan.offer(1)[0]]))
    return [Usage(first, CALL_TOKENS), Usage(second + CALL_TOKENS + RESULT_TOKENS, ANSWER_TOKENS)]
