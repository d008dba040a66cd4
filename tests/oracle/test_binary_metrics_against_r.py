import subprocess

import numpy as np
import pytest

from binary_scores import one_scores_metrics

SCRIPT = """
d <- setNames(read.table("people.txt"), c("case", "score", "age", "centre"))
d$adjusted <- scale(resid(lm(score ~ age + centre, d)))[, 1] * sqrt(nrow(d) / (nrow(d) - 1))
fit <- glm(case ~ adjusted + age + centre, binomial, d, control = list(epsilon = 1e-12, maxit = 99))
auc <- survival::concordance(case ~ adjusted, d)
ends <- plogis(qlogis(auc$concordance) + c(-1, 1) * qnorm(0.975) * sqrt(auc$var) /
               (auc$concordance * (1 - auc$concordance)))
odds_ratios <- exp(c(coef(fit)["adjusted"], confint.default(fit)["adjusted", ]))
probit <- glm(case ~ adjusted, binomial("probit"), d, control = list(epsilon = 1e-12))
explained <- coef(probit)["adjusted"]^2
cat(auc$concordance, ends, odds_ratios, explained / (1 + explained),
    summary(fit)$coefficients["adjusted", 1:2])
"""


def test_the_metrics_match_r_even_with_a_centre_without_cases(oracle, tmp_path):
    rng = np.random.default_rng(1)
    score, age = rng.standard_normal((2, 3000))
    centre = rng.random(3000) < 0.05
    case = (rng.logistic(size=3000) + 0.6 * score + age > 3) & ~centre
    score += 0.5 * age
    np.savetxt(tmp_path / "people.txt", np.column_stack([case, score, age, centre]))
    command = [oracle("Rscript"), "-e", SCRIPT]
    expected = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout
    metrics = one_scores_metrics(score, case, np.column_stack([age, centre]), None, 1)
    del metrics["z"]
    assert list(metrics.values()) == pytest.approx(list(map(float, expected.split())), rel=1e-5)
