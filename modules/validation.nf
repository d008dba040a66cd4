// Each half of a fold takes the candidate that does best in the other half.
process SPLIT_VALIDATE {
    tag "fold ${folds.join(', ')}"

    input:
    val settings
    val size
    tuple val(batch), val(folds), path(fitted, stageAs: 'fitted/*'), path(scored, stageAs: 'scored/*')
    path ancestries
    path cohort

    output:
    path 'fold*.validated'

    script:
    """
    crosspgs_validate.py --settings ${settings} --cohort ${cohort} --fitted fitted --scored scored \\
        --folds ${folds.join(' ')} --batch ${batch.first()} --ancestries ${ancestries}
    """
}

// Blends other scores into each trait's own, within a fold and across the batches of traits.
process BORROW {
    tag "fold ${folds.join(', ')}"

    input:
    val settings
    val size
    tuple val(folds), path(validated, stageAs: 'validated/*')
    path supplied
    path cohort

    output:
    path 'fold*.validated'

    script:
    """
    crosspgs_step.py borrow --settings ${settings} --cohort ${cohort} --validated validated \\
        --supplied ${supplied} --folds ${folds.join(' ')}
    """
}

// Stacks the folds into one score per person, and averages their weights for new people.
process STACK {
    input:
    val settings
    val size
    path validated, stageAs: 'validated/*'
    path cohort
    path few_calls
    path samples, stageAs: 'samples/*'

    output:
    path 'cross_predicted.parquet', emit: scores
    path 'candidates.parquet', emit: candidates
    path 'averaged', emit: averaged, optional: true
    path '{*.tsv,weights}', emit: results
    path '*.section', emit: section, optional: true
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_stack.py --settings ${settings} --cohort ${cohort} --few-calls ${few_calls} \\
        --samples ${samples} --validated validated
    """
}

// Writes the scores, and measures each against its trait and the outcomes.
process EVALUATE {
    input:
    val settings
    val size
    path cohort
    path untransformed
    path scores
    path candidates
    path published
    path gwas

    output:
    path 'scores.tsv', emit: scores
    path '{metrics,effects}.tsv', emit: metrics
    path '*.section', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py evaluate --settings ${settings} --cohort ${cohort} --untransformed ${untransformed} --scores ${scores} \\
        --candidates ${candidates} --published ${published} --gwas ${gwas}
    """
}

// Correlates each trait's score from one half of the cohort with the others' from the other half.
process CORRELATE {
    input:
    val settings
    val size
    path fitted, stageAs: 'fitted/*'
    path cohort
    path ld

    output:
    path 'score_correlations.tsv', emit: table
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py correlate --settings ${settings} --cohort ${cohort} --ld ${ld} --fitted fitted
    """
}

// One more pass gives a batch's recommended scores without each chromosome in turn.
process LOCO {
    input:
    val settings
    val size
    val batch
    path validated, stageAs: 'validated/*'
    path genotypes, stageAs: 'genotypes/file????'
    path cohort

    output:
    path 'loco', optional: true

    script:
    """
    crosspgs_step.py loco --settings ${settings} --cohort ${cohort} --validated validated --batch ${batch.first()} \\
        --genotypes ${genotypes} --threads ${task.cpus}
    """
}
