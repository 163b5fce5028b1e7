"""Tunes C and gamma of a support vector machine, beside random search on the same budget."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from leadline import bayes_optimize

X, y = load_breast_cancer(return_X_y=True)
folds = StratifiedKFold(5, shuffle=True, random_state=0)


def objective(point):
    """The cross-validated error rate at log10(C) and log10(gamma)."""
    log_c, log_gamma = point
    model = make_pipeline(StandardScaler(), SVC(C=10**log_c, gamma=10**log_gamma))
    return 1 - cross_val_score(model, X, y, cv=folds).mean()


result = bayes_optimize(
    objective, space=[(-3, 3), (-6, 1)], surrogate="gp", acquisition="ei", n_initial=10, n_calls=50, random_seed=0
)
baseline = bayes_optimize(objective, space=[(-3, 3), (-6, 1)], surrogate="random", n_calls=50, random_seed=0)

print(f"An RBF SVM on the Wisconsin breast cancer data ({len(y)} tumours), 50 trials of 5-fold cross-validation\n")
print(f"{'':22}{'C':>9}{'gamma':>10}{'error':>8}{'found in trial':>16}")
for name, found in [("Bayesian optimization", result), ("Random search", baseline)]:
    log_c, log_gamma = found.x
    print(f"{name:22}{10**log_c:9.3g}{10**log_gamma:10.3g}{found.fun:8.2%}{found.study.best.number + 1:16}")
