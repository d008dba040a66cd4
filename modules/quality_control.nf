include { json } from './functions'

// Gathers the files' statistics of variants and people, and stops if the filters take most of either.
process QUALITY_CONTROL {
    label 'medium'

    input:
    val settings
    val dims
    path parts, stageAs: 'parts/*'
    val code

    output:
    path 'statistics.parquet', emit: statistics
    path 'call_rates.parquet', emit: call_rates
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py quality_control --settings ${json(settings)} --parts parts
    """
}
