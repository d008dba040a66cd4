include { unpackKernels } from './compile'
include { json } from './functions'

// Ancestry PCs, for a cohort whose covariates hold none.
process COMPUTE_PCS {
    label 'medium'

    input:
    val settings
    val dims
    path cohort
    path panel, stageAs: 'panel/*'
    path panel_groups
    path statistics
    path call_rates
    path kernels
    val code

    output:
    path 'pcs.parquet'

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_step.py compute_pcs --settings ${json(settings)} --cohort ${cohort} --panel panel \\
        --panel-groups ${panel_groups} --statistics ${statistics} --call-rates ${call_rates}
    """
}
