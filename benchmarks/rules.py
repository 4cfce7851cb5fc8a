"""The figures and the plot of docs/tasks/rules.md: python -m benchmarks.rules [--data FOLDER] [--plot FILE]

Each event is judged by the id it got on arrival. Nothing here depends on timing. FOLDER holds
mushroom/mushroom.csv (UCI Mushroom, with a header row and a column `edible`).
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, f1_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import OneHotEncoder

from benchmarks.printing import line, table
from streamart import ART1, pack
from streamart.engine.gate import GATE_RULES, Gate
from streamart.engine.rules.registry import RULES

VIGILANCES = np.arange(30, 100, 5) / 100


def prototypes(noise, events=20_000, kinds=50, width=1024, size=64):
    """Noise drops each set bit with that chance and adds as many. Every fifth event is a repeat."""
    rng = np.random.default_rng(0)
    truth = rng.integers(kinds, size=events)
    clean, chance = (rng.random((kinds, width)).argsort() < size)[truth], rng.random((events, width))
    X = np.where(clean, chance >= noise, chance < noise * size / (width - size))
    for row in range(4, events, 5):
        earlier = rng.integers(row)
        X[row], truth[row] = X[earlier], truth[earlier]
    return pack(X), truth


def digits():
    images, truth = load_digits(return_X_y=True)
    return pack(images >= 8), truth


def mushroom(folder):
    with (folder / "mushroom" / "mushroom.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    truth = np.unique([row.pop("edible") for row in rows], return_inverse=True)[1]
    return pack(OneHotEncoder().fit_transform([list(row.values()) for row in rows])), truth


def judge(X, truth, learning, vigilance):
    ids = ART1(vigilance=vigilance, learning=learning).assign(X)
    _, first, kind = np.unique(X.words, axis=0, return_index=True, return_inverse=True)
    return {
        "categories": ids.max() + 1,
        "ARI": adjusted_rand_score(truth, ids),
        "purity": contingency_matrix(truth, ids).max(axis=0).sum() / len(ids),
        "moved": (ids != ids[first[kind]]).sum() / max(1, len(ids) - len(first)),
    }


def noise_table():
    table("noise", "rule", "vigilance", "categories", "ARI", "repeats that changed id")
    for noise, vigilances in {0.02: [0.8], 0.05: [0.8], 0.1: [0.8, 0.7]}.items():
        data = prototypes(noise)
        for vigilance in vigilances:
            for learning in RULES:
                got = judge(*data, learning, vigilance)
                cells = got["categories"], f"{got['ARI']:.2f}", f"{got['moved']:.0%}"
                line(f"{noise:.0%}", learning, str(vigilance), *cells)


def overlap_table(sets):
    table("data", "vigilance", *(f"{learning}: purity (categories)" for learning in RULES))
    for name, data in sets.items():
        for vigilance in (0.5, 0.6, 0.7, 0.8):
            results = [judge(*data, learning, vigilance) for learning in RULES]
            line(name, str(vigilance), *(f"{got['purity']:.2f} ({got['categories']:,})" for got in results))


def gate_table(sets):
    """Test then train, on whether the class's number is odd."""
    table("data", *(f"{rule}: F1" for rule in GATE_RULES))
    for name, (X, truth) in sets.items():
        labels = (truth % 2).astype(np.int8)
        scores = [Gate(X.width, rule).run(X.words, labels)[0] for rule in GATE_RULES]
        line(name, *(f"{f1_score(labels, score > 0):.3f}" for score in scores))


def plot(path):
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    recovered, counted, mixed = figure.subplots(1, 3)
    noisy, overlapping = prototypes(0.05), digits()
    for learning, marker in zip(RULES, "os^", strict=True):
        style = {"marker": marker, "markersize": 4, "label": learning}
        results = [judge(*noisy, learning, vigilance) for vigilance in VIGILANCES]
        recovered.plot(VIGILANCES, [got["ARI"] for got in results], **style)
        counted.semilogy(VIGILANCES, [got["categories"] for got in results], **style)
        results = [judge(*overlapping, learning, vigilance) for vigilance in VIGILANCES]
        mixed.plot(VIGILANCES, [got["purity"] for got in results], **style)
    recovered.set(title="50 prototypes, 5% noise", ylabel="adjusted Rand index")
    counted.set(title="50 prototypes, 5% noise", ylabel="categories")
    mixed.set(title="Overlapping classes (digits)", ylabel="purity")
    for axes in figure.axes:
        axes.set(xlabel="vigilance")
        axes.grid(alpha=0.3)
    mixed.legend()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument("--plot", type=Path, metavar="FILE")
    args = parser.parse_args()
    sets = {"digits": digits()} | ({"mushroom": mushroom(args.data)} if args.data else {})
    noise_table()
    overlap_table(sets)
    gate_table(sets)
    if args.plot:
        plot(args.plot)


if __name__ == "__main__":
    main()
