include { gathered } from '../functions/steps'
include { MATCH_WEIGHTS ; SCORE_WEIGHTS ; SUM_WEIGHTS } from '../modules/weights'

// Scores the cohort with published weights.
workflow APPLY_WEIGHTS {
    take:
    steps
    weights // the settings and files of the first step
    roster
    genotypes // a list of files

    main:
    MATCH_WEIGHTS(weights, roster)
    // A genotype file that holds no variant of any score has no terms, and so no task.
    def terms = MATCH_WEIGHTS.out.terms.flatten().combine(genotypes.map { files -> [files] })
    SCORE_WEIGHTS(steps.score_weights, terms.map { folder, files -> [folder.name.toInteger(), files[folder.name.toInteger()], folder] }, roster)
    SUM_WEIGHTS(steps.sum_weights, roster, MATCH_WEIGHTS.out.summary, gathered(SCORE_WEIGHTS.out))

    sums = SUM_WEIGHTS.out.sums // parquet: FID, IID and a raw sum for each file, in the cohort's order
    scores = SUM_WEIGHTS.out.scores // unless the run also trains scores
    checked = MATCH_WEIGHTS.out.summary // as soon as the files are known to match
    summary = SUM_WEIGHTS.out.summary
    matched = gathered(MATCH_WEIGHTS.out.terms)
    made = MATCH_WEIGHTS.out.results.mix(MATCH_WEIGHTS.out.notes, SUM_WEIGHTS.out.notes, SUM_WEIGHTS.out.section)

    emit:
    sums
    scores
    checked
    summary
    matched
    made
}
