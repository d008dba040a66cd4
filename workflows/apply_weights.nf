// Scores the cohort with published weights.

include { MATCH_WEIGHTS } from '../modules/match_weights'
include { SCORE_WEIGHTS } from '../modules/score_weights'
include { SUM_WEIGHTS } from '../modules/sum_weights'

workflow APPLY_WEIGHTS {
    take:
    settings
    cohort
    genotypes // tuple(index, bed) for each file, counted from 0
    weights // one list of scoring files
    proxies // a file, or []
    kernels
    code

    main:
    MATCH_WEIGHTS(settings.subMap(['min_match', 'ambiguous', 'weights_columns']), cohort, weights, proxies, code)
    // A genotype file that holds no variant of any score has no terms, and so no task.
    def terms = MATCH_WEIGHTS.out.terms.flatten().map { folder -> tuple(folder.name.toInteger(), folder) }
    SCORE_WEIGHTS(genotypes.join(terms), cohort, kernels, code)
    def parts = SCORE_WEIGHTS.out.collect(sort: { part -> part.name })
    SUM_WEIGHTS(settings.subMap(['min_match', 'weights_overlap']), cohort, MATCH_WEIGHTS.out.summary, parts, code)

    scores = SUM_WEIGHTS.out.scores // parquet: FID, IID and a raw sum for each file, in the cohort's order
    summary = MATCH_WEIGHTS.out.summary
    notes = MATCH_WEIGHTS.out.notes.mix(SUM_WEIGHTS.out.notes)
    sections = SUM_WEIGHTS.out.section
    results = MATCH_WEIGHTS.out.results

    emit:
    scores
    summary
    notes
    sections
    results
}
