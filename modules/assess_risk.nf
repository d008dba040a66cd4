include { json } from './functions'

// Builds the risk models and validates them against the follow-up.
process ASSESS_RISK {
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
    path scores, stageAs: 'inputs/scores/*'
    path weights_summary, stageAs: 'inputs/weights/*'
    val code

    output:
    path 'risk', emit: risk
    path 'plots', emit: plots
    path '60_risk.html', emit: section
    path 'risk.notes.json', emit: notes

    script:
    """
    crosspgs_validate_risk.py --settings ${json(settings + [saved_models: saved_models])} --inputs inputs --out .
    """
}
