"""A policy inside scikit-learn's model selection."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import sklearn
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from fairpolicy.errors import DataError, VerdictError, counted, quoted
from fairpolicy.result import Result

_POINTS = {"pass": 1.0, "inconclusive": 0.0, "fail": -1.0}


class _Decisions:
    """Stands for a model at one threshold. Its X is its decisions."""

    def predict(self, X: Any) -> Any:
        return X

    def predict_proba(self, X: Any) -> NoReturn:
        raise DataError(
            "a threshold cannot be tuned by a policy that reads scores, or by a scorer that has a "
            "threshold of its own: TunedThresholdClassifierCV gives its scorer decisions alone",
            "tune by a policy on decisions, and then check the tuned model against the whole one",
        )


@dataclass(frozen=True, repr=False)
class Scorer:
    """Without a `definition` it scores the verdict. `stated` are the roles that have a `when`."""

    check_model: Callable[..., Result]
    definition: str | None
    greater_is_better: bool
    settings: Mapping[str, object]
    weighted: bool = False
    stated: frozenset[str] = frozenset()

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        control_features: Any = None,
        sample_weight: Any = None,
        values: Any = None,
    ) -> float:
        if sensitive_features is None:
            hint = "pass sensitive_features= to fit, or in params= to cross_validate"
            if not sklearn.get_config()["enable_metadata_routing"]:
                hint = f"call sklearn.set_config(enable_metadata_routing=True), then {hint}"
            raise DataError("the policy's scorer was given no sensitive_features", hint)
        result = self.check_model(
            estimator,
            X,
            y,
            sensitive_features=sensitive_features,
            control_features=control_features,
            sample_weight=sample_weight,
            values=values,
            **self.settings,
        )
        if self.definition is None:
            return _POINTS[result.verdict]
        sign = 1 if self.greater_is_better else -1
        scores = result.scores
        return float((sign * scores.value[scores.name == self.definition]).min(skipna=False))

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sensitive_features", alias=True)
        request.score.add_request(param="control_features", alias=True)
        request.score.add_request(param="values", alias=True)
        request.score.add_request(param="sample_weight", alias=self.weighted)
        return request

    _get_metadata_request = get_metadata_routing  # Threshold tuning in scikit-learn 1.8 calls this.

    def _accept_sample_weight(self) -> bool:
        """A search asks this when metadata routing is off."""
        return self.weighted

    # TunedThresholdClassifierCV takes a scorer apart into the next three.
    _sign = 1

    @property
    def _kwargs(self) -> dict[str, object]:
        return {"pos_label": self.settings.get("pos_label")}

    def _score_func(self, y_true: Any, y_pred: Any, *, pos_label: object, **routed: Any) -> float:
        """An undefined score is the worst: NaN would be picked as the best."""
        if pos_label is not None:  # At the highest thresholds, no decision has that label.
            y_true, y_pred = (
                labels if role in self.stated else np.asarray(labels) == pos_label
                for role, labels in (("y_true", y_true), ("y_pred", y_pred))
            )
            pos_label = True if self.stated else None
        scorer = replace(self, settings={**self.settings, "pos_label": pos_label})
        score = scorer(_Decisions(), y_pred, y_true, **routed)
        return -math.inf if math.isnan(score) else score

    def __repr__(self) -> str:
        return f"policy.scorer({self.definition!r})" if self.definition else "policy.scorer()"


class NonePassedError(VerdictError):
    """scikit-learn keeps no results of a search that raises, so the error carries them."""

    alternatives: pd.DataFrame


@dataclass(frozen=True)
class Refit:
    """Picks the candidate with the `best` score, of those whose `verdict` always passes."""

    digest: str
    best: str
    verdict: str

    def __call__(self, results: Mapping[str, ArrayLike]) -> int:
        table = self.alternatives(results)
        if not table["chosen"].any():
            counts = table["verdict"].value_counts()
            tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
            error = NonePassedError(
                f"none of the {counted(len(table), 'candidate')} passes the policy in every fold "
                f"with a defined {self.best}: {tally}",
                "this error's .alternatives lists them; widen the search, or train to the policy "
                "with fairpolicy.reductions.PolicyClassifier",
            )
            error.alternatives = table
            raise error
        return int(table["chosen"].to_numpy().argmax())

    def alternatives(self, search: Any) -> pd.DataFrame:
        """Each candidate of a fitted search, with its mean scores and its verdict."""
        results = pd.DataFrame(getattr(search, "cv_results_", search))
        means = [name for name in results if name.startswith("mean_test_")]
        folds = results.filter(regex=rf"^split\d+_test_{re.escape(self.verdict)}$")
        is_verdict = (folds.isin(_POINTS.values()) | folds.isna()).all(axis=None)
        if f"mean_test_{self.best}" not in means or folds.empty or not is_verdict:
            scores = [name.removeprefix("mean_test_") for name in means]
            raise DataError(
                f"the search's scores are {quoted(scores)}",
                f'give it scoring={{"{self.best}": …, "{self.verdict}": policy.scorer()}}',
            )
        # A fold that raised has no points, and was not measured.
        worst = folds.fillna(_POINTS["inconclusive"]).min(axis=1)
        eligible = results[f"mean_test_{self.best}"].where(worst == _POINTS["pass"]).dropna()
        return pd.DataFrame(
            {
                "parameters": [json.dumps(params, default=repr) for params in results["params"]],
                **{name: results[name] for name in means if name != f"mean_test_{self.verdict}"},
                "folds_passed": (folds == _POINTS["pass"]).sum(axis=1),
                "folds": folds.shape[1],
                "verdict": worst.map({points: name for name, points in _POINTS.items()}),
                "chosen": results.index == (eligible.idxmax() if len(eligible) else -1),
                "policy": self.digest,
            }
        )
