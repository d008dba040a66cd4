"""Prints docs/reference/parameters.md from nextflow_schema.json."""

import json
from pathlib import Path

INTRODUCTION = """\
<!-- Made by `make graph` from nextflow_schema.json. -->
# Parameters

Give parameters on the command line, or in a YAML file with `-params-file`. `--help` prints this
list. Put quotes around a glob. Separate the items of a list with commas and no spaces, as in
`--traits height,bmi`. The value `null` unsets what a profile has set.

Other pages describe the files: [tables](inputs.md), [genotypes](genotypes.md),
[published GWAS](gwas.md), [scoring files and models](weights.md), and the
[inputs for absolute risk](risk-inputs.md).
"""


def row(name: str, rule: dict) -> str:
    text = rule["description"]
    if "minimum" in rule:
        text += f" It may be from {rule['minimum']:,} to {rule['maximum']:,}."
    if "enum" in rule:
        text += f" The choices are {', '.join(f'`{word}`' for word in rule['enum'])}."
    default = json.dumps(rule["default"]).strip('"') if "default" in rule else None
    return f"| `--{name}` | {f'`{default}`' if default else ''} | {text} |"


def main() -> None:
    schema = json.loads((Path(__file__).parents[1] / "nextflow_schema.json").read_text())
    print(INTRODUCTION, end="")
    for group in schema["$defs"].values():
        print(f"\n## {group['title']}\n\n| Parameter | Default | Meaning |\n|---|---|---|")
        for name, rule in group["properties"].items():
            print(row(name, rule))


if __name__ == "__main__":
    main()
