include { unpackKernels } from './compile'
include { json } from './functions'

// LD for every fold and trait: the graph for clumping, and the band for the other methods.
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
    path 'ld', emit: ld
    path 'few_calls.npy', emit: few_calls
    path '*.notes.json', emit: notes

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_step.py ld --settings ${json(settings)} --cohort ${cohort} --statistics ${statistics} \\
        --ld-people ${ld_people} --samples samples --threads ${task.cpus}
    """
}
