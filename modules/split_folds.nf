include { json } from './functions'

// Draws the folds and the LD sample, and cuts the run into batches of traits.
process SPLIT_FOLDS {
    label 'small'

    input:
    val settings
    path cohort
    val code

    output:
    path 'split.npy', emit: split
    path 'ld_people.npy', emit: ld_people
    path 'plan.json', emit: plan
    path 'folds.tsv', emit: table

    script:
    """
    crosspgs_split.py --settings ${json(settings)} --cohort ${cohort}
    """
}
