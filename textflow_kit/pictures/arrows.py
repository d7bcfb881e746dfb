"""Stage 5: choose the routes that are arrows, and tell their heads from their tails."""

from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import networkx as nx
import numpy as np
from numpy import ndarray

from textflow_kit.pictures.geometry import gaps, length, sample, square
from textflow_kit.pictures.lines import Port, Route

HEAD_LENGTH = 12
SMOOTH = 6  # the most that a line without corners costs
DETOUR = 25  # how much dearer than the best route from its tail a true one can be
SHARING_PRICE = 2  # of an end that two arrows share


@dataclass(frozen=True, eq=False)
class Arrow:
    """Each pair holds the tail's value, then the head's."""

    ports: tuple[int, int]
    figures: tuple[int, int]
    bulges: tuple[float, float]  # how much thicker than the line; 1 for the picture's usual head
    path: ndarray
    price: float
    width: float

    @property
    def heads(self) -> int:
        tail, head = self.bulges
        return 2 if tail > max(0.7, head - 0.3) else int(head > 0.3)

    @property
    def unlikeliness(self) -> float:
        """The price, raised if both ends are alike: most lines have exactly one head."""
        tail, head = self.bulges
        alike = 1 - min(max(min(head, 1) - tail, 0) / 0.6, 1)
        return self.price + alike * (3 + 5 * self.price)

    def turned(self) -> "Arrow":
        pairs = self.ports[::-1], self.figures[::-1], self.bulges[::-1]
        return Arrow(*pairs, self.path[::-1], self.price, self.width)


def measure(routes: list[Route], ports: list[Port], thickness: ndarray) -> list[Arrow]:
    """Each route as an arrow that points to its thicker end."""
    thickness = cv2.dilate(thickness, square(5))  # a route is not quite in the middle of its line
    arrows = []
    for (first, last), path, price in routes:
        profile = sample(thickness, path)
        ends = (first, profile[:25]), (last, profile[-25:])
        if not all(
            end.any() and (ports[port].certain or (end > 0).mean() > 0.7) for port, end in ends
        ):
            continue  # it starts at a speck, such as the dot of a letter
        line = np.percentile(profile[profile > 0], 35)
        bulges = _bulge(thickness, path, line), _bulge(thickness, path[::-1], line)
        figures = ports[first].figure, ports[last].figure
        arrow = Arrow((first, last), figures, bulges, path, price, 2 * line - 1)
        arrows.append(arrow if bulges[0] <= bulges[1] else arrow.turned())
    cheapest = {port: a for a in sorted(arrows, key=lambda a: -a.price) for port in a.ports}
    usual = max(1.5, np.median([arrow.bulges[1] for arrow in cheapest.values()] or [0]))
    return [replace(a, bulges=(a.bulges[0] / usual, a.bulges[1] / usual)) for a in arrows]


def _bulge(thickness: ndarray, path: ndarray, line: float) -> float:
    """How much thicker the start of the path is than its line."""
    end = path[: max(1, min(HEAD_LENGTH, int(0.4 * len(path))))]
    # A line that meets its figure at a shallow angle touches it before its head does.
    beyond = 2 * end[0] - end
    if len(path) > 80:  # in a small picture, one stretch of a line may be a pixel wider
        line = np.clip(np.median(sample(thickness, path[25:55])), line, line + 1)
    return max(sample(thickness, np.r_[end, beyond]).max() - line, 0)


def choose(candidates: list[Arrow], ports: list[Port]) -> list[Arrow]:
    """The arrows that were most likely drawn."""
    uncertain = {number for number, port in enumerate(ports) if not port.certain}
    certain = _cover([arrow for arrow in candidates if uncertain.isdisjoint(arrow.ports)])
    certain = [arrow for arrow in certain if not _is_a_detour(arrow, candidates)]
    passed = {
        port
        for port in uncertain
        if any(length(arrow.path - ports[port].point).min() < 26 for arrow in certain)
    }
    chosen = _cover([arrow for arrow in candidates if passed.isdisjoint(arrow.ports)])

    # A letter, a barb or a speck beside a line makes a port too, but has no line of its own.
    def is_slight(arrow: Arrow) -> bool:
        return len(arrow.path) < 30 or not uncertain.isdisjoint(arrow.ports)

    arrows: list[Arrow] = []
    for arrow in sorted(chosen, key=lambda arrow: (is_slight(arrow), arrow.unlikeliness)):
        twins = [other.path for other in arrows if other.figures == arrow.figures]
        others = [other.path for other in arrows if is_slight(arrow)]
        own = (gaps(arrow.path, twins) > 8) & (gaps(arrow.path, others) > 3)
        if own.all() or own.sum() > 25:
            arrows.append(arrow)
    return arrows


def _is_a_detour(arrow: Arrow, candidates: list[Arrow]) -> bool:
    return any(a.ports[0] == arrow.ports[0] and a.price < arrow.price - DETOUR for a in candidates)


def _cover(candidates: list[Arrow]) -> list[Arrow]:
    """The likeliest set of arrows that uses every port: a cheapest edge cover, by matching."""
    by_likelihood = sorted(candidates, key=lambda arrow: -arrow.unlikeliness)
    likeliest = {port: arrow for arrow in by_likelihood for port in arrow.ports}
    savings: nx.Graph = nx.Graph()
    for arrow in candidates:
        apart = sum(likeliest[port].unlikeliness + SHARING_PRICE for port in arrow.ports)
        if (saving := round(1000 * (apart - arrow.unlikeliness))) > 0:
            savings.add_edge(*arrow.ports, weight=saving, arrow=arrow)
    matched = [savings.edges[pair]["arrow"] for pair in nx.max_weight_matching(savings)]
    used = {port for arrow in matched for port in arrow.ports}
    return matched + [arrow for port, arrow in likeliest.items() if port not in used]


def tangles(arrows: list[Arrow], candidates: list[Arrow]) -> list[ndarray]:
    """Places where two arrows could as well swap their heads, and make another chart."""
    unlikeliness = {arrow.ports: arrow.unlikeliness for arrow in candidates}
    places = []
    for one, other in combinations(arrows, 2):
        swaps = (one.ports[0], other.ports[1]), (other.ports[0], one.ports[1])
        swapped = sum(unlikeliness.get(ports, np.inf) for ports in swaps)
        matters = all(a != b for a, b in zip(one.figures, other.figures, strict=True))
        chosen = one.unlikeliness + other.unlikeliness
        if matters and swapped < max(chosen + 0.1, 1.25 * chosen - 2):  # corners are priced roughly
            places.append(one.path[gaps(one.path, [other.path]).argmin()])
    return places
