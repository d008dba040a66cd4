"""Columns as cohorts really hold them: honest measurements, and columns with a fault."""

import numpy as np
from scipy import stats


def family_liability(rng, size, prevalence, h2, siblings):
    """Each person's expected genetic liability, given who is ill among them and their relatives.

    This is the best linear predictor. Most people have no ill relative, and so share a few values.
    """
    relationship = np.full((3 + siblings, 3 + siblings), 0.5)  # self, two parents, siblings
    np.fill_diagonal(relationship, 1)
    relationship[1, 2] = relationship[2, 1] = 0
    covariance = h2 * relationship + (1 - h2) * np.eye(len(relationship))
    threshold = stats.norm.isf(prevalence)
    ill = rng.multivariate_normal(np.zeros(len(covariance)), covariance, size) > threshold
    seen = stats.norm.pdf(threshold) * np.where(ill, 1 / prevalence, -1 / (1 - prevalence))
    members = 3 + rng.integers(0, siblings + 1, size)
    liability = np.zeros(size)
    for count in np.unique(members):
        weights = np.linalg.solve(covariance[:count, :count], h2 * relationship[0, :count])
        liability[members == count] = seen[members == count, :count] @ weights
    return liability.round(5)


def covariates(size):
    """Half are men, and 2% are pregnant."""
    person = np.arange(size)
    return {"sex": 1 + person % 2, "pregnant": 1 * (person % 50 == 1), "age": 40 + person % 31}


def honest(size, seed=0):
    """Measurements that must get through with no option, beside `covariates`."""
    rng = np.random.default_rng(seed)
    male, pregnant = covariates(size)["sex"] == 1, covariates(size)["pregnant"] == 1
    z, chance = rng.standard_normal(size), rng.random(size)

    def among(values, shares):
        return rng.choice(values, size, p=np.array(shares) / sum(shares))

    def heaped(values, step, share):
        return np.where(chance < share, step * np.round(values / step), np.round(values))

    return {
        # Counts
        "children": rng.poisson(1.8, size),
        "admissions": rng.negative_binomial(0.4, 0.25, size),
        "falls": among([0, 1, 2, 3, 4, 6, 10], [800, 120, 40, 20, 10, 6, 4]),
        "moles": rng.negative_binomial(1.2, 0.03, size),
        "correct_answers": rng.binomial(13, 0.48, size),
        # Scales
        "self_rated_health": among([1, 2, 3, 4, 5], [16, 55, 22, 6, 1]),
        "pain_score": among(range(11), [40, 8, 10, 10, 7, 9, 5, 5, 4, 1, 1]),
        "depression_score": rng.negative_binomial(0.8, 0.22, size).clip(max=27),
        "cognitive_screen": (30 - rng.negative_binomial(1.5, 0.45, size)).clip(0),
        "days_a_week": among([0, 1, 2, 3, 5, 7], [20, 15, 20, 15, 15, 15]),
        "years_of_school": among([7, 10, 13, 15, 19, 20], [17, 17, 5, 12, 16, 33]),
        "income_midpoint": among([9000, 24500, 41500, 76000, 150000], [23, 25, 26, 20, 6]),
        "titre": 10 * 2 ** rng.binomial(9, 0.3, size),
        "statin_dose": among([0, 10, 20, 40, 80], [80, 3, 6, 9, 2]),
        # Signed
        "chronotype": among(range(-2, 3), [8, 25, 10, 33, 24]),
        "global_change": among(range(-3, 4), [1, 3, 8, 40, 25, 15, 8]),
        "weight_change": np.r_[-9, (1 + 3 * z[1:]).round().clip(-8)],
        "refraction": ((1.5 + z - rng.exponential(2, size)) * 4).round() / 4,
        "bone_t_score": (1.2 * z - 0.4).round(1),
        "residual": rng.standard_t(3, size).round(4),
        "liability": family_liability(rng, size, 0.05, 0.5, siblings=0),
        "liability_with_siblings": family_liability(rng, size, 0.02, 0.4, siblings=3),
        "rare_liability": family_liability(rng, size, 0.005, 0.2, siblings=2),
        # Zero-inflated
        "pack_years": np.where(chance < 0.6, 0, rng.gamma(1.5, 14, size)).round(1),
        "coronary_calcium": np.where(chance < 0.5, 0, np.exp(4.3 + 1.8 * z)).round(),
        "costs": np.where(chance < 0.2, 0, np.exp(7 + 1.5 * z)).round(2),
        "working_hours": np.where(chance < 0.35, 0, heaped(36 + 10 * z, 5, 0.8).clip(2)),
        # Heaped
        "cigarettes": heaped(np.exp(2.6 + 0.6 * z), 10, 0.7).clip(1),
        "blood_pressure": heaped(135 + 18 * z, 10, 0.4),
        "sleep_hours": (7.1 + 1.1 * z).round(),
        "menopause_age": heaped(55 - rng.gamma(2, 2.7, size), 5, 0.3),
        "pain_days": np.select([chance < 0.03, chance < 0.6], [365, 0], rng.geometric(0.08, size)),
        # Censored
        "troponin": np.exp(0.8 + z).clip(3).round(1),
        "oestradiol": np.where(z < 0.7, 87.5, np.exp(4.6 + 0.8 * z)).round(1),
        "log_cytokine": np.where(z < -0.5, np.log(0.3), z).round(3),
        "lipoprotein_a": np.exp(3 + 1.4 * z).clip(3.8, 189).round(1),
        "oxygen_saturation": (100 - rng.gamma(3, 0.9, size)).round(),
        "kidney_function": (92 + 16 * z).clip(max=90).round(),
        # In two groups
        "testosterone": np.where(male, 12 * np.exp(0.3 * z), np.exp(0.5 * z)).round(2),
        "voice_pitch": np.where(male, 115 + 15 * z, 210 + 22 * z).round(),
        "gonadotropin": np.where(pregnant, 40_000 * np.exp(0.5 * z), np.exp(0.4 * z)).round(1),
        # Long-tailed
        "crp": np.exp(0.3 + 1.1 * z).round(2),
        "triglycerides": np.exp(4.9 + 0.55 * z).round(),
        "glycated_haemoglobin": (35 + 4 * z + (chance < 0.06) * rng.gamma(2, 10, size)).round(1),
        "urine_albumin": np.exp(1 + rng.exponential(1.1, size)).round(1),
        "reaction_time": (450 + 50 * z + rng.exponential(100, size)).round(),
    }


def doubtful(size, seed=0):
    """Columns with a number that may be a code: each column, and those numbers."""
    rng = np.random.default_rng(seed)
    z, chance = rng.standard_normal(size), rng.random(size)
    case = 1 * (z > 1)
    bmi = np.exp(3.3 + 0.16 * z).round(1)

    def coded(values, share, *codes):
        return np.where(chance < share, np.resize(codes, size), values), list(codes)

    return {
        "seven_in_a_status": coded(case, 0.02, 7),
        "three_in_a_status": coded(case, 0.02, 3),
        "eight_in_plinks_status": coded(case + 1, 0.02, 8),
        "one_three_in_a_status": (np.r_[3, case[1:]], [3]),
        "one_nine_in_a_status": (np.r_[9, case[1:]], [9]),
        "nines_above_a_scale": coded(rng.integers(1, 6, size), 0.03, 7, 9),
        "seven_above_a_scale": coded(rng.integers(1, 5, size), 0.02, 7),
        "age_99": coded(rng.integers(40, 70, size), 0.01, 99),
        "height_999": coded((170 + 9 * z).round(), 0.01, 999),
        "999_in_a_long_tail": coded(np.exp(5 + z).round(), 0.02, 999),
        "bmi_0": coded(bmi, 0.02, 0),
        "bmi_0_in_a_third": coded(bmi, 0.33, 0),
        "bmi_500": coded(bmi, 0.02, 500),
        "glucose_0": coded((120 + 24 * z).round(), 0.05, 0),
        "biobank_codes": coded(rng.poisson(3, size), 0.04, -1, -3),
        "do_not_know_in_a_status": coded(case, 0.03, -1),
        "survey_codes": coded(rng.integers(0, 4, size), 0.05, -1, -2),
        "minus_nine_in_a_change": coded((4 * z).round(), 0.08, -9),
        # These are honest, but cannot be told from the BMI of 0.
        "teeth": coded((29 - rng.geometric(0.3, size)).clip(1), 0.06, 0),
        "log_viral_load": coded((4.5 + 0.8 * z).clip(1.7).round(2), 0.06, 0),
    }
