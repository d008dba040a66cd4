include { unpackKernels } from './compile'

// The related pairs within one block of people, or between two.
process FIND_RELATIVES {
    tag "block ${blocks.collect { block -> block + 1 }.join(' and ')}"
    label 'medium'

    input:
    val dims
    tuple val(blocks), path(panel, stageAs: 'panel/*')
    path panel_groups
    path statistics
    path call_rates
    path kernels
    val code

    output:
    path 'pairs_*.parquet'

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_step.py find_relatives --panel panel --panel-groups ${panel_groups} --statistics ${statistics} \\
        --call-rates ${call_rates} --blocks ${blocks.join(' ')}
    """
}
