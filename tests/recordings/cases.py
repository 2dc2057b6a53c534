"""Commands and calls that between them reach every statement, format and kind of error."""

import contextlib
import io
import json
import re
import shutil
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fairpolicy
from fairpolicy.cli import run

ROOT = Path(__file__).parents[2]
DAY = "--as-of=2026-12-31"
GAP = "require gap: max(one_vs_all(selection_rate)) <= 0.1"
MODELS = "--y-pred=y_pred", "--y-pred=y_baseline"
SURE = "confidence 95%"
WEEKS = "monitor day by week from 2026-01-05 until 2026-12-31"
# name: the policy, and then its flags
CHECKS = {
    "gap": (f"groups g {GAP}",),
    "pass": ("groups s require max(one_vs_all(tpr)) <= 0.3 warn min(selection_rate) > 0.6",),
    "crossed": (f"groups g, g * s {SURE} d = one_vs_mean(tpr) require d <= 0.1 and fpr < 0.5",),
    "strata": (f"groups g within s, t {SURE} require max(one_vs_rest(tpr)) <= 0.2",),
    "counts": (f"groups g {SURE} require min(selection_rate) > 0.3", "--count=k"),
    "weights": (f"groups g {SURE} weigh rows by w require f1 > 0.2",),
    "weighted": ("groups g x = max(one_vs_all(tpr)) weighted by inverse_size require x <= 0.2",),
    "regression": (f"groups g {SURE} require mae < 1 warn mse < 0.1", "--y-pred=y_score"),
    "own metric": (f"groups g metric w {SURE} require one_vs_all(w, smd) < 0.1",),
    "median": ("groups g require min(one_vs_highest(scoring_rate, ratio)) >= 0.8",),
    "calibration": (f"groups g {SURE} require calibration_error < 0.1 warn brier < 0.2",),
    "ranks": (
        f'groups g, g * s within t {SURE} ignore strata where size < 10 because "Few." '
        "require max(one_vs_rest(auc)) < 0.1 warn overall(auc) > 0.5 across s * g",
    ),
    "cut-offs": (
        'groups g exclude rows where s in "v" and age < 30 up to 60% because "Withdrawn." '
        'merge g in "c" into unknown ignore unknown up to 50% because "Voluntary." '
        f'positive decision "are approved" when y_score >= 0.3, 0.6 {GAP} and auc > 0.1',
    ),
    "past the cap": (f'groups g exclude rows where age < 50 up to 5% because "Young." {GAP}',),
    "top": (f"groups g within s {SURE} positive decision when y_score in top 30% {GAP}",),
    "classes": (f'groups g positive decision when grade in each of "A", "B", "C" {GAP}',),
    "bands": (
        'groups age split age into "none" < 5 <= "young" < 30 <= "old" '
        'require one_vs_group(selection_rate, "old", ratio) >= 80%',
    ),
    "quarters": (f"groups g within day split day by quarter {GAP}",),
    "layers": (f"groups g {SURE} require one_vs_all(selection_rate) controlling for (s, t) < 0.1",),
    "baseline": (
        f"groups g {SURE} air = min(one_vs_all(selection_rate, ratio)) "
        "require air - baseline(air) >= -0.02",
    ),
    "clusters": (f"groups g {SURE} cluster by family require one_vs_rest(tpr) <= 0.1",),
    "estimated": (f'estimate e from "x" = p, "y" = q because "Not asked." groups e {SURE} {GAP}',),
    "subgroups": (
        f'groups any 2 of (g, s, t) {SURE} ignore groups where size < 30 because "Few." '
        "require one_vs_rest(selection_rate) <= 0.05",
    ),
    "excused": (
        "groups g * s * t require one_vs_all(selection_rate, ratio) >= 80% "
        "else inconclusive if one_vs_all(selection_rate, p_value) >= 0.0000001",
    ),
    "tests": ("groups g require one_vs_rest(tpr, z) >= -2 or one_vs_rest(tpr, shortfall) < 5",),
    "folds": ("groups g x = all_in_one(tpr) y = top_mean(one_vs_all(fpr), 50%) require x + y < 1",),
    "waived": (f'groups g {GAP} waive gap until 2027-06-30 because "Retraining."',),
    "lapsed": (f'groups g {GAP} waive gap until 2026-06-30 because "Retraining."',),
    "undefined": (
        'groups g * grade require one_vs_group(npv, ["z", "A"], ratio) > 0 warn npv > 0',
    ),
    "obstacles": ("groups race require max(one_vs_all(tpr)) <= 0.5", "--y-pred=y_true"),
    "dropped": ("groups g require tpr > 0.1", "--y-true=late", "--drop-incomplete"),
    "no groups": ("require fpr < 0.6", "--sensitive-features=g", "--control-features=s"),
    "no rule": ("groups g x = max(tpr)", "--threshold=0.4"),
    "error blank": ("groups g require tpr > 0.1", "--y-true=late"),
    "error column": ("groups sex require tpr > 0.1",),
    "error expect": (f'groups g expect g in "a" {GAP}',),
    "error scores": (f"groups g {GAP}", "--y-pred=y_score"),
    "error scale": (f"groups g {GAP}", "--threshold=50"),
    "error number": (f'groups g exclude rows where grade > 1 up to 9% because "x" {GAP}',),
    "error policy": ("groups g require tpr >",),
}
MONITORS = {
    "gap": (f"groups g {SURE} {WEEKS} {GAP}",),
    "calm": (f"groups s {SURE} {WEEKS} require max(one_vs_all(selection_rate)) <= 0.7",),
    "late": (f"groups g within s {SURE} {WEEKS} require tpr >= 0.5 {GAP}", "--y-true=late"),
    "waived": (
        f"groups g {SURE} {WEEKS} positive decision when y_score >= 0.3, 0.6 {GAP} "
        'require size >= 5 waive gap until 2027-06-30 because "Retraining."',
    ),
    "error": (f"groups g {GAP}",),
}
DIFFS = {
    "limit": (f"groups g {GAP}", f"groups g {GAP}5"),
    "same": (f"groups g {GAP}", f"groups g {GAP}  # the same"),
    "mixed": (f"groups g {GAP}", f"groups g, s {SURE} require max(one_vs_all(tpr)) <= 0.2"),
    "rows": (f"groups g {GAP}", f'groups g exclude rows where age < 20 up to 9% because "x" {GAP}'),
}
LEARNERS = {
    "mixture": {},
    "score": {"deterministic": True},
    "margin": {"deterministic": True, "margin": "auto"},
    "reweighted": {"deterministic": True, "estimate_groups": False, "margin": 1},
    "thresholds": {"group_thresholds": True, "validation_fraction": 0.2},
}


def people(count=1500):
    random = np.random.default_rng(0)
    group = random.choice(list("abc"), count, p=[0.5, 0.3, 0.2])
    score = (0.8 * random.random(count) + 0.2 * (group == "a")).round(4)
    outcome, chance = (random.random(count) < score) * 1, random.random(count).round(3)
    days = pd.Timestamp("2026-01-05") + pd.to_timedelta(random.integers(0, 112, count), "D")
    return pd.DataFrame(
        {
            "g": group,
            "s": random.choice(list("uv"), count),
            "t": random.choice(list("xy"), count),
            "race": random.choice(["one", "two", "N/A"], count),
            "age": random.integers(18, 80, count),
            "family": random.integers(0, 400, count),
            "day": days.strftime("%Y-%m-%d"),
            "grade": np.array(list("CBA"))[(score * 2.99).astype(int)],
            "y_true": outcome,
            "late": np.where(days < "2026-04-13", outcome.astype(str), ""),
            "y_score": score,
            "y_pred": (score > 0.5) * 1,
            "y_baseline": (score + random.normal(0, 0.1, count) > 0.5) * 1,
            "w": random.integers(4, 9, count) / 4,
            "k": random.integers(1, 9, count),
            "p": chance,
            "q": (1 - chance).round(3),
        }
    )


def command(*line):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = run(list(map(str, line)))
    return f"{out.getvalue()}\n--- errors\n{err.getvalue()}\n--- exit {int(code)}"


def policy_file(name, text):
    Path(path := f"{name}.fair").write_text(text)
    return path


def in_formats(name, forms, *line):
    for form in forms.split():
        yield f"{name}/{form}", partial(command, *line, f"--format={form}")


def packed(name, *line):
    command(*line, "--pack", f"{name}.zip")
    return command("show", f"{name}.zip", "--format=json")


def commands():
    for name, (text, *flags) in CHECKS.items():
        line = "check", policy_file(name, text), "people.csv", DAY, *flags
        forms = "text" if name.startswith("error") else "text json markdown html junit"
        yield from in_formats(f"check/{name}", forms, *line)
        if not name.startswith("error"):
            yield f"pack/{name}", partial(packed, name, *line)
        yield f"explain/{name}", partial(command, "explain", line[1], DAY)
    credit = "examples/credit.fair", "examples/credit_predictions.csv", DAY
    yield from in_formats("check/credit", "text json markdown html", "check", *credit)
    yield "explain/data", partial(command, "explain", "weighted.fair", "--data=people.csv", DAY)
    totals = "check", "four-fifths", "totals.csv", "--sensitive-features=sex", DAY
    yield from in_formats("check/totals", "text json", *totals, "--count=n", "--selected=hired")
    yield from in_formats("check/error export", "text", *totals, "--y-pred=hired")
    for name, (text, *flags) in MONITORS.items():
        line = "monitor", policy_file(f"m {name}", text), "people.csv", "--as-of=2026-04-27", *flags
        yield from in_formats(f"monitor/{name}", "text json html", *line)
    for name in ("gap", "pass", "cut-offs", "error column"):
        line = "scan", f"{name}.fair", "people.csv", "--features=g,t,age"
        yield from in_formats(f"scan/{name}", "text json html", *line)
    for name in ("gap", "weighted", "crossed", "strata", "error column"):
        line = "compare", f"{name}.fair", "people.csv", *MODELS, DAY
        yield from in_formats(f"compare/{name}", "text json markdown html", *line)
    for name, (old, new) in DIFFS.items():
        line = "diff", policy_file(f"old {name}", old), policy_file(f"new {name}", new), DAY
        yield from in_formats(f"diff/{name}", "text json markdown", *line, "--data=people.csv")
    for register in ("register-1", "register-alarm-ended-1", "withheld-1/register"):
        files = [
            f"--board=samples/{register}/board.toml",
            f"--register=samples/{register}/models.toml",
        ]
        yield from in_formats(f"status/{register}", "text json markdown html", "status", *files)
    for stored in sorted(
        [*Path("samples").glob("**/pack-1-*.zip"), *Path("samples").glob("*.json")]
    ):
        yield from in_formats(f"show/{stored.name}", "text html", "show", stored)


def frames(table):
    from fairlearn import metrics
    from sklearn.linear_model import LogisticRegression

    vectors = {name: table[name] for name in ("y_true", "y_pred")}
    features = table[["g", "s", "t"]]

    def check(way, name):
        policy = fairpolicy.parse(CHECKS[name][0])
        if way == "model":
            model = LogisticRegression().fit(table[["y_score"]], table.y_true)
            rows = model, table[["y_score"]], table.y_true
            result = policy.check_model(*rows, sensitive_features=features, as_of="2026-12-31")
            return str(result)
        if way == "policy":
            frame = policy.frame(sensitive_features=features, y_score=table.y_score, **vectors)
        else:
            plain = {"tpr": metrics.true_positive_rate, "selection_rate": metrics.selection_rate}
            functions = policy.metrics if way == "functions" else plain
            frame = metrics.MetricFrame(metrics=functions, sensitive_features=table.g, **vectors)
        return json.dumps(policy.check(frame, as_of="2026-12-31").to_dict(), indent=1)

    for way in ("policy", "functions", "plain", "model"):
        for name in ("gap", "crossed", "weighted", "median", "tests", "ranks"):
            yield f"frame/{way}/{name}", partial(check, way, name)


def training(table):
    from sklearn.linear_model import LogisticRegression, Ridge

    from fairpolicy import reductions

    X, y, groups = table[["y_score", "age", "p"]] / [1, 80, 1], table.y_true, table[["g"]]
    policy = fairpolicy.parse(f"groups g {GAP}")

    def fit(model, **needed):
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always", reductions.TrainingWarning)
            model.fit(X, y, sensitive_features=groups)
        said = [str(w.message) for w in warned if w.category is reductions.TrainingWarning]
        decisions = model.predict(X, **needed).round(6).tolist()
        return "\n".join([model.status_, str(model.comparison_.round(6)), str(decisions), *said])

    def alternatives():
        search = reductions.search_alternatives(
            LogisticRegression(),
            policy,
            X,
            y,
            sensitive_features=groups,
            drop=["p"],
            random_state=0,
        )
        return "\n".join([str(search), json.dumps(search.to_dict(), indent=1), search.to_html()])

    common = {"max_fits": 14, "random_state": 0, "verbose": False}
    for name, settings in LEARNERS.items():
        model = reductions.PolicyClassifier(LogisticRegression(), policy, **common, **settings)
        yield f"training/{name}", partial(fit, model, sensitive_features=groups)
    for name, cv in {"minimax": None, "minimax folds": 2}.items():
        classifier = reductions.MinimaxClassifier(LogisticRegression(), cv=cv, **common)
        yield f"training/{name}", partial(fit, classifier)
        regressor = reductions.MinimaxRegressor(Ridge(), cv=cv, **common)
        yield f"training/{name} regressor", partial(fit, regressor)
    yield "alternatives/gap", alternatives


def outputs(prefixes):
    """Each case whose name has one of the prefixes, with what it printed or raised."""
    found, table = {}, people()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "tests" / "samples", "samples")
        shutil.copytree(ROOT / "docs" / "examples", "examples")
        table.to_csv("people.csv", index=False)
        Path("totals.csv").write_text("sex,n,hired\nf,200,40\nm,300,90\nAll,500,130\n")
        cases = list(commands())
        for kinds, more in ((["frame/"], frames), (["training/", "alternatives/"], training)):
            if any(kind.startswith(prefix[: len(kind)]) for kind in kinds for prefix in prefixes):
                cases += more(table)
        for name, case in cases:
            if name.startswith(prefixes):
                try:
                    text = case()
                except fairpolicy.FairPolicyError as error:
                    text = f"{type(error).__name__}: {error}"
                found[name] = _steady(text.replace(folder, "FOLDER"))
    return found


def _steady(text):
    """Without what differs from run to run: the last digits of sums, and the bytes of a pack."""
    text = re.sub(r"\d\.\d{11,}", lambda number: f"{float(number[0]):.9f}", text)
    return re.sub(r"(\.zip) \(sha256:\w+\)", r"\1", text)
