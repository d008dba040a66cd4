"""Linkage disequilibrium, measured once for every fold, trait and source."""

# The most variants on each side of one, in the band. Admixture leaves faint LD at any distance and
# would fill any window, so with many variants the windows narrow to save time and memory.
WIDEST_WINDOW, NARROW_WINDOW = 1024, 256
# They narrow above this many entries. An ancestry's band serves mostly `full`, which needs less.
COHORT_BAND_ENTRIES, ANCESTRY_BAND_ENTRIES = 400_000_000, 24_000_000
MOST_BAND_ENTRIES = 1_500_000_000  # of two bytes each; windows narrow further to keep within it
MOST_BAND_VARIANTS = 3_000_000  # with more, they would be too narrow
MOST_ANCESTRIES = 6  # that get LD of their own; together their bands are at most two full ones
FEWEST_OF_AN_ANCESTRY = 250  # people


def widest_window(variants: int, ancestries: int = 0) -> int:
    """The widest window in the whole cohort's band, or in that of one of so many `ancestries`."""
    wanted = ANCESTRY_BAND_ENTRIES if ancestries else COHORT_BAND_ENTRIES
    most = 2 * MOST_BAND_ENTRIES // max(2, ancestries)
    affordable = max(wanted // (2 * variants), NARROW_WINDOW)
    return min(affordable, WIDEST_WINDOW, most // (2 * variants))
