include { unpackKernels } from './compile'

// Correlates each trait's score from one half of the cohort with the others' from the other half.
process CORRELATE {
    label 'medium'

    input:
    val dims
    path fitted, stageAs: 'fitted/*'
    path cohort
    path statistics
    path ld
    path kernels
    val code

    output:
    path 'score_correlations.tsv', emit: table
    path '*.notes.json', emit: notes

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_step.py correlate --cohort ${cohort} --statistics ${statistics} --ld ${ld} --fitted fitted
    """
}
