"""The statistics of absolute risk and its validation: arrays and DataFrames in and out.

A table of people has `IID`, `age` (years), `sex` ("female" or "male") and the risk factors, as
floats or text. Follow-up adds `time` (years), `status`, `screened` and, in a sample of a cohort,
WEIGHT. Case-control data add `case` and `cohort_study`.
"""

CENSORED, DISEASE, DEATH = 0, 1, 2
ALL = "all"  # the group, level or stratum that holds everybody
SCORE = "score"  # the term that is standardised
UNSEEN = "SD of the unseen part of the score"  # where --model lacks some of its variants
WEIGHT = "weight of sampling"  # one over the chance of being in the sample
BAND_YEARS = 5
MOST_LOST = 0.05  # of the people or events that a flaw in a table may cost before it is refused
