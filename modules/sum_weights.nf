include { json } from './functions'

// Adds the genotype files' parts up to one column for each scoring file.
process SUM_WEIGHTS {
    input:
    val settings
    path cohort
    path summary
    path parts, stageAs: 'parts/*'
    val code

    output:
    path 'weights_scores.parquet', emit: scores
    path 'sum_weights.notes.json', emit: notes
    path '*_weights.html', emit: section

    script:
    """
    crosspgs_step.py sum_weights --settings ${json(settings)} --cohort ${cohort} --summary ${summary} \\
        --parts parts --out .
    """
}
