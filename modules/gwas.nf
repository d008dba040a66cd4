include { unpackKernels } from './compile'
include { json } from './functions'

// One pass over a genotype file gives every fold's training GWAS for a batch of traits.
process GWAS {
    tag "file ${index + 1}, traits ${batch.first() + 1}-${batch.last() + 1}"
    label 'heavy'

    input:
    val settings
    val dims
    tuple val(batch), val(index), path(bed, stageAs: 'genotypes.bed')
    path cohort
    path split
    path statistics
    path kernels
    val code

    output:
    tuple val(batch), path('fold*.npz'), emit: training
    path 'everyone.*.npz', emit: everyone

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_gwas.py --settings ${json(settings)} --cohort ${cohort} --split ${split} \\
        --statistics ${statistics} --bed ${bed} --file ${index} --traits ${batch.join(' ')} \\
        --threads ${task.cpus}
    """
}
