// Scoring files become terms on the cohort's variants: a folder for each genotype file.
process MATCH_WEIGHTS {
    label 'medium'

    input:
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')
    path roster

    output:
    path 'terms/*', emit: terms, type: 'dir'
    path 'summary.json', emit: summary
    path 'matching', emit: results
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py match_weights --settings ${settings} --roster ${roster}
    """
}

// One genotype file's part of every published score.
process SCORE_WEIGHTS {
    tag "file ${index + 1}"
    label 'heavy'

    input:
    val settings
    tuple val(index), path(genotypes, stageAs: 'genotypes'), path(terms, stageAs: 'terms')
    path roster

    output:
    path 'part*.sums'

    script:
    """
    crosspgs_step.py score_weights --settings ${settings} --roster ${roster} --genotypes ${genotypes} \\
        --file ${index} --terms ${terms} --threads ${task.cpus}
    """
}

// Adds the genotype files' parts up to one column for each scoring file.
process SUM_WEIGHTS {
    input:
    val settings
    path roster
    path summary
    path parts, stageAs: 'parts/*'

    output:
    path 'weights_scores.parquet', emit: sums
    path 'sums.json', emit: summary
    path 'scores.tsv', emit: scores, optional: true
    path '*.section', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py sum_weights --settings ${settings} --roster ${roster} --summary ${summary} --parts parts
    """
}

// The scores and their weights, in the form in which they can be borrowed.
process OFFER_WEIGHTS {
    input:
    val settings
    val size
    path cohort
    path published
    path terms, stageAs: 'terms/*'
    path genotypes, stageAs: 'genotypes/file????'

    output:
    path 'weights.supplied'

    script:
    """
    crosspgs_step.py offer_weights --settings ${settings} --cohort ${cohort} --published ${published} \\
        --terms ${terms} --genotypes ${genotypes}
    """
}
