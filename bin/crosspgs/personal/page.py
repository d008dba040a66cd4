"""Chooses what one person's page leads with and warns of, and fills its template."""

import math

from crosspgs.personal import pictures, wording
from crosspgs.personal.person import Person, Risk
from crosspgs.report.render import render
from crosspgs.risk import ALL, SCORE
from crosspgs.risk.models.model import Evidence
from crosspgs.risk.predictions import LACKS_FACTOR, NO_RATES_FOR_SEX, NO_RATIO_FOR_SEX
from crosspgs.risk.results import MISCALIBRATED
from crosspgs.risk.screening import ALREADY_REACHED

NOUNS = {"female": ("woman", "women"), "male": ("man", "men"), None: ("person", "people")}


def render_page(person: Person) -> str:
    """Return the page as HTML that needs no other file."""
    model = person.model
    risks = {horizon: risk for horizon, risk in person.risks.items() if not math.isnan(risk.risk)}
    evidence = _evidence(person)
    own_group = evidence.get((person.ancestry or "").lower())
    compares_sexes = model.baseline.by_sex or "sex" in model.terms
    one, many = NOUNS[person.sex if compares_sexes else None]
    milestones = _milestones(person.curve)
    headline = risks.get(person.first_horizon)
    drawn = (person.first_horizon, headline) if headline else next(iter(risks.items()), None)
    # Counts out of 100 beside counts out of 1,000 are misread, so a page has one size of crowd.
    first = drawn[1] if drawn else next(iter(milestones.values()), None)
    return render(
        "person.html",
        person=person,
        model=model,
        disease=model.disease or "the disease",
        has_score=SCORE in model.terms,
        is_partial=person.rank is not None and (person.measured or 1) < 1,
        one=one,
        many=many,
        risks=risks,
        headline=headline,
        drawn=drawn,
        size=wording.crowd_size(first.risk, first.average) if first else None,
        lacks_rates=NO_RATES_FOR_SEX in person.note,
        lacks_ratio=NO_RATIO_FOR_SEX in person.note,
        lacks_factor=LACKS_FACTOR in person.note,
        milestones=milestones,
        evidence=evidence.values(),
        own_group=own_group,
        has_groups=len(evidence) > 1,
        error=_error(own_group if own_group and own_group.eo else evidence.get(ALL)),
        already_reached=ALREADY_REACHED,
        youngest=max(hazards.edges[0] for hazards in model.baseline.strata.values()),
        known=lambda number: not math.isnan(number),
        say=wording,
        draw=pictures,
    )


def _evidence(person: Person) -> dict[str, Evidence]:
    """The validation by lower-case ancestry, at the horizon that is nearest to the page's."""
    rows = person.model.validated.evidence if person.model.validated else ()
    horizons = sorted({row.horizon for row in rows})
    nearest = min(horizons, key=lambda horizon: abs(horizon - person.first_horizon), default=None)
    return {row.ancestry.lower(): row for row in rows if row.horizon == nearest}


def _error(evidence: Evidence | None) -> Evidence | None:
    """The `evidence`, if it shows the model to be as far out as the run's report warns of."""
    if evidence is None or evidence.eo is None:
        return None
    _, low, high = evidence.eo
    return evidence if low > MISCALIBRATED or high < 1 / MISCALIBRATED else None


def _milestones(curve: dict[float, Risk]) -> dict[float, Risk]:
    """The points of a curve at every tenth age, or at every fifth if it is short, and its last."""
    start, *ages = curve or [0]
    apart = 10 if len(ages) > 25 else 5
    chosen = [age for age in ages[:-1] if age % apart == 0 and age >= start + 2]
    return {age: curve[age] for age in chosen + ages[-1:]}
