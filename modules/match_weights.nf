include { json } from './functions'

// Scoring files become terms on the cohort's variants: a folder for each genotype file.
process MATCH_WEIGHTS {
    label 'medium'

    input:
    val settings
    path cohort
    path weights, stageAs: 'inputs/weights/???/*'
    path proxies, stageAs: 'inputs/proxies/*'
    val code

    output:
    path 'terms/*', emit: terms, type: 'dir'
    path 'summary.json', emit: summary
    path 'matching', emit: results
    path 'match_weights.notes.json', emit: notes

    script:
    """
    crosspgs_step.py match_weights --settings ${json(settings)} --cohort ${cohort} --inputs inputs --out .
    """
}
