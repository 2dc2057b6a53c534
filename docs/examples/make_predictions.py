"""Writes credit_predictions.csv: out-of-fold predictions for all of German credit.

Data: Statlog (German Credit Data), H. Hofmann, UCI Machine Learning Repository, CC BY 4.0, in the
ten-column form that the dalex package ships. `risk` is 1 for a good credit.
"""

from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

HERE = Path(__file__).parent

credit = pd.read_csv(HERE / "german_credit.csv")
features = pd.get_dummies(credit.drop(columns=["risk", "sex"]), dtype=float)
model = make_pipeline(StandardScaler(), LogisticRegression())
folds = StratifiedKFold(5, shuffle=True, random_state=0)
scores = cross_val_predict(model, features, credit["risk"], cv=folds, method="predict_proba")[:, 1]

predictions = credit[["sex", "age"]].assign(
    y_true=credit["risk"], y_pred=(scores >= 0.5).astype(int), y_score=scores.round(4)
)
predictions.to_csv(HERE / "credit_predictions.csv", index=False, lineterminator="\n")
