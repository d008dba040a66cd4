include { unpackKernels } from './compile'
include { json } from './functions'

// One fold's training GWAS, meta-analysed if there is an external one, becomes every method's
// candidate scores.
process CLUMP {
    tag "fold ${fold}"
    label 'medium'

    input:
    val settings
    val dims
    tuple val(batch), val(fold), path(gwas, stageAs: 'training/*'), path(external, stageAs: 'external/*')
    path cohort
    path split
    path statistics
    path ld
    path kernels
    val code

    output:
    tuple val(batch), val(fold), path('fold*.from*', type: 'dir'), emit: candidates
    path 'clumps', emit: clumps, optional: true
    path '*.notes.json', emit: notes

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_clump.py --settings ${json(settings)} --cohort ${cohort} --split ${split} \\
        --statistics ${statistics} --ld ${ld} --gwas training --external external \\
        --traits ${batch.join(' ')} --fold ${fold} --threads ${task.cpus}
    """
}
