include { json } from './functions'

// Stacks the folds into one score per person, and averages their weights for new people.
process STACK {
    label 'medium'

    input:
    val settings
    val dims
    path validated, stageAs: 'validated/*'
    path cohort
    path split
    path statistics
    path few_calls
    val code

    output:
    path 'cross_predicted.parquet', emit: scores
    path 'candidates.parquet', emit: candidates
    path '*.tsv', emit: tables
    path 'weights', emit: weights, optional: true
    path '*.html', emit: section, optional: true
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_stack.py --settings ${json(settings)} --cohort ${cohort} --split ${split} \\
        --statistics ${statistics} --few-calls ${few_calls} --validated validated
    """
}
