"""Reproduces Irfan, McCaffery and Loughran, "Evaluating Fairness Metrics", on German credit.

Usage: python irfan.py [FOLDER], which writes the figures there.

Data: Statlog (German Credit Data), H. Hofmann, UCI Machine Learning Repository, CC BY 4.0.

The paper reweights by exponential weights, while `MinimaxClassifier` shows the best mixture of its
fits so far. The errors are those on the training rows, and promise nothing for new ones.
"""

import sys
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fairpolicy
from fairpolicy.reductions import MinimaxClassifier

CREDIT = pd.read_csv(Path(__file__).parent / "german_credit.csv")
FEATURES = pd.get_dummies(CREDIT.drop(columns="risk"), dtype=float)
GOOD = CREDIT["risk"]
GROUPS = CREDIT[["sex"]].assign(age=np.where(CREDIT["age"] < 25, "young", "old"))
ORDER = ["old", "young", "male", "female"]


def scaled(classifier):
    return make_pipeline(StandardScaler(), classifier)


CLASSIFIERS = {
    "SVC": scaled(SVC()),
    "Gaussian process": scaled(GaussianProcessClassifier()),
    "Naive Bayes": GaussianNB(),
    "LDA": scaled(LinearDiscriminantAnalysis()),
}


def table_4():
    """The paper's figures come out when the label itself is taken as the decision."""
    columns = {}
    for attribute, privileged, other in (("age", "old", "young"), ("sex", "male", "female")):
        policy = fairpolicy.parse(f"""
            groups {attribute}
            split age into "young" < 25 <= "old"
            parity_difference = one_vs_group(selection_rate, "{privileged}", signed)
            disparate_impact = one_vs_group(selection_rate, "{privileged}", ratio)
        """)
        groups = policy.check(CREDIT, y_pred="risk").groups.set_index("group")
        columns[attribute] = groups.loc[other, ["parity_difference", "disparate_impact"]]
    return pd.DataFrame(columns).astype(float)


def out_of_fold(classifier, features=FEATURES):
    """Each person's decision and score, from a model that was not fitted on that person."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    predict = partial(cross_val_predict, classifier, features, GOOD, cv=folds)
    if hasattr(classifier, "decision_function"):
        scores = predict(method="decision_function")
    else:
        bad, good = predict(method="predict_proba").T
        scores = good - bad
    return GROUPS.assign(y_true=GOOD, y_pred=(scores > 0).astype(int), y_score=scores)


def by_group(predictions):
    """Tables 5 and 6: a row a classifier, with each group's TPR and AUC."""
    policy = fairpolicy.parse("groups age, sex gap = max(one_vs_all(tpr), one_vs_all(auc))")
    rows = {
        name: policy.check(table).groups.set_index("group").loc[ORDER, ["tpr", "auc"]].unstack()
        for name, table in predictions.items()
    }
    return pd.DataFrame(rows).T.rename_axis(columns=[None, None])


def mistakes():
    """Two set-ups that give figures like the paper's most extreme ones."""
    return {
        "Naive Bayes, label as a feature": out_of_fold(GaussianNB(), FEATURES.assign(risk=GOOD)),
        "Gaussian process, not scaled": out_of_fold(GaussianProcessClassifier()),
    }


def minimax(attribute):
    """Each group's training error, round by round."""
    as_in_the_paper = {"cv": None, "deterministic": False, "hide_sensitive": False}
    model = MinimaxClassifier(LogisticRegression(), random_state=0, **as_in_the_paper)
    features = StandardScaler().fit_transform(FEATURES)
    return model.fit(features, GOOD, sensitive_features=GROUPS[attribute])


def draw_roc(predictions):
    figure, grid = plt.subplots(
        2, 4, figsize=(10, 5.4), sharex=True, sharey=True, layout="constrained"
    )
    for row, attribute in zip(grid, GROUPS, strict=True):
        for axes, (name, table) in zip(row, predictions.items(), strict=True):
            for (group, own), style in zip(table.groupby(attribute), ("-", "--"), strict=True):
                fpr, tpr, _ = roc_curve(own["y_true"], own["y_score"])
                axes.plot(fpr, tpr, style, label=group)
            axes.plot([0, 1], [0, 1], ":", color="grey")
            axes.set(title=f"{name}, by {attribute}", aspect=1)
            axes.legend(fontsize=8, loc="lower right")
    figure.supxlabel("False positive rate")
    figure.supylabel("True positive rate")
    return figure


def draw_minimax(models):
    figure, row = plt.subplots(1, 2, figsize=(8.5, 3.2), layout="constrained")
    for axes, (attribute, model) in zip(row, models.items(), strict=True):
        model.plot_group_losses(axes).set(title=f"By {attribute}", ylabel="Training error")
    return figure


def main(folder):
    print(table_4().to_string(float_format="{:.4f}".format), end="\n\n")
    predictions = {name: out_of_fold(classifier) for name, classifier in CLASSIFIERS.items()}
    print(by_group(predictions | mistakes()).to_string(float_format="{:.2f}".format), end="\n\n")
    models = {attribute: minimax(attribute) for attribute in GROUPS}
    for model in models.values():
        for group, errors in model.group_losses_.items():
            print(f"Minimax error, {group}: {errors.iloc[0]:.3f} to {errors.iloc[-1]:.3f}")
    folder.mkdir(parents=True, exist_ok=True)
    draw_roc(predictions).savefig(folder / "irfan-roc.png", dpi=90)
    draw_minimax(models).savefig(folder / "irfan-minimax.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
