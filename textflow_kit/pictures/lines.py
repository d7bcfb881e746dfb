"""Stage 4: find where lines meet figures, and the smoothest routes between those places.

A pen that draws a line bends little, even where the line crosses or joins another. So a route is
a shortest path over short hops along the ink, on which each turn and each gap has a price.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy import ndarray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from textflow_kit.pictures.figures import Figure
from textflow_kit.pictures.geometry import (
    Box,
    blobs,
    depth,
    every_pixel,
    filled,
    length,
    points_of,
    sample,
    square,
    widen,
)
from textflow_kit.pictures.page import FAINT, NoChartError, Page

SHADOW = 13  # how far from a figure its shadow falls
TOUCH = 3  # the widest gap at which ink touches a figure
REACH = 15  # how far short of its figure a line may stop
SPACING, LONGEST_HOP = 5, 19
LABEL_GAP = 24  # how far from a label's letters a line may vanish behind it
ROUTES_PER_PORT = 12
MOST_HOPS = 300_000
SHORTEST_LOOP = 50  # from a figure to itself
TURN_PRICE = 4  # times the square of a slight turn, in radians
DEAREST_HOP = 3.5  # about 14 pixels of blank paper


class Port(NamedTuple):
    """A place where ink meets a figure."""

    point: ndarray
    figure: int
    certain: bool  # or else it may be a letter, a barb or a line that only comes near


class Route(NamedTuple):
    ports: tuple[int, int]
    path: ndarray  # a point for every pixel, from the first port to the second
    price: float


def without_shadows(ink: ndarray, page: Page, clearance: ndarray) -> ndarray:
    """A shadow is broad ink beside a figure, much paler than the lines farther out."""
    strokes = page.darkness[ink & (clearance > SHADOW)]
    pale = page.darkness < int(0.6 * np.percentile(strokes if strokes.size else 0, 70))
    shade = (pale & (page.darkness > FAINT) & (clearance <= SHADOW + 3)).view(np.uint8)
    broad = cv2.morphologyEx(shade, cv2.MORPH_OPEN, square(5)).view(bool)
    return ink & ~(pale & widen(broad, 2))


def find_ports(ink: ndarray, figures: list[Figure]) -> list[Port]:
    ports = []
    for number, figure in enumerate(figures):
        for point, gap, extent in _contacts(ink, figure):
            one_sidedness = _one_sidedness(ink, point)
            if gap < TOUCH or one_sidedness > 4.5:
                certain = gap < TOUCH and one_sidedness > 3 and extent > REACH - 3
                ports.append(Port(point, number, certain))
    return ports


def _contacts(ink: ndarray, figure: Figure) -> Iterator[tuple[ndarray, float, float]]:
    """For each piece of ink around the figure: its nearest point, and its least and most gap."""
    box = figure.box.grown(REACH + 2)
    nearby = ink[box.window]
    gaps = depth(~filled(nearby.shape, [figure.outline - np.maximum(box[:2], 0)]))
    for piece in blobs(nearby & (gaps <= REACH)):
        away = gaps[piece.box.window]
        gap, extent = away[piece.mask].min(), away[piece.mask].max()
        for contact in blobs(piece.mask & (away < gap + 2.5)):
            yield contact.points.mean(axis=0) + piece.box[:2] + np.maximum(box[:2], 0), gap, extent


def _one_sidedness(ink: ndarray, point: ndarray) -> float:
    """How far the ink around a point is off centre: not at all, where a line only passes by."""
    around = Box.around(point[None]).grown(REACH)
    offsets = points_of(ink[around.window], around) - point
    offsets = offsets[length(offsets) <= REACH]
    return float(length(offsets.mean(axis=0))) if len(offsets) > 8 else 0


def find_routes(thickness: ndarray, ports: list[Port], labels: list[Box]) -> list[Route]:
    """The cheapest route from each port to the ports that the ink joins it to most smoothly."""
    if not ports:
        return []
    points = np.r_[[port.point for port in ports], _stepping_stones(thickness)]
    hops, prices = _hops(points, thickness > 0)
    bridges, tolls = _bridges(points, len(ports), labels)
    hops, prices = np.r_[hops, bridges], np.r_[prices, tolls]
    hops, prices = np.r_[hops, hops[:, ::-1]], np.r_[prices, prices]
    graph = _turns(points, hops, prices, len(ports))
    starts, ends = len(hops) + np.arange(2 * len(ports)).reshape(2, -1)

    routes: dict[tuple[int, int], Route] = {}
    for first, start in enumerate(starts):
        totals, previous = dijkstra(graph, indices=start, return_predecessors=True)
        for last in np.argsort(totals[ends])[:ROUTES_PER_PORT].tolist():
            if np.isinf(totals[ends[last]]) or last == first or (last, first) in routes:
                continue
            stones, hop = [last], previous[ends[last]]
            while hop != start:
                stones.append(hops[hop, 0])
                hop = previous[hop]
            path = every_pixel(points[stones[::-1]])
            if ports[first].figure != ports[last].figure or len(path) > SHORTEST_LOOP:
                routes[first, last] = Route((first, last), path, totals[ends[last]])
    return list(routes.values())


def _stepping_stones(thickness: ndarray) -> ndarray:
    """A point in the middle of the lines, every few pixels."""
    ridge = (thickness > 0) & (thickness > cv2.dilate(thickness, square(3)) - 0.6)
    pixels = cv2.findNonZero(ridge.view(np.uint8)).reshape(-1, 2)
    _, cell = np.unique(pixels // SPACING @ (1, ridge.shape[1]), return_inverse=True)
    sums = np.stack([np.bincount(cell, coordinate) for coordinate in pixels.T], axis=1)
    return sums / np.bincount(cell)[:, None]


def _hops(points: ndarray, ink: ndarray) -> tuple[ndarray, ndarray]:
    """Pairs of near points, and what each costs for the paper that it crosses."""
    hops = KDTree(points).query_pairs(LONGEST_HOP, output_type="ndarray")
    if len(hops) > MOST_HOPS:
        raise NoChartError(
            "The picture has too many lines to trace. Crop it, or turn off its grid."
        )
    start, step = points[hops[:, 0]], points[hops[:, 1]] - points[hops[:, 0]]
    along = start[:, None] + step[:, None] * np.linspace(0, 1, 16)[:, None]
    blank = 0.08 * ~sample(widen(ink, 1), along) + 0.25 * ~sample(widen(ink, 2), along)
    prices = (blank.mean(axis=1) + 0.0005) * length(step)
    usable = (length(step) > SPACING) & (prices < DEAREST_HOP)
    return hops[usable], prices[usable]


def _bridges(points: ndarray, ports: int, labels: list[Box]) -> tuple[ndarray, ndarray]:
    """Long hops from the loose end of a line that vanishes behind a label, and their prices."""
    tree, bridges = KDTree(points), [np.empty((0, 2), int)]
    for label in labels:
        gaps = label.distance(points)
        near = [i for i in np.flatnonzero(gaps < LABEL_GAP) if i >= ports]
        around = {i: tree.query_ball_point(points[i], 12) for i in near}
        loose = [i for i in near if length(points[around[i]].mean(axis=0) - points[i]) > 2.2]
        # A line is cut at its figure too, but that end counts only on a stump beside the label.
        loose = [
            i for i in loose if min(around[i]) >= ports or (gaps[i] < 14 and len(around[i]) < 5)
        ]
        # The line may go on from a letter that it touches.
        others = {*loose, *(i for i in near if gaps[i] < 14)}
        pairs = np.array(list(product(loose, others)), int).reshape(-1, 2)
        start, end = points[pairs.T]
        behind = label.distance(np.linspace(start, end, 9)[2:-2]).min(axis=0) < 9
        bridges.append(pairs[behind & (length(start - end) > LONGEST_HOP)])
    hops = np.unique(np.sort(np.concatenate(bridges)), axis=0)
    return hops, 2 + 0.01 * length(points[hops[:, 0]] - points[hops[:, 1]])


def _turns(points: ndarray, hops: ndarray, prices: ndarray, ports: int) -> csr_array:
    """The graph whose vertices are the hops, then each port as a start, then each as an end."""
    count = len(hops)
    leaving, arriving = (
        csr_array((np.ones(count), (np.arange(count), stones)), (count, len(points)))[:, ports:]
        for stones in hops.T
    )
    before, after = (arriving @ leaving.T).nonzero()
    step = points[hops[:, 1]] - points[hops[:, 0]]
    heading, span = np.arctan2(step[:, 1], step[:, 0]), np.minimum(length(step), LONGEST_HOP)
    turn = np.abs((heading[before] - heading[after] + np.pi) % (2 * np.pi) - np.pi)
    before, after, turn = before[turn < 1.7], after[turn < 1.7], turn[turn < 1.7]
    bending = TURN_PRICE * turn * np.minimum(turn, 0.6)  # or a corner would cost a fortune
    bending *= 2 * LONGEST_HOP / (span[before] + span[after])
    in_air = np.where(length(step) > LONGEST_HOP, 0.2, prices)  # a line may bend behind a label
    bending *= 1 + 2 * (in_air[before] + in_air[after])

    first, last = np.flatnonzero(hops[:, 0] < ports), np.flatnonzero(hops[:, 1] < ports)
    sources = np.r_[before, count + hops[first, 0], last]
    targets = np.r_[after, first, count + ports + hops[last, 1]]
    weights = np.r_[bending + prices[after], prices[first], np.full(len(last), 1e-6)]
    return csr_array((weights, (sources, targets)), (count + 2 * ports,) * 2)
