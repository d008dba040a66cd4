include { json } from './functions'

// Gathers the files' frequencies, and stops if the filters take most variants.
process FILTER_VARIANTS {
    label 'small'

    input:
    val settings
    path parts
    val code

    output:
    path 'statistics.parquet', emit: statistics
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_filter_variants.py --settings ${json(settings)} --parts ${parts}
    """
}
