"""Dates as registries spell them."""

import pandas as pd

TIME_OF_DAY = r"(?i)[T :]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([AP]M)? ?(Z|UTC|[+-]\d\d:?\d\d)?$"
RESPELLINGS = {
    r"^(\d{4})(\d\d)(\d\d)$": r"\1 \2 \3",
    r"(\d)(st|nd|rd|th)": r"\1",
    r"([a-z]{3})[a-z]*": r" \1 ",
    r"[-/., ]+": " ",
}
THREE_PARTS = r"\d{4} \d\d? \d\d?|\w{1,3} \w{1,3} \d{4}"


def readings(texts: pd.Series) -> pd.DataFrame:
    """Each text as a date with the `day` first and with the `month` first, and if it is `whole`."""
    texts = texts.str.lower()
    for spelt, plainly in RESPELLINGS.items():
        texts = texts.str.replace(spelt, plainly, regex=True).str.strip()
    whole = texts.str.fullmatch(THREE_PARTS)  # pandas would fill in a day or a century

    def parsed(form: str) -> pd.Series:
        return pd.to_datetime(texts[whole], format=form, errors="coerce").dt.as_unit("s")

    plain = parsed("%Y %m %d").fillna(parsed("%d %b %Y")).fillna(parsed("%b %d %Y"))
    day, month = plain.fillna(parsed("%d %m %Y")), plain.fillna(parsed("%m %d %Y"))
    return pd.DataFrame({"day": day, "month": month, "whole": whole})


def shown_order(read: pd.DataFrame) -> str | None:
    """Whether the `day` or the `month` comes first, if only that reading fits every date."""
    valid = read[["day", "month"]].dropna(how="all").notna().all()
    return valid.idxmax() if valid.sum() == 1 else None
