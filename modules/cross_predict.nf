// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.

// Draws folds that keep families together, and completes the cohort with the survey's findings.
// Code: bin/crosspgs/population/steps/split.py
// Takes: cohort, statistics, call_rates, family_reports, pairs, computed_pcs
// Makes: final_cohort
// Publishes: *.tsv
process SPLIT_FOLDS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_split.py --threads ${task.cpus}
    """
}

// One pass over a genotype file gives every fold's training GWAS.
// Code: bin/crosspgs/gwas/steps/run.py
// Takes: genotypes, final_cohort
// Makes: training_gwas, whole_gwas
process GWAS {
    tag "${title}"
    label 'array'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_gwas.py --threads ${task.cpus}
    """
}

// Counts what the GWAS left out, and writes each fold's in plink2's columns.
// Code: bin/crosspgs/gwas/steps/describe.py
// Takes: final_cohort, training_gwas, whole_gwas
// Makes: gwas_summaries
// Publishes: text/gwas
process DESCRIBE_GWAS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py DESCRIBE_GWAS --threads ${task.cpus}
    """
}

// Measures LD for every fold and trait: a graph for clumping, and a band for the other methods.
// Code: bin/crosspgs/ld/steps/measure.py
// Takes: statistics, samples, thinned, roster, computed_pcs
// Makes: ld_graph, ld_band, few_calls, mixed
process LD {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py LD --threads ${task.cpus}
    """
}

// In a mixed cohort, finds who is of which ancestry, and the frequencies and LD of each.
// Code: bin/crosspgs/ld/steps/measure.py
// Takes: samples, genotypes, final_cohort, mixed
// Makes: ancestries
// Publishes: ancestries.tsv
process ANCESTRIES {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py ANCESTRIES --threads ${task.cpus}
    """
}

// Drops external estimates that do not fit the cohort, and pools the studies of each ancestry.
// Code: bin/crosspgs/external/steps/align.py
// Takes: matched, ancestries, genotypes, final_cohort
// Makes: external_gwas
process ALIGN_SUMSTATS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py ALIGN_SUMSTATS --threads ${task.cpus}
    """
}

// Tests every external GWAS for overlap with the cohort, and for its direction.
// Code: bin/crosspgs/external/steps/check.py
// Takes: ancestries, genotypes, final_cohort, external_gwas, whole_gwas
// Publishes: external_checks.tsv
process CHECK_SUMSTATS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py CHECK_SUMSTATS --threads ${task.cpus}
    """
}

// Clumps and thresholds a fold's training GWAS, meta-analysed with any external one.
// Code: bin/crosspgs/methods/steps.py
// Takes: ancestries, final_cohort, training_gwas, external_gwas, ld_graph
// Makes: fitted
// Publishes: clumps
process CLUMP {
    tag "${title}"
    label 'array'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_clump.py --threads ${task.cpus}
    """
}

// Fits the methods that need a GWAS and the band of LD.
// Code: bin/crosspgs/methods/steps.py
// Takes: ancestries, final_cohort, training_gwas, external_gwas, ld_band, variant_annotations
// Makes: fitted
process FIT {
    tag "${title}"
    label 'array'
    label 'ld_of_ancestries'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py FIT --threads ${task.cpus}
    """
}

// Fits the methods that need the genotypes, in as many folds at once as fit in memory.
// Code: bin/crosspgs/methods/steps.py
// Takes: ancestries, genotypes, final_cohort, training_gwas, external_gwas, ld_band, variant_annotations
// Makes: fitted
process FIT_GENOTYPES {
    tag "${title}"
    label 'ld_of_ancestries'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py FIT_GENOTYPES --threads ${task.cpus}
    """
}

// One pass over some genotype files scores every fold's candidates.
// Code: bin/crosspgs/scoring/steps.py
// Takes: genotypes, final_cohort, fitted
// Makes: scored
process SCORE {
    tag "${title}"
    label 'array'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py SCORE --threads ${task.cpus}
    """
}

// Each half of a fold takes the candidate that does best in the other half.
// Code: bin/crosspgs/validation/steps/validate.py
// Takes: ancestries, final_cohort, fitted, scored
// Makes: validated
process SPLIT_VALIDATE {
    tag "${title}"
    label 'array'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_validate.py --threads ${task.cpus}
    """
}

// Puts the published scores and their weights in the form in which they can be borrowed.
// Code: bin/crosspgs/weights/steps/offer.py
// Takes: published, terms, genotypes, final_cohort
// Makes: supplied
process OFFER_WEIGHTS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py OFFER_WEIGHTS --threads ${task.cpus}
    """
}

// Blends other scores into each trait's own, across the batches of traits.
// Code: bin/crosspgs/validation/steps/borrow.py
// Takes: supplied, final_cohort, validated
// Makes: borrowed
process BORROW {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py BORROW --threads ${task.cpus}
    """
}

// Scores each fold with the other folds' index variants under --instrument_p.
// Code: bin/crosspgs/downstream/steps/instrument.py
// Takes: ancestries, genotypes, final_cohort, training_gwas, external_gwas, ld_graph
// Makes: further_scores
// Publishes: instrument_variants.tsv
process INSTRUMENT {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py INSTRUMENT --threads ${task.cpus}
    """
}

// Stacks the folds into one score per person, and averages their weights for new people.
// Code: bin/crosspgs/validation/steps/stack.py
// Takes: few_calls, samples, final_cohort, borrowed, validated
// Makes: cross_predicted, candidates, averaged
// Publishes: *.tsv, weights
process STACK {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_stack.py --threads ${task.cpus}
    """
}

// Writes the cross-predicted scores, beside any of --weights.
// Code: bin/crosspgs/validation/steps/publish.py
// Takes: candidates, final_cohort, cross_predicted, further_scores, published, gwas_summaries
// Makes: scores
// Publishes: scores.tsv
process WRITE_SCORES {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py WRITE_SCORES --threads ${task.cpus}
    """
}

// One more pass gives the recommended scores without each chromosome in turn.
// Code: bin/crosspgs/validation/steps/loco.py
// Takes: genotypes, final_cohort, borrowed, validated
// Makes: score_parts, association_parts
// Publishes: loco
process LOCO {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py LOCO --threads ${task.cpus}
    """
}

// Writes the scores without each chromosome for regenie, on the scale of its offsets.
// Code: bin/crosspgs/association/steps/regenie.py
// Takes: score_parts, final_cohort, cohort
// Publishes: loco
process EXPORT_LOCO {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py EXPORT_LOCO --threads ${task.cpus}
    """
}

// Tests a genotype file's variants in everybody, given the score of the other chromosomes.
// Code: bin/crosspgs/association/steps/run.py
// Takes: roster, genotypes, association_parts, identities, final_cohort, cohort
// Makes: associated
process ASSOCIATE {
    tag "${title}"
    label 'array'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py ASSOCIATE --threads ${task.cpus}
    """
}

// Does the same for a file of --test_genotypes.
// Code: bin/crosspgs/association/steps/run.py
// Takes: association_parts, identities, final_cohort, cohort, test_roster, test_genotypes
// Makes: associated
process ASSOCIATE_TEST_FILE {
    tag "${title}"
    label 'array'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py ASSOCIATE_TEST_FILE --threads ${task.cpus}
    """
}

// Writes each trait's association as GWAS-SSF, with its metadata and index.
// Code: bin/crosspgs/association/steps/write.py
// Takes: associated, identities, final_cohort, cohort
// Makes: association_summaries
// Publishes: association
process WRITE_ASSOCIATION {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py WRITE_ASSOCIATION --threads ${task.cpus}
    """
}

// Runs the GWAS of each half of the cohort, for --correlate.
// Code: bin/crosspgs/gwas/steps/run.py
// Takes: genotypes, final_cohort
// Makes: half_gwas
process HALF_GWAS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py HALF_GWAS --threads ${task.cpus}
    """
}

// Fits `bayes` in each half of the cohort, for --correlate.
// Code: bin/crosspgs/methods/steps.py
// Takes: final_cohort, half_gwas, ld_band, variant_annotations
// Makes: fitted_in_halves
process FIT_HALVES {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py FIT_HALVES --threads ${task.cpus}
    """
}

// Correlates each trait's score from one half of the cohort with the others' from the other.
// Code: bin/crosspgs/validation/steps/correlate.py
// Takes: final_cohort, ld_band, fitted_in_halves
// Publishes: score_correlations.tsv
process CORRELATE {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py CORRELATE --threads ${task.cpus}
    """
}
