"""`ART1.assign` beside faiss and artlib, on one thread: python -m benchmarks.engine [SECTION ...]

Figures are CPU time per event, from an empty model and with learning, unless a heading says otherwise.
faiss is given the prototypes beforehand and only finds the nearest.
artlib is optional: pip install artlib.
"""

import argparse
import time
import tracemalloc
from functools import partial
from importlib.util import find_spec

import faiss
import numpy as np

from benchmarks.printing import line, table
from streamart import ART1, Perceptron, unpack
from streamart.engine.arrays import words_for
from streamart.engine.bits import Packed, pack
from streamart.engine.rules.registry import make_rule

RNG = np.random.default_rng(0)
SPARSE = {256: 16, 1024: 64, 4096: 30}


def flip(cells, positions):
    rows = np.arange(len(cells))
    for column in positions.T:
        cells[rows, column >> 3] ^= (128 >> (column & 7)).astype(np.uint8)


def stream(width, size, kinds, events, noise=0.05, skew=0.0):
    """Prototypes of `size` bits, and events in which `noise` of those bits have moved elsewhere."""
    moves = max(1, round(noise * size)) if noise else 0
    # Each prototype's own bits, then some that it lacks.
    pool = min(width, size + max(64, 4 * moves))
    rarity = np.arange(1, width + 1, dtype=np.float32)[RNG.permutation(width)] ** skew
    order = np.empty((kinds, pool), np.int16)
    for part in np.array_split(order, kinds // 2000 + 1):
        if skew or pool * 8 > width:
            part[:] = np.argsort(RNG.standard_exponential((len(part), width), np.float32) * rarity)[:, :pool]
        else:
            part[:] = [RNG.choice(width, pool, replace=False) for _ in part]
    prototypes = np.zeros((kinds, 8 * words_for(width)), np.uint8)
    flip(prototypes, order[:, :size])
    truth = RNG.integers(kinds, size=events)
    cells = prototypes[truth]
    for _ in range(moves):
        flip(cells, order[truth, RNG.integers(size, size=events)][:, None])
        flip(cells, RNG.integers(width, size=(events, 1)))
    return prototypes, Packed(cells.view(np.uint64), width)


def nanoseconds(work, events, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times) / events * 1e9


def assign_time(X, repeats=3, **settings):
    return nanoseconds(lambda: ART1(X.width, **settings).assign(X), len(X), repeats)


def faiss_time(prototypes, X):
    index = faiss.IndexBinaryFlat(8 * prototypes.shape[1])
    index.add(prototypes)
    queries = X.words[: max(500, 2_000_000 // len(prototypes))].view(np.uint8)
    return nanoseconds(lambda: index.search(queries, 1), len(queries))


def shapes():
    table("bits", "set", "prototypes", "events", "stable, ns", "faiss, ns", "ratio")
    for width, sparse in SPARSE.items():
        for size in (sparse, round(0.4 * width)):
            for kinds in (100, 1000, 10_000):
                prototypes, X = stream(width, size, kinds, max(50_000, 20 * kinds))
                ours, theirs = assign_time(X), faiss_time(prototypes, X)
                line(width, size, kinds, len(X), ours, theirs, f"{theirs / ours:.1f}x")


def growth():
    table("bits", "set", "prototypes", "events", "from empty, ns", "growth", "once learned, ns", "growth")
    for width in (1024, 4096):
        base = None
        for kinds in (1000, 10_000, 100_000):
            X = stream(width, SPARSE[width], kinds, 20 * kinds + 100_000)[1]
            art, first, fresh = ART1(width), X[: 20 * kinds], X[20 * kinds :]
            cold = assign_time(first, repeats=2)
            art.assign(first)
            warm = nanoseconds(partial(art.assign, fresh), len(fresh), repeats=1)
            base = base or (cold, warm)
            line(
                width,
                SPARSE[width],
                kinds,
                len(first),
                cold,
                f"{cold / base[0]:.1f}x",
                warm,
                f"{warm / base[1]:.1f}x",
            )


def awkward():
    table("shape", "categories", "stable, ns", "faiss, ns", "ratio")
    for name, vigilance, shape in [
        ("777 bits, 50 set", 0.8, (777, 50, 3000, 100_000)),
        ("skewed bit frequencies", 0.8, (1024, 40, 3000, 100_000, 0.05, 1.0)),
        ("skewed, exact repeats only", 0.9, (1024, 30, 3000, 100_000, 0, 1.0)),
        ("10% noise", 0.8, (1024, 64, 3000, 100_000, 0.1)),
        ("vigilance 0.4", 0.4, (1024, 64, 3000, 100_000)),
        ("mostly new events", 0.8, (1024, 64, 100_000, 50_000)),
        ("40% dense, 100,000 prototypes", 0.8, (256, 102, 100_000, 500_000)),
    ]:
        prototypes, X = stream(*shape)
        art = ART1(vigilance=vigilance).partial_fit(X)
        ours = assign_time(X, repeats=1, vigilance=vigilance)
        theirs = faiss_time(prototypes[: art.n_categories_], X)
        line(name, art.n_categories_, ours, theirs, f"{theirs / ours:.1f}x")


def rules():
    X = stream(1024, 64, 300, 20_000, noise=0.02)[1]
    table("rule", "events", "categories", "ns", "times classic's")
    for learning in ("stable", "classic", "damped"):
        categories = ART1(learning=learning).partial_fit(X).n_categories_
        line(learning, len(X), categories, assign_time(X, learning=learning), "")
    if not find_spec("artlib"):
        line("artlib is not installed", "", "", "", "")
        return
    from artlib.optimized.backends.cpp.ART1 import ART1 as Peer

    # artlib divides the overlap by the width, not by the row's set bits, so this is the same vigilance.
    few, peer = X[:3000], Peer(rho=0.8 * 64 / 1024, L=1.5)
    cells = unpack(few)
    ours, theirs = assign_time(few, learning="classic"), nanoseconds(lambda: peer.fit(cells), len(few), 1)
    line("classic", len(few), ART1(learning="classic").partial_fit(few).n_categories_, ours, "")
    line("artlib's C++ ART1", len(few), len(peer.W), theirs, f"{theirs / ours:,.0f}x")


def upkeep():
    table("task", "cost")
    X = stream(1024, 64, 300, 200_000)[1]
    art = ART1().partial_fit(X[:100_000])
    line(
        "predict, 300 categories",
        f"{nanoseconds(lambda: art.predict(X[100_000:]), 100_000, 1):.0f} ns an event",
    )
    line("predict, one row a call", f"{nanoseconds(partial(art.predict, X[:1]), 1000, 100):.1f} µs")
    gate = Perceptron(rule="margin").partial_fit(X[:5000], art.labels_[:5000] % 2)
    line(
        "a trained gate's score", f"{nanoseconds(partial(gate.decision_function, X), len(X)):.0f} ns an event"
    )
    noise = np.bitwise_and.reduce(RNG.integers(1 << 64, size=(4, 200_000, 16), dtype=np.uint64))
    for alive in (2000, 100_000):
        rule, start = make_rule("stable", 1024, 0.8), time.process_time()
        for part in np.split(noise, 1000):
            ids = rule.learn(part).category
            rule.retire(ids[ids >= alive] - alive)
        line(
            f"found and retire, {alive:,} alive",
            f"{(time.process_time() - start) / len(noise) * 1e6:.1f} µs an event",
        )
    state = rule.state()
    line("state of 100,000 categories", f"{nanoseconds(rule.state, 1e6):.0f} ms")
    tracemalloc.start()
    rule = make_rule("stable", 1024, 0.8)
    line("restore them", f"{nanoseconds(lambda: rule.restore(state), 1e6, 1):.0f} ms")
    line("memory per 1,024-bit category", f"{tracemalloc.get_traced_memory()[0] / len(rule):,.0f} bytes")
    tracemalloc.stop()


def main():
    sections = {section.__name__: section for section in (shapes, growth, awkward, rules, upkeep)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    names = parser.parse_args().sections or sections
    faiss.omp_set_num_threads(1)
    for learning in ("stable", "classic"):
        ART1(learning=learning).assign(pack(np.eye(200)))  # loads the kernels
    for name in names:
        sections[name]()


if __name__ == "__main__":
    main()
