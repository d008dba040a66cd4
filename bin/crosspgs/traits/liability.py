"""A disease's expected liability, given each person's status and their family history."""

import numpy as np

from crosspgs.traits.kind import RawPhenotype, TraitKind


class Liability(TraitKind):
    """What trains a disease's score under --family_history. Nothing is measured against it."""

    name = "liability"

    def recognises(self, phenotype: RawPhenotype) -> bool:
        """Never: it is derived once there are folds."""
        return False

    def case_balance(self, values: np.ndarray) -> float:
        """The values have the scale of case status, whose variance is 1/4 with half cases."""
        return 4 * float(np.nanvar(values))
