"""Variants of `lean`, each without one of its levers."""

from dataclasses import replace

from textflow_kit.lean.plan import lean

from textflow_kit.loop import Plan, Task
from textflow_kit.tools.toolbox import Toolbox


def _structural(task: Task, change) -> Plan:
    plan = lean(task)
    if not plan.chart_in_view:
        change(plan)
    return plan


def _drop_examples(plan) -> None:
    plan.messages[-1]["content"] = f"Question: {plan.route.question.text}"


def _drop_docstrings(plan) -> None:
    plan.few = Toolbox(replace(tool, description="") for tool in plan.few)


def _offer_all(plan) -> None:
    plan.few = plan.tools


def no_examples(task: Task) -> Plan:
    return _structural(task, _drop_examples)


def bare_docstrings(task: Task) -> Plan:
    return _structural(task, _drop_docstrings)


def all_tools(task: Task) -> Plan:
    return _structural(task, _offer_all)


def all_tools_no_examples(task: Task) -> Plan:
    """The model on its own: it must choose among all tools by their docstrings."""
    return _structural(task, lambda plan: (_offer_all(plan), _drop_examples(plan)))


def all_bare_no_examples(task: Task) -> Plan:
    """As `all_tools_no_examples`, with nothing but the tools' names and arguments."""
    changes = (_offer_all, _drop_examples, _drop_docstrings)
    return _structural(task, lambda plan: [change(plan) for change in changes])


def real_names(task: Task) -> Plan:
    """The question as it was typed, so the model must copy the nodes' names itself."""

    def unmask(plan) -> None:
        examples = plan.messages[-1]["content"].removesuffix(plan.route.question.text)
        plan.messages[-1]["content"] = examples + task.question
        plan.names_all_mentions = lambda result: True

    return _structural(task, unmask)


def source_first(task: Task) -> Plan:
    """The arguments in their usual order, even where the question names the target first."""

    def restore(plan) -> None:
        plan.few = plan.tools.only(*plan.few.names)
        reverse, usual = '"target": "N1", "source": "N2"', '"source": "N2", "target": "N1"'
        plan.messages[-1]["content"] = plan.messages[-1]["content"].replace(reverse, usual)

    return _structural(task, restore)


def unforced_call(task: Task) -> Plan:
    """No constrained decoding: the model may reply as it likes."""

    def unforce(plan) -> None:
        offer = plan.offer
        plan.offer = lambda steps: offer(steps) if steps else (offer(steps)[0], "auto")

    return _structural(task, unforce)


def second_request(task: Task) -> Plan:
    """A tool's result is never the answer: the model restates it."""
    return _structural(task, lambda plan: setattr(plan, "early_answer", lambda step: None))


ABLATIONS = [
    no_examples,
    real_names,
    source_first,
    unforced_call,
    second_request,
    bare_docstrings,
    all_tools,
    all_tools_no_examples,
    all_bare_no_examples,
]
