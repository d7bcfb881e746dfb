"""What a study would take, worked out from its opening requests without sending any."""

import json
import random
from pathlib import Path
from typing import Any

from textflow_kit.jsonl import Row
from textflow_kit.loop import Run
from textflow_kit.models.model import Usage, total_cost
from textflow_kit.study.runner import Design

SAMPLE = 200  # questions for each model and strategy
CHARACTERS_PER_TOKEN = 3.5
PICTURE_TOKENS, CALL_TOKENS, RESULT_TOKENS, ANSWER_TOKENS = 1100, 30, 40, 50
ASSUMPTIONS = (
    f"An estimate: {CHARACTERS_PER_TOKEN} characters to a token, one round of calls where tools "
    f"are offered, {ANSWER_TOKENS} tokens to an answer, no cache and no reasoning tokens."
)


def estimate(design: Design, out: Path | None = None) -> list[Row]:
    """For each model and strategy, the questions that `out` lacks, their tokens and their cost."""
    estimates = []
    for batch in design.remaining(out).batches:
        count = len(batch.questions)
        places = sorted(random.Random(0).sample(range(count), min(count, SAMPLE)))
        sample = batch._replace(questions=[batch.questions[place] for place in places])
        requests = [usage for job in design.jobs([sample]) for usage in _guess(design.start(job))]
        scale = count / len(places)
        cost = total_cost(map(batch.model.price, requests))
        estimates.append(
            {
                "model": batch.model.name,
                "strategy": batch.strategy.__name__,
                "questions": count,
                "input_tokens": round(scale * sum(each.input_tokens or 0 for each in requests)),
                "output_tokens": round(scale * sum(each.output_tokens or 0 for each in requests)),
                "cost": None if cost is None else scale * cost,
            }
        )
    return estimates


def _guess(run: Run) -> list[Usage]:
    """The usage of each request that a run is likely to make."""
    if not run.plan:
        return []
    tools, _ = run.plan.offer(0)
    prompt = sum(_tokens(message["content"]) for message in run.messages)
    prompt += sum(_tokens(json.dumps(tool.schema)) for tool in tools)
    if not tools:
        return [Usage(prompt, ANSWER_TOKENS)]
    return [Usage(prompt, CALL_TOKENS), Usage(prompt + CALL_TOKENS + RESULT_TOKENS, ANSWER_TOKENS)]


def _tokens(content: Any) -> int:
    if isinstance(content, list):
        return sum(_tokens(part["text"]) if "text" in part else PICTURE_TOKENS for part in content)
    return round(len(content or "") / CHARACTERS_PER_TOKEN)
