"""CPU seconds and memory to turn a VCF or BCF into a .pgen, against `plink2 --make-pgen`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from one_step import step_command

PLINK = ["plink2", "--threads", "1", "--memory", "1000", "--silent"]
FORMS = {
    "calls.bcf": ("bcf", ""),
    "calls.vcf.gz": ("vcf bgz", ""),
    "dosages.bcf": ("bcf vcf-dosage=DS-force", "dosage=DS"),
    "dosages.vcf.gz": ("vcf bgz vcf-dosage=DS-force", "dosage=DS"),
}


def measured(command, folder):
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--variants", type=int, default=4000)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)

    def plink(arguments):
        return measured([*PLINK, *arguments.split()], options.folder)[0]

    def decode(name):
        return measured(step_command("DECODE_VCF", vcf=Path(name)), options.folder)

    plink("--dummy 2 2 acgt --export bcf --out tiny")
    start_up = decode("tiny.bcf")[0]
    print(f"start-up: {start_up:.1f} CPU s")
    for kind, imputed in (("calls", ""), ("dosages", "dosage-freq=0.5")):
        plink(
            f"--dummy {options.people} {options.variants} {imputed} acgt --make-pgen --out {kind}"
        )
    for name, (export, field) in FORMS.items():
        kind = name.partition(".")[0]
        plink(f"--pfile {kind} --export {export} --out {kind}")
        theirs = plink(f"--{export[:3]} {name} {field} --make-pgen --out theirs")
        ours, gigabytes = decode(name)
        print(
            f"{name}: {ours:.1f} CPU s and {gigabytes:.2f} GB; plink2 {theirs:.1f} CPU s; "
            f"{(ours - start_up) / theirs:.1f} times as long after start-up"
        )


if __name__ == "__main__":
    main()
