// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.

// Gives new people their scores, percentiles, PCs and predictions.
// Code: bin/crosspgs/model/steps/apply.py
// Takes: model, covar, chain, roster, genotypes, listings
// Makes: scores
// Publishes: *.tsv
process APPLY_MODEL {
    tag "${title}"
    label 'heavy'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py APPLY_MODEL --threads ${task.cpus}
    """
}

// Sums a genotype file's part of every published score.
// Code: bin/crosspgs/weights/steps/score.py
// Takes: roster, genotypes, terms
// Makes: partial_sums
process SCORE_WEIGHTS {
    tag "${title}"
    label 'heavy'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py SCORE_WEIGHTS --threads ${task.cpus}
    """
}

// Adds the genotype files' parts up to one column for each published score.
// Code: bin/crosspgs/weights/steps/total.py
// Takes: roster, matching_summary, partial_sums
// Makes: published, summary, measured, scores
// Publishes: scores.tsv
process SUM_WEIGHTS {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py SUM_WEIGHTS --threads ${task.cpus}
    """
}
