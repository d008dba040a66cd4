"""Linkage disequilibrium, measured once for every fold, trait and source."""

WIDEST_WINDOW = 1024  # variants on each side, in the band
MOST_BAND_ENTRIES = 1_500_000_000  # of two bytes each; windows narrow to keep within it
MOST_BAND_VARIANTS = 3_000_000  # with more, they would be too narrow
MOST_ANCESTRIES = 6  # that get LD of their own; together their bands are at most two full ones
FEWEST_OF_AN_ANCESTRY = 250  # people
