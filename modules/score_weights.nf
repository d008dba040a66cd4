include { unpackKernels } from './compile'

// One genotype file's part of every published score.
process SCORE_WEIGHTS {
    tag "file ${index + 1}"
    label 'heavy'

    input:
    tuple val(index), path(bed, stageAs: 'genotypes.bed'), path(terms, stageAs: 'terms')
    path cohort
    path kernels
    val code

    output:
    path "part${index}.npz"

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_step.py score_weights --cohort ${cohort} --bed ${bed} --index ${index} --terms ${terms} \\
        --threads ${task.cpus} --out part${index}.npz
    """
}
