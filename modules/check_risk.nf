include { json } from './functions'

// Refuses faulty risk inputs at the start of a run whose score is still hours away.
process CHECK_RISK {
    label 'medium'

    input:
    val settings
    path followup, stageAs: 'inputs/followup/*'
    path development, stageAs: 'inputs/development/*'
    path rates, stageAs: 'inputs/rates/*'
    path keep, stageAs: 'inputs/keep/*'
    path remove, stageAs: 'inputs/remove/*'
    path risk_models, stageAs: 'inputs/risk_models/*'
    tuple val(saved_models), path(saved_files, stageAs: 'inputs/saved/????/*')
    path cohort, stageAs: 'cohort'
    val code

    output:
    val true

    script:
    """
    crosspgs_step.py check_risk --settings ${json(settings + [saved_models: saved_models])} \\
        --inputs inputs --cohort cohort
    """
}
