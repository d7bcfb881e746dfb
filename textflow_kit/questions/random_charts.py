"""Random flowcharts of any size, with labels such as an office process has."""

import random
from collections.abc import Iterator
from itertools import count, islice, product

from textflow_kit.errors import TextflowError

MAX_NODES = 100_000
MAX_EARLY_ENDS = 3

_VERBS = """Approve Archive Assign Cancel Check Copy Correct Draft Encrypt Export File Forward
    Import Index Inspect Label Log Merge Print Publish Queue Register Renew Request Review Scan Seal
    Send Sign Sort Stamp Store Submit Summarise Translate Update Upload Verify"""
_THINGS = """agenda application badge booking brochure budget catalogue certificate claim
    complaint contract delivery deposit estimate form invoice lease ledger licence manifest memo
    order parcel payment payslip permit policy proposal quote receipt refund report roster sample
    schedule shipment statement survey tender ticket timesheet transcript voucher warranty"""
_STATES = """accurate complete confidential current damaged disputed duplicated eligible expired
    insured late legible missing overdue paid ready urgent valid"""
_OWNERS = """agency auditor bank branch broker buyer carrier client council courier customer
    depot donor factory guest insurer landlord library member partner patient pharmacy retailer
    school sponsor student supplier tenant vendor warehouse"""
_SCALES = {
    "priority": ("Low", "Medium", "High"),
    "size": ("Small", "Regular", "Large"),
    "origin": ("Local", "National", "Foreign"),
}


def random_chart(nodes: int, seed: int | str = 0) -> str:
    """Mermaid text of a flowchart with that many nodes, each with a label of its own.

    It has one start, from which every node can be reached, and branches, merges and loops.
    """
    if not 2 <= nodes <= MAX_NODES:
        raise TextflowError(f"A random chart has 2 to {MAX_NODES:,} nodes, not {nodes:,}.")
    chance = random.Random(f"chart {nodes} {seed}")
    actions = _labels("{} {}", _VERBS, nodes, chance)
    checks = _labels("Is the {1} {0}?", _STATES, nodes, chance)
    choices = _labels("What is the {} of the {}?", " ".join(_SCALES), nodes, chance)
    closings = _labels("{1} {0}", "closed dropped rejected withdrawn", MAX_EARLY_ENDS, chance)
    early_ends = list(islice(closings, MAX_EARLY_ENDS))

    lines = ["flowchart TD", '    S1(["Start"])']
    loose = [(1, "")]  # arrows that have a source and a condition, and no target yet
    came_from = {1: 1}
    for node in range(2, nodes + 1):
        arriving = dict([loose.pop()])
        for source, condition in reversed(loose.copy()):
            if source not in arriving and (node == nodes or chance.random() < 0.12 * len(loose)):
                arriving[source] = condition
                loose.remove((source, condition))
        came_from[node] = next(iter(arriving))

        roll, room = chance.random(), nodes - node
        outcomes = [""]
        if room == 0:
            shape = '(["End"])'
        elif roll < 0.25 and room > 1:
            shape, outcomes = f'{{"{next(checks)}"}}', chance.sample(["Yes", "No"], 2)
        elif roll < 0.3 and room > 3:
            label = next(choices)
            shape, outcomes = f'{{"{label}"}}', list(_SCALES[label.split()[3]])
        elif roll < 0.4 and loose and early_ends:
            shape, outcomes = f'(["{early_ends.pop().capitalize()}"])', []
        else:
            shape = f'["{next(actions)}"]'
        for source, condition in arriving.items():
            lines.append(_arrow(source, condition, node) + shape)
            shape = ""

        earlier = came_from[came_from[node]] if chance.random() < 0.5 else came_from[node]
        if len(outcomes) > 1 and earlier > 1 and chance.random() < 0.3:
            lines.append(_arrow(node, outcomes.pop(), earlier))
        loose += [(node, outcome) for outcome in outcomes]
    return "\n".join(lines)


def _arrow(source: int, condition: str, target: int) -> str:
    return f"    S{source} -->{f'|{condition}|' if condition else ''} S{target}"


def _labels(form: str, words: str, needed: int, chance: random.Random) -> Iterator[str]:
    """Distinct labels without end: short ones first, then with an owner, then numbered."""
    owners = [f"{owner} " for owner in _OWNERS.split()]
    for turn in count():
        choices = list(product(words.split(), owners if turn else [""], _THINGS.split()))
        for word, owner, thing in chance.sample(choices, min(needed, len(choices))):
            yield form.format(word, owner + thing + (f" {turn}" if turn > 1 else ""))
