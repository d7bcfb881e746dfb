"""Variants of `lean`, each without one of its levers."""

from dataclasses import replace

from textflow_kit import prompts
from textflow_kit.loop import Plan
from textflow_kit.strategies import Task, lean
from textflow_kit.tools.graph import graph_tools


def no_examples(task: Task) -> Plan:
    """No worked examples"""
    plan = lean(task)
    system = f"{plan.messages[0]['content']} {prompts.WHEN_TO_READ}"
    return replace(plan, messages=prompts.conversation(system, plan.word_question(task.question)))


def unforced_call(task: Task) -> Plan:
    """The first reply need not be a call"""
    return replace(lean(task), must_call=False)


def unquoted_labels(task: Task) -> Plan:
    """Labels in the question are not put in quotes"""
    plan = lean(task)
    return _reworded(plan, plan.word_question(task.question), prompts.asking(task.question))


def no_reminder(task: Task) -> Plan:
    """No reminder, after the examples, of when to read the chart"""
    return _reworded(lean(task), f" {prompts.WHEN_TO_READ}", "")


def all_tools(task: Task) -> Plan:
    """Every graph tool is offered, not twenty"""
    return replace(lean(task), tools=graph_tools(task.chart, task.context_tokens))


def chart_shown(task: Task) -> Plan:
    """The chart's text is shown before the question"""
    plan = replace(lean(task), chart_in_view=True)
    question = plan.word_question(task.question)
    return _reworded(plan, question, f"Flowchart:\n{task.chart.text.strip()}\n\n{question}")


def _reworded(plan: Plan, old: str, new: str) -> Plan:
    *opening, asked = plan.messages
    asked = asked | {"content": asked["content"].replace(old, new)}
    return replace(plan, messages=[*opening, asked])


ABLATIONS = [unforced_call, unquoted_labels, chart_shown, no_reminder, all_tools, no_examples]
