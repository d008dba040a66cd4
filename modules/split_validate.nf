include { json } from './functions'

// Each half of a fold takes the candidate that does best in the other half.
process SPLIT_VALIDATE {
    tag "fold ${fold}"
    label 'medium'

    input:
    val settings
    val dims
    tuple val(batch), val(fold), path(candidates), path(partial_scores)
    path cohort
    path split
    val code

    output:
    path 'fold*.batch*'

    script:
    """
    crosspgs_validate.py --settings ${json(settings)} --cohort ${cohort} --split ${split} \\
        --candidates ${candidates} --partial-scores ${partial_scores} --fold ${fold} \\
        --batch ${batch.first()}
    """
}
