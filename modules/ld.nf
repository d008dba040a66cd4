include { unpackKernels } from './compile'
include { json } from './functions'

// The LD graph that every fold and trait is clumped on.
process LD {
    label 'heavy'

    input:
    val settings
    val dims
    path cohort
    path statistics
    path ld_people
    path samples, stageAs: 'samples/*'
    path kernels
    val code

    output:
    path 'ld_graph.npz'

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_ld.py --settings ${json(settings)} --cohort ${cohort} --statistics ${statistics} \\
        --ld-people ${ld_people} --samples samples --threads ${task.cpus}
    """
}
