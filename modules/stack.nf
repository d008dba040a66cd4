include { json } from './functions'

// Stacks the folds into one score per person.
process STACK {
    label 'medium'

    input:
    val settings
    val dims
    path validated, stageAs: 'validated/*'
    path cohort
    path split
    val code

    output:
    path 'cross_predicted.parquet', emit: scores
    path 'candidates.parquet', emit: candidates
    path 'thresholds.tsv', emit: table
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_stack.py --settings ${json(settings)} --cohort ${cohort} --split ${split} --validated validated
    """
}
