"""Times PREPARE and PREPARE_TRAITS on text files the size of UK Biobank's."""

import argparse
import os
import subprocess
import sys
import tempfile
from multiprocessing import Process
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.api.keywords import RULES
from crosspgs.configuration.parameters import derive
from crosspgs.tables.write import write_tsv
from one_step import step_command

PEOPLE, FILES, VARIANTS_PER_FILE = 353_465, 22, 33_384


def write_inputs(inputs, traits):
    rng = np.random.default_rng(1)
    ids = pd.Series(rng.permutation(PEOPLE) + 1_000_000).astype("str")
    fam = "".join(f"{id_} {id_} 0 0 1 -9\n" for id_ in ids)
    for file in range(FILES):
        rows = range(VARIANTS_PER_FILE)
        bim = "".join(f"{file + 1}\trs{file}0{row}\t0\t{row * 999 + 1}\tA\tG\n" for row in rows)
        for name, kind, text in (("people_lists", "fam", fam), ("variant_lists", "bim", bim)):
            (inputs / name).mkdir(parents=True, exist_ok=True)
            (inputs / name / f"chr{file + 1:02}.{kind}").write_text(text)
    pcs = [f"PC{number + 1}" for number in range(20)]
    for option, names in (("covar", ["age", *pcs]), ("pheno", [f"t{n}" for n in range(traits)])):
        shuffled = ids.to_numpy()[rng.permutation(PEOPLE)]
        columns = {name: rng.standard_normal(PEOPLE).round(5) for name in names}
        table = pd.DataFrame({"FID": shuffled, "IID": shuffled} | columns)
        write_tsv(table, inputs / option / f"{option}.tsv")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=6)
    traits = parser.parse_args().traits
    with tempfile.TemporaryDirectory() as work:
        writer = Process(target=write_inputs, args=(Path(work, "inputs"), traits))
        writer.start()  # apart, or the step would inherit this process's peak memory
        writer.join()
        size = 3 + (PEOPLE + 3) // 4 * VARIANTS_PER_FILE
        files = [{"name": f"chr{file + 1:02}.bed", "bytes": size} for file in range(FILES)]
        values = {name: rule.get("default") for name, rule in RULES.items()}
        values |= {name: Path(f"inputs/{name}/{name}.tsv") for name in ("pheno", "covar")}
        values |= derive(values) | {"genotype_files": files, "relatives": []}
        for name in ("variant_lists", "people_lists"):
            values[name] = sorted(Path(work, "inputs", name).iterdir())
        for step, inputs in {"PREPARE": {}, "PREPARE_TRAITS": {"roster": Path("roster")}}.items():
            command = step_command(step, settings=values, **inputs)
            _, status, usage = os.wait4(subprocess.Popen(command, cwd=work).pid, 0)
            if status:
                sys.exit("The task failed.")
            seconds, gigabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6
            print(f"{step}, {traits} traits: {seconds:.1f} CPU s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
