include { json } from './functions'

// Draws folds that keep families together, and adds call rates and computed PCs to the cohort.
process SPLIT_FOLDS {
    label 'medium'

    input:
    val settings
    path cohort
    path call_rates
    path found, stageAs: 'found/*'
    val code

    output:
    path 'final_cohort', emit: cohort
    path 'split.npy', emit: split
    path 'passed.parquet', emit: passed
    path '*.tsv', emit: tables
    path 'plots', emit: plots, optional: true
    path '*.html', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_split.py --settings ${json(settings)} --cohort ${cohort} --call-rates ${call_rates} --found found
    """
}
