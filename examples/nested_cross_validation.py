"""Chooses and tunes a model, and says how good it is without fooling itself. Usage: nested_cross_validation.py [TRIALS]

The best score of a search is the largest of many noisy numbers, so it tends to be too high. The outer folds judge the
whole procedure, search included. The test set is used once, at the very end.
"""

import sys

from scipy.stats import loguniform, uniform
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from leadline.sklearn import BayesSearchCV

TRIALS = int(sys.argv[1]) if sys.argv[1:] else 30

X, y = load_diabetes(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=1)

pipeline = Pipeline([("scale", StandardScaler()), ("model", ElasticNet())])  # scaling is fitted inside each fold
spaces = [
    {"model": [ElasticNet()], "model__alpha": loguniform(1e-2, 100), "model__l1_ratio": uniform(0.05, 0.95)},
    {"model": [SVR()], "model__C": loguniform(1, 1e3), "model__gamma": loguniform(1e-4, 1)},
]
search = BayesSearchCV(pipeline, spaces, n_iter=TRIALS, cv=KFold(4, shuffle=True, random_state=0), random_state=0)

nested = cross_val_score(search, X_train, y_train, cv=KFold(5, shuffle=True, random_state=1))
search.fit(X_train, y_train)

print(f"The progress of diabetes, predicted by {search.best_estimator_['model']}")
print(f"R^2 in the search's own folds  {search.best_score_:.3f}")
print(f"R^2 in the outer folds         {nested.mean():.3f} (standard deviation {nested.std():.3f})")
print(f"R^2 on the test set            {search.score(X_test, y_test):.3f}")
