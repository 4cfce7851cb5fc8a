"""Markdown tables, printed a line at a time."""


def table(*headings):
    print("\n| " + " | ".join(headings) + " |\n|" + "---|" * len(headings))


def line(*cells):
    shown = (cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)
