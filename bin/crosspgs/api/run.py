"""Walks the graph of steps in this process, as Nextflow walks it in tasks."""

import json
from collections.abc import Collection, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from crosspgs.api.inputs import matches
from crosspgs.api.keywords import SCHEMA, as_typed
from crosspgs.graph.declared import STEPS
from crosspgs.graph.jobs import File, Workspace, select
from crosspgs.graph.plan import Json
from crosspgs.progress import log


class Run:
    """A run whose keywords have been checked, and whose steps wait for `proceed`.

    `folder` gets its work files. `offered` are arguments for any step that has them.
    """

    def __init__(self, keywords: Mapping[str, Any], folder: Path, **offered: Any) -> None:
        self.workspace = Workspace(folder / "made", folder / "linked", offered)
        self.workspace.files.append(File("schema", {}, SCHEMA))
        self.waiting: list[Json] = []
        typed, searches = as_typed(keywords, folder / "inputs")
        versions = {"crosspgs": version("crosspgs")}
        values = {"typed": typed, "searches": searches, "versions": versions, "code": ""}
        takes = {"schema": {"kinds": ["schema"]}}
        self._run({"step": "CONFIGURE", "values": values, "keys": {}, "takes": takes})

    def proceed(self, without: Collection[str] = ()) -> None:
        """Run the jobs that are waiting, in the graph's order, but for the steps in `without`."""
        with threadpool_limits(1):  # a threaded BLAS rounds otherwise
            for step in STEPS:
                if step in without:
                    continue
                planned = [job for job in self.waiting if job["step"] == step]
                jobs = list(filter(self.workspace.is_ready, planned))
                if jobs:
                    log.info(step.replace("_", " ").capitalize())
                for job in jobs:
                    self._run(job)
                self.waiting = [job for job in self.waiting if job["step"] != step]

    def paths(self, kind: str) -> list[Path]:
        """Those of all the files of this kind."""
        return [file.path for file in select(self.workspace.files, {}, [kind])]

    def _run(self, job: Json) -> None:
        plan = self.workspace.run(job)
        # Through JSON, as in Nextflow, so that a step gets the same types from both.
        for tasks in json.loads(json.dumps(plan.tasks)).values():
            self.waiting += [planned for task in tasks for planned in task["jobs"]]
        for named in plan.named:
            for part, path in enumerate(matches(named.name, named.folder)):
                keys = named.keys | {"part": [part]}
                self.workspace.files.append(File(named.kind, keys, path, named.name))
