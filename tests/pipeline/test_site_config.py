"""What tasks ask for, given the pipeline's config, a site's config and the command line."""

import json
import struct

from running import ROOT, run_script

HOME_CONFIG = """
params.config_profile_description = 'Our cluster'
params.max_time = 36.h
params.max_cpus = 2
process.queue = 'short'
process.clusterOptions = '--account=lab'
process.container = 'lab.sif'
process.penv = 'threads'
process.resourceLimits = [memory: 3.GB]
"""
ASK = """
include { readParameters } from './functions/parameters'

process INDEX_BGEN {
    label 'bgen_index'

    input:
    path bgen, stageAs: 'genotypes/*'

    script:
    def asked = [
        queue: task.queue, options: task.clusterOptions, image: task.container, penv: task.penv,
        memory: task.memory.toMega(), limit: task.resourceLimits.time?.toString(),
    ]
    "echo '${groovy.json.JsonOutput.toJson(asked)}' > ${launchDir}/${bgen.baseName}.json"
}

workflow {
    readParameters(params, args)
    INDEX_BGEN(channel.fromPath('*.bgen'))
}
"""


def ask(folder, *arguments, home="", check=True):
    """For a .bgen of 188 GB, which is sparse, and 4 million variants."""
    with (folder / "biobank.bgen").open("wb") as bgen:
        bgen.write(struct.pack("<III", 20, 20, 4_000_000))
        bgen.truncate(188 * 10**9)
    (folder / "config").write_text(home)
    for name in ("nextflow.config", "conf"):
        (folder / name).symlink_to(ROOT / name)
    environment = {"NXF_HOME": str(folder)}
    run = run_script(folder, ASK, *arguments, env=environment, check=check, followup="f.tsv")
    return json.loads((folder / "biobank.json").read_text()) if check else run.log


def test_the_home_config_stands(tmp_path):
    asked = ask(tmp_path, home=HOME_CONFIG)
    site = {"queue": "short", "options": "--account=lab", "image": "lab.sif", "penv": "threads"}
    assert asked == site | {"memory": 3072, "limit": "2160m"}


def test_the_command_line_overrules_a_config(tmp_path):
    (tmp_path / "site.config").write_text(HOME_CONFIG + "params.cluster_options = '-A other'")
    asked = ask(tmp_path, "-c", "site.config", "--queue", "long", "--max_memory", "4GB")
    assert (asked["queue"], asked["options"]) == ("long", "-A other")
    # 1 GB + 1.2 x (0.5 GB + 300 bytes a variant), whatever the file's size.
    assert asked["memory"] == 3584


def test_a_typo_in_a_params_file_is_refused_beside_a_sites_parameters(tmp_path):
    (tmp_path / "job.yaml").write_text("remvoe: withdrawn.txt")
    log = ask(tmp_path, "-params-file", "job.yaml", home=HOME_CONFIG, check=False)
    assert "Unknown parameter --remvoe. Did you mean --remove?" in log


def test_of_a_configs_unknown_parameters_only_a_likely_typo_is_remarked(tmp_path):
    log = ask(tmp_path, home=HOME_CONFIG + "params.remvoe = 'withdrawn.txt'", check=False)
    assert "ignores. Did you mean params.remove?" in log
    assert "config_profile_description" not in log
