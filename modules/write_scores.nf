include { json } from './functions'

// Joins the cross-predicted scores and those from --weights into one table.
process WRITE_SCORES {
    label 'medium'

    input:
    val settings
    path parts, stageAs: 'part??.parquet'
    val code

    output:
    path 'scores.tsv'

    script:
    """
    crosspgs_step.py write_scores --settings ${json(settings)} --parts ${parts}
    """
}
