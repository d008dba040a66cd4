// The saved models that --risk_models names, so that they can be staged.
process LIST_SAVED_MODELS {
    input:
    path risk_models, stageAs: 'models/*'
    val code

    output:
    path 'saved.json'

    script:
    """
    crosspgs_step.py list_saved_models --models models/* --out saved.json
    """
}
