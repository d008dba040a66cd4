include { json } from './functions'

// Measures each score against its trait and the outcomes.
process EVALUATE {
    label 'medium'

    input:
    val settings
    val dims
    path cohort
    path scores
    path candidates
    path published
    val code

    output:
    path 'metrics.tsv', emit: metrics
    path 'plots', emit: plots
    path '*.html', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py evaluate --settings ${json(settings)} --cohort ${cohort} --scores ${scores} \\
        --candidates ${candidates} --published ${published}
    """
}
