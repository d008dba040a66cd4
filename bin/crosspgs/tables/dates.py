"""Dates as registries spell them."""

import re
from collections.abc import Iterable
from datetime import date

MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september"]
MONTHS += ["october", "november", "december"]

TIME_OF_DAY = r"(?i)[T :]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([AP]M)? ?(Z|UTC|[+-]\d\d:?\d\d)?$"
YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)")
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
DAY_NAME = re.compile(r"(\d\d?)(?:st|nd|rd|th)?[-/. ]*([a-z]{3,9})[-/., ]*(\d{4})")
NAME_DAY = re.compile(r"([a-z]{3,9})[-/. ]*(\d\d?)(?:st|nd|rd|th)?[-/., ]+(\d{4})")


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """Whether dates such as 01/02/2020 start with the day; None unless `texts` show it."""
    found = [match for text in texts if (match := YEAR_LAST.fullmatch(text))]
    day_first = any(int(match[1]) > 12 for match in found)
    month_first = any(int(match[2]) > 12 for match in found)
    return None if day_first == month_first else day_first


def parse_date(text: str, day_first: bool | None) -> date:
    """Read one date, or raise a ValueError that says what is wrong with it."""
    text = text.lower()
    if match := YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in match.groups() if part)
    elif match := YEAR_LAST.fullmatch(text):
        day, month, year = map(int, match.groups())
        if day_first is None and day != month:
            raise ValueError("is ambiguous: the table does not show whether day or month is first")
        if not day_first:
            day, month = month, day
    elif match := DAY_NAME.fullmatch(text):
        day, month, year = int(match[1]), _month(match[2]), int(match[3])
    elif match := NAME_DAY.fullmatch(text):
        day, month, year = int(match[2]), _month(match[1]), int(match[3])
    else:
        raise ValueError("is not a date with a day, a month and a four-digit year")
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError("is not a day of the calendar") from None


def _month(name: str) -> int:
    return next((n for n, month in enumerate(MONTHS, 1) if month.startswith(name)), 0)
