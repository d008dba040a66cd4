"""The graph of steps, which Nextflow and the Python API both follow.

A step is a function with a `Step` declaration above it. It takes and makes files, each of which has
a *kind*, such as `training_gwas`, and *keys*, such as its fold. A *job* is one call of a step. A
*task* is a list of jobs that run in one process. docs/architecture.md shows how to add a step.
"""

from crosspgs.graph.declaration import Size, Step, each, first_of, folder_of, only_if

__all__ = ["Size", "Step", "each", "first_of", "folder_of", "only_if"]
