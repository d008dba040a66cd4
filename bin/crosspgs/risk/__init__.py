"""The statistics of absolute risk and its validation: arrays and DataFrames in and out.

A table of people has `IID`, `age` (years), `sex` ("female" or "male") and the risk factors, as
floats or text. Follow-up adds `time` (years), `status`, `screened` and, in a sample of a cohort,
WEIGHT. Case-control data add `case` and `cohort_study`.
"""

# The values of `status`, which says how a person's follow-up ended.
CENSORED, DISEASE, DEATH = 0, 1, 2
ALL = "all"  # the group, level or stratum that holds everybody
SCORE = "score"  # the term that is standardised
# The column for a score from --model whose genotypes lack some of the model's variants.
UNSEEN_SD = "SD of the unseen part of the score"
# More columns of a score that this run made: the share of its variance that a person's genotypes
# hold, and its percentile by --model.
MEASURED = "share of the score that was measured"
PERCENTILE = "percentile of the score"
OWN_ANCESTRY = "label of the ancestry"  # of somebody in --people
WEIGHT = "weight of sampling"  # one over the chance of being in the sample
BAND_YEARS = 5  # the width of a band of age, as in cancer registries' tables
MOST_LOST = 0.05  # of the people or events that a flaw in a table may cost before it is refused
MOST_PAGES = 10_000  # of --person_reports, which writes a file for each person
FEWEST_CASES = 10  # or other events, for any slope to be fitted: the usual rule of thumb
