include { unpackKernels } from './compile'
include { json } from './functions'

// One genotype file's frequencies and call rates, and its samples for LD, kinship, PCs and the overlap test.
process SURVEY {
    tag "file ${index + 1}"
    label 'heavy'

    input:
    val settings
    val dims
    tuple val(index), path(bed, stageAs: 'genotypes.bed')
    path cohort
    path ld_people
    path panel_groups
    path kernels
    val code

    output:
    path 'statistics_*.parquet', emit: statistics
    path 'missing_*.npy', emit: missing
    path '*.panel', emit: panel, optional: true
    path 'sample_*.npy', emit: sample
    path 'overlap_*.npz', emit: overlap, optional: true

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_step.py survey --settings ${json(settings)} --cohort ${cohort} --bed ${bed} --file ${index} \\
        --ld-people ${ld_people} --panel-groups ${panel_groups} --threads ${task.cpus}
    """
}
