include { unpackKernels } from './compile'

// One pass over a group of genotype files scores every fold's candidates for a batch of traits.
process SCORE {
    tag "files ${indices.first() + 1}-${indices.last() + 1}"
    label 'heavy'

    input:
    val dims
    tuple val(batch), path(candidates), val(indices), path(beds, stageAs: 'genotypes????.bed')
    path cohort
    path split
    path statistics
    path kernels
    val code

    output:
    tuple val(batch), path('fold*.npy')

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_step.py score --cohort ${cohort} --split ${split} --statistics ${statistics} \\
        --candidates ${candidates} --beds ${beds} --files ${indices.join(' ')} --threads ${task.cpus}
    """
}
