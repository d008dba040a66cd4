// The run's scores as a model for other people. It reads the genotypes only if there is no survey.
process SAVE_MODEL {
    label 'heavy'

    input:
    val settings
    path cohort, stageAs: 'cohort'
    path trained, stageAs: 'trained/?/*'
    path samples, stageAs: 'samples/*'
    path published
    path terms, stageAs: 'terms/*'
    path genotypes, stageAs: 'genotypes/file????'

    output:
    path 'model', emit: model, optional: true
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py save_model --settings ${settings} --cohort ${cohort} --trained ${trained} \\
        --samples ${samples} --published ${published} --terms ${terms} --genotypes ${genotypes}
    """
}

// Scores, percentiles, PCs and predictions of new people.
process APPLY_MODEL {
    label 'heavy'

    input:
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')
    path roster
    path genotypes, stageAs: 'genotypes/file????'

    output:
    path 'scores.tsv', emit: scores
    path '{found.tsv,pcs.tsv,*.section,*.notes.json}', emit: made

    script:
    """
    crosspgs_step.py apply_model --settings ${settings} --roster ${roster} --genotypes ${genotypes} --threads ${task.cpus}
    """
}
