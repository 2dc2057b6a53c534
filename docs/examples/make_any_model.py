"""Generates the four tables of the guide to other kinds of model. They are of no real model.

python make_any_model.py
"""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)


def answers(resumes=300, repeats=3):
    """A language model that invites fewer of the same résumés under one kind of name."""
    case = np.repeat(np.arange(resumes), 2 * repeats)
    name = np.tile(np.repeat(["common", "rare"], repeats), resumes)
    merit = random.normal(size=resumes)[case] - 0.4 * (name == "rare")
    invited = merit + random.normal(0, 0.2, len(case)) > 0
    return pd.DataFrame({"case": case, "name": name, "y_pred": invited.astype(int)})


def rankings(queries=400, length=8):
    """A ranker that scores one kind of seller a little lower."""
    query = np.repeat(np.arange(queries), length)
    seller = random.choice(["large", "small"], len(query))
    points = (random.normal(size=len(query)) - 0.4 * (seller == "small")).round(6)
    table = pd.DataFrame({"query": query, "seller": seller, "points": points})
    return table.assign(rank=table.groupby("query").points.rank(ascending=False).astype(int))


def transcripts(speakers=240, recordings=5):
    """A recogniser that makes twice the errors for one accent."""
    speaker = np.repeat(np.arange(speakers), recordings)
    accent = np.where(speaker % 2, "north", "south")
    words = random.integers(5, 40, len(speaker))
    rate = np.where(accent == "north", 0.2, 0.1) * random.gamma(10, 0.1, speakers)[speaker]
    errors = random.poisson(rate * words)
    return pd.DataFrame({"speaker": speaker, "accent": accent, "errors": errors, "words": words})


def tickets(rows=2000):
    """A classifier that misses the rarest class more often in one language."""
    classes = ["billing", "delivery", "fraud"]
    language = random.choice(["English", "Welsh"], rows)
    y_true = random.choice(classes, rows, p=[0.5, 0.42, 0.08])
    is_missed = random.random(rows) < np.where(
        (y_true == "fraud") & (language == "Welsh"), 0.4, 0.1
    )
    y_pred = np.where(is_missed, np.where(y_true == "billing", "delivery", "billing"), y_true)
    return pd.DataFrame({"language": language, "y_true": y_true, "y_pred": y_pred})


if __name__ == "__main__":
    for make in (answers, rankings, transcripts, tickets):
        make().to_csv(f"{make.__name__}.csv", index=False)
