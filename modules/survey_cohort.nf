// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.

// Counts frequencies and call rates, and draws the samples for LD, kinship and PCs.
// Code: bin/crosspgs/population/steps/survey.py
// Takes: genotypes, thinned, roster
// Makes: file_statistics, missing_calls, samples, block_panel, pilot_panel, pca_panel
process SURVEY {
    tag "${title}"
    label 'array'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py SURVEY --threads ${task.cpus}
    """
}

// Filters variants and people, and stops if that takes most of either.
// Code: bin/crosspgs/population/steps/quality_control.py
// Takes: file_statistics, missing_calls
// Makes: statistics, call_rates
process QUALITY_CONTROL {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py QUALITY_CONTROL --threads ${task.cpus}
    """
}

// Computes the ancestry PCs that the covariates lack.
// Code: bin/crosspgs/population/steps/compute_pcs.py
// Takes: statistics, call_rates, thinned, roster, block_panel, pilot_panel, pca_panel
// Makes: computed_pcs
process COMPUTE_PCS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py COMPUTE_PCS --threads ${task.cpus}
    """
}

// Finds the related pairs within one block of people, or between two.
// Code: bin/crosspgs/population/steps/find_relatives.py
// Takes: statistics, call_rates, thinned, roster, block_panel, pilot_panel
// Makes: pairs
process FIND_RELATIVES {
    tag "${title}"
    label 'array'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py FIND_RELATIVES --threads ${task.cpus}
    """
}

// Adds the survey's findings to a cohort that needs no folds.
// Code: bin/crosspgs/population/steps/complete.py
// Takes: cohort, call_rates, pairs, computed_pcs
// Makes: surveyed_cohort
// Publishes: *.tsv
process COMPLETE_COHORT {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py COMPLETE_COHORT --threads ${task.cpus}
    """
}
