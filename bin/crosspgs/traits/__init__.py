"""What differs between kinds of trait. A kind is a subclass of `TraitKind`, listed in KINDS."""

from crosspgs.traits.binary import Binary
from crosspgs.traits.kind import TraitKind
from crosspgs.traits.liability import Liability
from crosspgs.traits.onset import Onset
from crosspgs.traits.quantitative import Quantitative

QUANTITATIVE = Quantitative()
BINARY = Binary()
ONSET = Onset()
LIABILITY = Liability()  # it only trains, so no phenotype has this kind
# A phenotype is of the first kind that recognises it. Any column of numbers is quantitative.
KINDS: dict[str, TraitKind] = {kind.name: kind for kind in (ONSET, BINARY, QUANTITATIVE)}
