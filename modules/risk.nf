// The saved models that --risk_models names, so that they can be staged.
process LIST_SAVED_MODELS {
    input:
    val settings
    path models, stageAs: 'models/*'

    output:
    path 'saved.json'

    script:
    """
    crosspgs_step.py list_saved_models --settings ${settings} --models models/* --out saved.json
    """
}

// Refuses faulty risk inputs at the start of a run whose score is still hours away.
process CHECK_RISK {
    label 'medium'

    input:
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')
    path cohort, stageAs: 'cohort'

    output:
    val true

    script:
    """
    crosspgs_step.py check_risk --settings ${settings} --cohort cohort
    """
}

// Builds the risk models, validates them against any follow-up, and applies them to any people.
process ASSESS_RISK {
    label 'medium'

    input:
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')

    output:
    path '{risk,model}', emit: results
    path '*.section', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_validate_risk.py --settings ${settings}
    """
}
