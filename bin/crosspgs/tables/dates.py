"""Dates as registries spell them."""

import pandas as pd

TIME_OF_DAY = r"(?i)[T :]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([AP]M)? ?(Z|UTC|[+-]\d\d:?\d\d)?$"
# Applied in turn, these leave a date as three parts with spaces: "3rd March 2020" as "3 mar 2020".
RESPELLINGS = {
    r"^(\d{4})(\d\d)(\d\d)$": r"\1 \2 \3",
    r"(\d)(st|nd|rd|th)": r"\1",
    r"([a-z]{3})[a-z]*": r" \1 ",
    r"[-/., ]+": " ",
}
THREE_PARTS = r"\d{4} \d\d? \d\d?|\w{1,3} \w{1,3} \d{4}"


def readings(texts: pd.Series) -> pd.DataFrame:
    """Read each text both ways round.

    Returns a row for each: its date if the `day` comes first, its date if the `month` does, and
    whether it is `whole`, with three parts. A reading that is no date is NaT.
    """
    texts = texts.str.lower()
    for spelt, plainly in RESPELLINGS.items():
        texts = texts.str.replace(spelt, plainly, regex=True).str.strip()
    whole = texts.str.fullmatch(THREE_PARTS)  # pandas would fill in a day or a century

    def parsed(form: str) -> pd.Series:
        return pd.to_datetime(texts[whole], format=form, errors="coerce").dt.as_unit("s")

    unambiguous = parsed("%Y %m %d").fillna(parsed("%d %b %Y")).fillna(parsed("%b %d %Y"))
    day_first = unambiguous.fillna(parsed("%d %m %Y"))
    month_first = unambiguous.fillna(parsed("%m %d %Y"))
    return pd.DataFrame({"day": day_first, "month": month_first, "whole": whole})


def shown_order(read: pd.DataFrame) -> str | None:
    """From `readings`, return "day" or "month" if only that order fits every date; else None."""
    valid = read[["day", "month"]].dropna(how="all").notna().all()
    return valid.idxmax() if valid.sum() == 1 else None
