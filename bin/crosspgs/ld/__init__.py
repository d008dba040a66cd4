"""Linkage disequilibrium, measured once for every fold, trait and source."""

# The most variants on each side of one, in the band. Admixture leaves faint LD at any distance,
# which costs much and gains nothing. Wider windows help a cross, whose few variants afford them.
WIDEST_WINDOW, WIDEST_IN_A_LARGE_BAND, SMALL_BAND_ENTRIES = 1024, 256, 24_000_000
MOST_BAND_ENTRIES = 1_500_000_000  # of two bytes each; windows narrow to keep within it
MOST_BAND_VARIANTS = 3_000_000  # with more, they would be too narrow
MOST_ANCESTRIES = 6  # that get LD of their own; together their bands are at most two full ones
FEWEST_OF_AN_ANCESTRY = 250  # people


def widest_window(variants: int, most_entries: int = MOST_BAND_ENTRIES) -> int:
    """The most variants on each side of one, in a band of so many `variants`."""
    affordable = max(SMALL_BAND_ENTRIES // (2 * variants), WIDEST_IN_A_LARGE_BAND)
    return min(affordable, WIDEST_WINDOW, most_entries // (2 * variants))
