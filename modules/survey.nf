include { unpackKernels } from './compile'
include { json } from './functions'

// One genotype file's allele frequencies, and its samples for LD and the overlap test.
process SURVEY {
    tag "file ${index + 1}"
    label 'heavy'

    input:
    val settings
    val dims
    tuple val(index), path(bed, stageAs: 'genotypes.bed')
    path cohort
    path ld_people
    path kernels
    val code

    output:
    path 'statistics_*.parquet', emit: statistics
    path 'sample_*.npy', emit: sample
    path 'overlap_*.npz', emit: overlap, optional: true

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_survey.py --settings ${json(settings)} --cohort ${cohort} --bed ${bed} --file ${index} \\
        --ld-people ${ld_people} --threads ${task.cpus}
    """
}
