"""Stage 5: choose the routes that are arrows, and tell their heads from their tails."""

from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import networkx as nx
import numpy as np
from numpy import ndarray
from scipy.spatial import KDTree

from textflow_kit.pictures.geometry import Box, length, points_of, sample, square
from textflow_kit.pictures.lines import Port, Route

HEAD_LENGTH = 12
SHARING_PRICE = 2  # of an end that two arrows share


@dataclass(frozen=True)
class Arrow:
    ports: tuple[int, int]  # the tail's and the head's
    figures: tuple[int, int]
    path: ndarray
    price: float
    width: float
    bulges: tuple[float, float]  # at the tail and the head; 1 is this picture's usual arrowhead

    @property
    def heads(self) -> int:
        return (
            2
            if self.bulges[0] > 0.7 and self.bulges[1] - self.bulges[0] < 0.3
            else int(self.bulges[1] > 0.3)
        )

    def turned(self) -> "Arrow":
        ends = self.ports[::-1], self.figures[::-1], self.path[::-1]
        return Arrow(*ends, self.price, self.width, self.bulges[::-1])

    @property
    def unlikeliness(self) -> float:
        """The price, raised if both ends are alike: most lines have exactly one head."""
        alike = 1 - min((min(self.bulges[1], 1) - self.bulges[0]) / 0.6, 1)
        alike = min(alike, 1)
        return self.price + alike * (3 + 5 * self.price)


def measure(routes: list[Route], ports: list[Port], thickness: ndarray) -> list[Arrow]:
    """Each route as an arrow that points to its thicker end."""
    thickness = cv2.dilate(thickness, square(5))
    arrows = []
    for route in routes:
        profile = sample(thickness, route.path)
        if not profile.any():
            continue
        line = np.percentile(profile[profile > 0], 35)
        reach = max(1, min(HEAD_LENGTH, int(0.4 * len(profile))))
        ends = _with_run_out(route.path[:reach]), _with_run_out(route.path[::-1][:reach])
        first, last = (max(sample(thickness, end).max() - line, 0) for end in ends)
        figures = ports[route.ports[0]].figure, ports[route.ports[1]].figure
        arrow = Arrow(route.ports, figures, route.path, route.price, 2 * line - 1, (first, last))
        arrows.append(arrow if first <= last else arrow.turned())
    best = [
        min((a for a in arrows if port in a.ports), key=lambda a: a.price, default=None)
        for port in range(len(ports))
    ]
    usual = max(1.5, np.median([arrow.bulges[1] for arrow in best if arrow] or [0]))
    return [replace(a, bulges=(a.bulges[0] / usual, a.bulges[1] / usual)) for a in arrows]


def _with_run_out(end: ndarray) -> ndarray:
    """A line that meets its figure at a shallow angle touches it before its head does."""
    return np.r_[end, 2 * end[0] - end]


def choose(candidates: list[Arrow], ports: list[Port]) -> list[Arrow]:
    """The arrows that were most likely drawn."""
    uncertain = {number for number, port in enumerate(ports) if not port.certain}
    certain = _cover([arrow for arrow in candidates if uncertain.isdisjoint(arrow.ports)])
    passed = {
        port
        for port in uncertain
        if any(length(arrow.path - ports[port].point).min() < 20 for arrow in certain)
    }
    chosen = _cover([arrow for arrow in candidates if passed.isdisjoint(arrow.ports)])

    # A letter that touches a line and its figure makes a second port for the one line.
    arrows: list[Arrow] = []
    for arrow in sorted(chosen, key=lambda a: (not uncertain.isdisjoint(a.ports), a.unlikeliness)):
        twins = [
            other.path
            for other in arrows
            if set(other.figures) == set(arrow.figures) or not uncertain.isdisjoint(arrow.ports)
        ]
        if not twins or (KDTree(np.concatenate(twins)).query(arrow.path)[0] > 3).sum() > 25:
            arrows.append(arrow)
    arrows = [_disentangled(arrow, arrows) for arrow in arrows]
    return sorted(arrows, key=lambda arrow: (arrow.figures, arrow.ports))


def _disentangled(arrow: Arrow, arrows: list[Arrow]) -> Arrow:
    """An arrow with two thick ends may only start beside the head of another."""
    if arrow.bulges[0] < 0.35:
        return arrow
    heads = [other.path[-1] for other in arrows if other is not arrow and other.bulges[0] < 0.35]
    at_tail, at_head = (
        any(length(end - head) < 14 for head in heads) for end in arrow.path[[0, -1]]
    )
    if at_head and not at_tail:
        arrow = arrow.turned()
    return replace(arrow, bulges=(0, arrow.bulges[1])) if at_head != at_tail else arrow


def _cover(candidates: list[Arrow]) -> list[Arrow]:
    """The likeliest set of arrows that uses every port: a cheapest edge cover, by matching."""
    likeliest: dict[int, Arrow] = {}
    for arrow in sorted(candidates, key=lambda arrow: arrow.unlikeliness):
        for port in arrow.ports:
            likeliest.setdefault(port, arrow)
    savings: nx.Graph = nx.Graph()
    for arrow in candidates:
        apart = sum(likeliest[port].unlikeliness + SHARING_PRICE for port in arrow.ports)
        if apart > arrow.unlikeliness:
            savings.add_edge(
                *arrow.ports, weight=round(1000 * (apart - arrow.unlikeliness)), arrow=arrow
            )
    chosen = [savings.edges[pair]["arrow"] for pair in nx.max_weight_matching(savings)]
    used = {port for arrow in chosen for port in arrow.ports}
    return chosen + [arrow for port, arrow in likeliest.items() if port not in used]


def split_pairs(arrows: list[Arrow], spare: ndarray, thickness: ndarray) -> list[Arrow]:
    """Two arrows that run side by side, there and back, look like one with two heads."""
    found = []
    for arrow in arrows:
        box = Box.around(arrow.path).grown(12)
        beside = points_of(spare[box.window], box) if arrow.bulges[0] > 0.5 else np.empty((0, 2))
        gaps, nearest = KDTree(arrow.path).query(beside)
        if len(set(nearest[gaps < 10])) < max(12, 0.8 * len(arrow.path) - 55):
            found.append(arrow)
            continue
        shift = np.median((beside - arrow.path[nearest])[gaps < 10], axis=0)
        tail, head = (_thickest(thickness, end) - end for end in arrow.path[[12, -12]])
        first = replace(arrow if (tail - head) @ shift > 0 else arrow.turned(), bulges=(0, 1))
        found += [first, replace(first.turned(), path=first.path[::-1] + shift, bulges=(0, 1))]
    return found


def _thickest(thickness: ndarray, near: ndarray) -> ndarray:
    box = Box.around(near[None]).grown(10)
    return points_of(thickness[box.window] > 0.8 * thickness[box.window].max(), box).mean(axis=0)


def rivals(arrows: list[Arrow], candidates: list[Arrow]) -> list[ndarray]:
    """Places where two arrows could as well swap their heads."""
    by_ports = {arrow.ports: arrow for arrow in candidates}
    places = []
    for one, other in combinations(arrows, 2):
        swapped = [by_ports.get((a.ports[0], b.ports[1])) for a, b in [(one, other), (other, one)]]
        if (
            swapped[0]
            and swapped[1]
            and one.figures[0] != other.figures[0]
            and one.figures[1] != other.figures[1]
        ) and (
            swapped[0].unlikeliness + swapped[1].unlikeliness
            < one.unlikeliness + other.unlikeliness + 0.1
        ):
            places.append(one.path[KDTree(other.path).query(one.path)[0].argmin()])
    return places
