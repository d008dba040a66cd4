"""Checks the parameters against nextflow_schema.json, and derives what steps ask for besides."""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crosspgs.errors import InputError
from crosspgs.settings import split_list

Rule = dict[str, Any]  # a parameter's entry in the schema

BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")


def read_rules(schema: Path) -> dict[str, Rule]:
    """The rule of each parameter of the analysis.

    Where a run takes place and where its results go are Nextflow's business, and change no task.
    """
    groups = json.loads(schema.read_text(encoding="utf-8"))["$defs"]
    del groups["platform"]
    rules = {name: rule for group in groups.values() for name, rule in group["properties"].items()}
    del rules["outdir"]
    return rules


def names_files(rule: Rule) -> bool:
    """Whether the parameter's value is a path or a glob."""
    return rule.get("format", "").startswith("file-path")


def read_parameters(typed: Mapping[str, str], rules: Mapping[str, Rule]) -> dict[str, Any]:
    """Every parameter as a checked value of its type, from the texts that the user has `typed`.

    One that is not given has its default, or else None.
    """
    values = {}
    for name, rule in rules.items():
        unset = typed.get(name, "") in ("", "null")
        values[name] = rule.get("default") if unset else _converted(name, typed[name], rule)

    # The follow-up and the endpoints of health records can both take the place of --pheno.
    present = values | {"pheno": lists_phenotypes(values) or trains_onset(values)}
    for name, rule in rules.items():
        if not values[name] or values[name] == rule.get("default"):
            continue
        if "needs" in rule and not any(present[other] for other in rule["needs"]):
            raise InputError(f"--{name} needs --{' or --'.join(rule['needs'])}.")
        for other in rule.get("excludes", []):
            if values[other]:
                raise InputError(f"--{name} cannot be used with --{other}.")
        if rule.get("for_training") and not trains(values):
            raise InputError(f"--{name} is for a run that trains scores, and this one trains none.")
    _check_purpose(values)
    return values


def _check_purpose(values: Mapping[str, Any]) -> None:
    """Refuse a run that would do nothing, or would ignore what it was given."""
    if not any(values[name] for name in ("genotypes", "scores", "followup", "people", "records")):
        raise InputError(
            "Nothing to do. Give --genotypes with --pheno, --weights or --model; --scores with "
            "--pheno; or --followup or --people. See --help, or try -profile test."
        )
    has_scores = any(values[name] for name in ("weights", "model", "scores"))
    if _has_no_method(values) and not has_scores:
        raise InputError("--methods none trains no score, so give some to test with --weights.")
    if values["family_history"] and not (trains(values) or values["followup"] or values["people"]):
        raise InputError("--family_history is for a run that trains scores or gives risks.")
    if values["model"] and not lists_phenotypes(values):
        for name in ("covar_cols", "categorical", "pcs"):
            if values[name]:
                raise InputError(f"--model cannot be used with --{name}, unless there is --pheno.")


def _has_no_method(values: Mapping[str, Any]) -> bool:
    return str(values["methods"]).strip().lower() == "none"


def lists_phenotypes(values: Mapping[str, Any]) -> bool:
    """Whether the traits and outcomes are columns of --pheno, or endpoints of health records."""
    if values["pheno"] or not values["endpoints"]:
        return bool(values["pheno"])
    if values["endpoint"]:  # the endpoints may then serve the follow-up alone
        return bool(values["traits"] or (values["outcomes"] and not trains_onset(values)))
    return bool(values["genotypes"] or values["scores"])


def trains(values: Mapping[str, Any]) -> bool:
    """Whether the run builds scores by cross-prediction."""
    if not values["genotypes"] or values["model"] or _has_no_method(values):
        return False
    return lists_phenotypes(values) or trains_onset(values)


def trains_onset(values: Mapping[str, Any]) -> bool:
    """With no other source of a score, the follow-up takes the place of --pheno."""
    # Weights that are borrowed join the score that is trained.
    scores_by_weights = values["weights"] and "weights" not in split_list(values["borrow"])
    trains_endpoints = values["endpoints"] and (values["traits"] or not values["endpoint"])
    has_other_source = values["pheno"] or trains_endpoints or values["model"] or scores_by_weights
    return bool(values["genotypes"] and values["followup"] and not has_other_source)


def assesses_risk(values: Mapping[str, Any]) -> bool:
    """Whether there are risk models. With records, a follow-up may only date their endpoints."""
    for_risks = ("endpoint", "risk_score", "risk_models", "development", "rates")
    asks_for_risks = any(values[name] for name in for_risks)
    only_dates = values["records"] and not asks_for_risks
    return bool(values["people"] or (values["followup"] and not only_dates))


def _trained_endpoint(values: Mapping[str, Any]) -> str | None:
    """The trait that is also --endpoint, whose score then serves the risk models."""
    traits = split_list(values["traits"]) if trains(values) else []
    return next((name for name in traits if name.lower() == str(values["endpoint"]).lower()), None)


def derive(values: Mapping[str, Any]) -> dict[str, Any]:
    """What the steps' settings and conditions may name besides the parameters."""
    onset = trains_onset(values)
    tests = onset or lists_phenotypes(values)
    wants_model = trains(values) if values["save_model"] is None else values["save_model"]
    return {
        "lists_phenotypes": lists_phenotypes(values),
        "tests": tests,
        # Testing needs the PCs and the relatives as much as training does.
        "surveys": tests and bool(values["genotypes"]),
        "trains": trains(values),
        "trains_onset": onset,
        "saves_model": wants_model and values["validation"] != "stack",
        "borrows_weights": bool(values["weights"]) and "weights" in split_list(values["borrow"]),
        "assesses_risk": assesses_risk(values),
        "risk_score": values["risk_score"] or ("onset" if onset else _trained_endpoint(values)),
        "excludes_from_tests": bool(values["exclude"] and values["test_genotypes"]),
        "has_family_history": bool(values["family_history"]),
        "has_followup": bool(values["followup"]) and assesses_risk(values),
        "kinship": values["relatives"]
        if values["relatives"] in ("estimate", "ignore")
        else "table",
    }


def _converted(name: str, text: str, rule: Rule) -> Any:
    word = text.strip().lower()

    def refusal(wanted: str) -> InputError:
        return InputError(f'--{name} must be {wanted}, not "{text}".')

    if rule["type"] == "boolean":
        if word not in BOOLEANS:
            raise refusal("true or false")
        return BOOLEANS[word]
    if text == "true":  # what Nextflow makes of an option without a value
        raise InputError(
            f"--{name} needs a value. If the value starts with a dash, write --{name}=VALUE."
        )
    if rule["type"] in ("integer", "number"):
        whole = rule["type"] == "integer"
        number = float(word) if NUMBER.fullmatch(word) else math.nan
        least, most = rule.get("minimum", -math.inf), rule.get("maximum", math.inf)
        if not least <= number <= most or (whole and number % 1):
            kind = "a whole number" if whole else "a number"
            raise refusal(f"{kind} from {least} to {most}")
        return int(number) if whole else number
    if "enum" in rule:
        choices = {choice.lower(): choice for choice in rule["enum"]}
        if word not in choices:
            raise refusal(" or ".join(rule["enum"]))
        return choices[word]
    if word in rule.get("words", []):
        return word
    if "pattern" in rule and not re.fullmatch(rule["pattern"], text):
        raise InputError(f'--{name} cannot be "{text}". {rule["errorMessage"]}')
    return text
