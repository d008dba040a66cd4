"""The new step of docs/architecture.md, with a parameter and a table: one file and the schema."""

import json
import re
import subprocess
import sys

import pandas as pd

from running import ROOT, copy_checkout, run_pipeline

EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text())
(STEP,) = (example for example in EXAMPLES if "@Step(" in example)
RULE = {"type": "integer", "description": "How many to list.", "minimum": 1, "maximum": 100}


def test_a_toy_step_reaches_the_command_and_the_api(tmp_path, small_job):
    checkout = copy_checkout(tmp_path / "checkout")
    (checkout / "bin/crosspgs/validation/steps/top.py").write_text(STEP)
    schema = json.loads((checkout / "nextflow_schema.json").read_text())
    schema["$defs"]["output"]["properties"]["top"] = RULE
    (checkout / "nextflow_schema.json").write_text(json.dumps(schema))

    generate = [sys.executable, checkout / "scripts/graph.py"]
    outdated = subprocess.run([*generate, "--check"], capture_output=True, text=True)
    assert outdated.returncode and "workflows/use_scores.nf" in outdated.stderr
    subprocess.run(generate, check=True)

    run = run_pipeline(tmp_path, pipeline=checkout, top=3, **small_job)
    highest = run.table("scores.tsv").nlargest(3, "Q2").reset_index(drop=True)
    pd.testing.assert_frame_equal(run.table("top.tsv"), highest)

    keywords = {name: str(value) for name, value in small_job.items()}
    program = f"import crosspgs; print(*crosspgs.cross_predict(top=3, **{keywords}).top['IID'])"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=checkout / "bin")
    assert printed.decode().split() == list(highest["IID"])
