"""Holds a check to the JSON that the first release gave for generated policies and tables.

No verdict of a policy or a rule may move toward a pass. Figures must be the same, unless rows of
weight 0 are dropped, a ratio has a negative side, or the table is refused.

python -m tests.reference.recorded            compares all recorded cases
python -m tests.reference.recorded --record   prints new cases, from the installed fairpolicy
"""

import argparse
import json
import lzma
import math
import random
import re
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd
from fairlearn import metrics
from sklearn.metrics import f1_score, precision_score

import fairpolicy
from tests.reference import generate

RECORDED = Path(__file__).parents[1] / "samples" / "results-1.jsonl.xz"
TABLES, POLICIES_A_TABLE = 200, 16
# Read as people and their scores, a table of rates or of counts can pass wrongly.
_NOW_REFUSED = re.compile("so these look like rates|looks like a table of counts")
_NEGATIVE_RATIO = "A ratio has no meaning below 0"
_PLAIN_METRICS = {
    "count": metrics.count,
    "selection_rate": metrics.selection_rate,
    "tpr": metrics.true_positive_rate,
    "fpr": metrics.false_positive_rate,
    "precision": precision_score,
    "f1": f1_score,
}


def result_of(batch, text):
    table, policy = pd.DataFrame(batch["table"]), fairpolicy.parse(text)
    features = table[[*batch["grouping"], *batch["strata"]]]
    data, settings = table, batch["settings"]
    if batch["way"] == "policy.frame":
        columns = {name: table[name] for name in ("y_true", "y_pred", "y_score")}
        weights = table.get(settings.get("sample_weight"))
        data = policy.frame(sensitive_features=features, sample_weight=weights, **columns)
    elif batch["way"] == "MetricFrame":
        with warnings.catch_warnings(action="ignore"):
            data = metrics.MetricFrame(
                metrics=_PLAIN_METRICS,
                y_true=table.y_true,
                y_pred=table.y_pred,
                sensitive_features=table[batch["grouping"]],
                control_features=table[batch["strata"]] if batch["strata"] else None,
            )
    return policy.check(data, as_of="2027-01-01", **(settings if data is table else {}))


def answer(batch, text):
    try:
        found = result_of(batch, text).to_dict()
    except fairpolicy.DataError as error:
        return {"error": error.message}
    del found["evidence"]["software"]
    return found


def differences(old, new, path=""):
    """Keys and sentences of notes may have been added. Numbers may differ by rounding."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(no such key)"), f"{path}/{key}")
    elif path == "/notes" and isinstance(new, list):
        yield from (
            f"the note is gone: {note}" for note in old if not any(n.startswith(note) for n in new)
        )
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}/{at}")
    elif type(old) is not type(new) or not (old == new or _is_close(old, new)):
        yield f"{path}: {str(old)[:600]} became {str(new)[:600]}"


def _is_close(old, new):
    return isinstance(old, float) and math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12)


def _verdict(rule):
    """A waiver hides no move."""
    return rule["waiver"]["would_be"] if rule["verdict"] == "waived" else rule["verdict"]


def _verdicts(result):
    rules = result.get("rules", [])
    found = {f"{r['name']} {r['grouping']} {r['stratum']}": _verdict(r) for r in rules}
    return found | {"the policy": result.get("verdict")}


def moves_to_a_pass(old, new):
    before = _verdicts(old)
    for place, verdict in _verdicts(new).items():
        if verdict == "pass" and before.get(place) != "pass":
            yield f"{place}: {before.get(place) or 'no verdict'} became pass"


def _without_obstacles(old, new):
    """The new result, less the passes that obstacles withhold and the sentences that say so."""
    if "error" in old or "error" in new or len(old["rules"]) != len(new["rules"]):
        return new
    rules = []
    for before, rule in zip(old["rules"], new["rules"], strict=True):
        if "would show a" in rule["reason"]:  # The first release grew every group, for a pass.
            rule = rule | {key: before[key] for key in ("reason", "more_rows")}
        if "It cannot pass" in rule["reason"]:
            kept = ["reason"]
            if (_verdict(before), _verdict(rule)) == ("pass", "inconclusive"):
                kept += ["verdict", "waiver"]
            rule = rule | {key: before[key] for key in kept}
        rules.append(rule)
    is_withheld = any(
        r["level"] == "require" and r["verdict"] == "inconclusive" for r in new["rules"]
    )
    verdict = "pass" if is_withheld and old["verdict"] == "pass" else new["verdict"]
    return new | {"rules": rules, "verdict": verdict}


def _has_negative_ratio(result):
    """A rule that passes through another part of an `or` does not name the cause."""
    parts = [part for rule in result.get("rules", []) for part in rule["parts"]]
    undefined = [part["condition"] for part in parts if part["value"] is None]
    of_a_difference = any(re.search(r"\(\(.* - .*\), ratio\)", text) for text in undefined)
    return of_a_difference or _NEGATIVE_RATIO in json.dumps(result)


def _with_old_evidence(batch, old, new):
    """Takes back the two changes to the evidence that leave every figure alone."""
    if "error" in old or "error" in new:
        return new
    data, settings = dict(new["evidence"]["data"]), dict(new["evidence"]["settings"])
    if batch["way"] == "policy.frame" and "sample_weight" in batch["settings"]:
        # A frame's weights are now shown as the caller's setting.
        settings["sample_weight"] = old["evidence"]["settings"]["sample_weight"]
    if any("calibration_error" in group["metrics"] for group in old["groups"]):
        # The fingerprint covers the bins' sums, and one that cancels is now exactly 0.
        data["fingerprint"] = old["evidence"]["data"]["fingerprint"]
    return new | {"evidence": new["evidence"] | {"data": data, "settings": settings}}


def compared(batch, old, new):
    """How the result has changed, and each breach of the promise."""
    breaches = list(moves_to_a_pass(old, new))
    new = _with_old_evidence(batch, old, new)
    if not any(differences(old, new)):
        return "the same", breaches
    if _NOW_REFUSED.search(new.get("error", "")):
        return "refused as rates or counts", breaches
    if "sample_weight" in batch["settings"] and 0 in batch["table"]["w"]:
        return "rows of weight 0", breaches
    if _has_negative_ratio(new):
        kept = {key: old[key] for key in old.keys() - {"verdict", "scores", "rules", "notes"}}
        return "a negative ratio", [*breaches, *differences(kept, new)]
    return "an obstacle", [*breaches, *differences(old, _without_obstacles(old, new))]


def recorded_batches():
    with lzma.open(RECORDED, "rt") as lines:
        yield from map(json.loads, lines)


def _batch(seed):
    source = random.Random(seed)
    setting = generate.setting(source)
    if seed % 3 == 0:
        setting = generate.Setting(setting.grouping, True, setting.expected, setting.weighted)
    way = source.choice(["table"] * 6 + ["policy.frame", "MetricFrame"])
    rows = [row for _ in range(source.choice([1, 1, 4])) for row in generate.rows(source, setting)]
    wide = seed % 25 == 1 and not setting.expected
    if wide:
        rows = [row for _ in range(30) for row in generate.rows(source, setting)]
    table = generate.table(rows)
    if wide:
        table["a"] = [source.choice(["p", *map(str, range(104))]) for _ in rows]
    if seed % 6 == 0:
        table["c"] = [value and source.choice("uvwxy") for value in table["c"].fillna("")]
    settings = {"sample_weight": "w"} if setting.weighted else {}
    if way == "table" and source.random() < 0.5:
        scale = source.choice([5, 100, 3000])
        table["people"], settings["count"] = [source.randint(1, scale) for _ in rows], "people"
    if way == "MetricFrame":
        table = table.fillna({"a": "p", "b": 1, "c": "u"})
    batch = {
        "table": json.loads(table.to_json(orient="columns", double_precision=15)),
        "grouping": list(setting.grouping),
        "strata": ["c"] * setting.within,
        "way": way,
        "settings": settings,
    }
    batch["table"] = {name: list(column.values()) for name, column in batch["table"].items()}
    texts = [_policy(source, setting, way) for _ in range(POLICIES_A_TABLE)]
    return batch | {"cases": [[text, answer(batch, text)] for text in texts]}


def _policy(source, setting, way):
    text = generate.policy(source, setting).text
    swaps = {"npv": "cost(fp = 5, fn = 1)", "fdr": "mae", "tnr": "mean_prediction"}
    if way == "MetricFrame":
        swaps = {m: source.choice(list(_PLAIN_METRICS)[1:5]) for m in generate.METRICS}
    for old, new in swaps.items():
        if way == "MetricFrame" or source.random() < 0.3:
            text = text.replace(f"({old}", f"({new}").replace(f" {old})", f" {new})")
    extras = [
        (0.5, f"confidence {source.choice([60, 80, 95])}%"),
        (0.1, f'waive rule until {source.choice([2026, 2027])}-06-30 because "for now"'),
        (0.2, "each = one_vs_highest(selection_rate, ratio) warn each >= 80%"),
        (0.2, "require widest: max(one_vs_all(tpr)) <= 0.5"),
        (0.2, "warn lowest: one_vs_all(selection_rate, ratio) >= 0.5 and size >= 2"),
        (0.3 * (len(setting.grouping) > 1), "warn one_vs_mean(fpr) <= 0.3 across b * a, a"),
    ]
    text = "\n".join([text, *(line for chance, line in extras if source.random() < chance)])
    try:
        return str(fairpolicy.parse(text))
    except fairpolicy.PolicyError:
        return _policy(source, setting, way)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    if parser.parse_args().record:
        for seed in range(TABLES):
            print(json.dumps(_batch(seed), separators=(",", ":")))
        return 0
    changes, moves, broken = Counter(), Counter(), 0
    for number, batch in enumerate(recorded_batches()):
        for at, (text, old) in enumerate(batch["cases"]):
            new = answer(batch, text)
            change, breaches = compared(batch, old, new)
            changes[change] += 1
            before, after = (result.get("verdict", "refused") for result in (old, new))
            moves.update([f"{before} to {after} ({change})"] * (before != after))
            if breaches:
                broken += 1
                print(
                    f"table {number}, policy {at}:", text, *breaches[:3], "", sep="\n", flush=True
                )
    for name, count in [*changes.most_common(), *sorted(moves.items())]:
        print(f"{count:6,}  {name}")
    print(f"{broken:,} of {changes.total():,} cases break the promise")
    return 1 if broken else 0


if __name__ == "__main__":
    raise SystemExit(main())
