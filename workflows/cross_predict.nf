include { byName ; gathered } from '../functions/steps'
include { ALIGN_SUMSTATS ; CHECK_SUMSTATS } from '../modules/external'
include { DESCRIBE_GWAS ; GWAS ; GWAS as HALF_GWAS } from '../modules/gwas'
include { CLUMP ; FIT ; FIT as FIT_GENOTYPES ; FIT as FIT_HALVES ; SCORE } from '../modules/methods'
include { BORROW ; CORRELATE ; EVALUATE ; LOCO ; SPLIT_VALIDATE ; STACK } from '../modules/validation'
include { OFFER_WEIGHTS } from '../modules/weights'

// A batch is a list of trait numbers. Channels go by fold, and the plan says which folds share a task.
// bin/crosspgs/api/wiring.py runs the same steps without Nextflow.
workflow CROSS_PREDICT {
    take:
    steps
    settings
    plan
    genotypes // a list of files
    cohort
    untransformed // the cohort before --transform
    graph
    band
    ancestries // a list of files, empty for a cohort of one
    few_calls
    samples // a list of the LD sample's files
    matched // a list of external GWAS
    annotations // a list of one file or none
    outside_scores // from --weights, or []
    borrowable // the terms of those scores if they may be borrowed, or []

    main:
    def size = { name -> plan.map { p -> p.sizes[name] } }
    def methods = { needs -> plan.map { p -> p.methods[needs] } }
    def files = plan.combine(genotypes.map { all -> [all] })
    def by_file = files.flatMap { p, all -> [p.batches, p.groups.flatten()].combinations().collect { batch, index -> [batch, index, all[index]] } }

    GWAS(steps.gwas, size.call('GWAS'), by_file, cohort, false)
    def everyone = gathered(GWAS.out.everyone)
    DESCRIBE_GWAS(steps.describe_gwas, size.call('DESCRIBE_GWAS'), byBatch(GWAS.out.training), everyone, cohort)
    def outputs = DESCRIBE_GWAS.out.text.mix(DESCRIBE_GWAS.out.notes)

    def external = channel.value([[]])
    if (settings.sumstats) {
        ALIGN_SUMSTATS(steps.align_sumstats, size.call('CHECK_SUMSTATS'), matched, ancestries, genotypes, cohort)
        CHECK_SUMSTATS(steps.check_sumstats, size.call('CHECK_SUMSTATS'), plan.map { p -> p.no_overlap }, ALIGN_SUMSTATS.out.aligned, everyone, ancestries, genotypes, cohort)
        // Waiting for the checks spares a refused run the fitting.
        external = gathered(ALIGN_SUMSTATS.out.aligned).map { all -> [all] }.combine(CHECK_SUMSTATS.out.table).map { all, _table -> [all] }
        outputs = outputs.mix(ALIGN_SUMSTATS.out.section, ALIGN_SUMSTATS.out.notes, CHECK_SUMSTATS.out.table, CHECK_SUMSTATS.out.section, CHECK_SUMSTATS.out.notes)
    }
    def sources = { needs -> byFolds(GWAS.out.training, plan.map { p -> [p.folds[needs]] }).combine(external) }
    CLUMP(steps.clump, size.call('CLUMP'), methods.call('graph'), sources.call('graph'), cohort, graph, ancestries)
    FIT(steps.fit, size.call('FIT'), methods.call('band'), sources.call('band'), cohort, band, ancestries, annotations, [], false)
    FIT_GENOTYPES(steps.fit, size.call('FIT_GENOTYPES'), methods.call('genotypes'), sources.call('genotypes'), cohort, band, ancestries, annotations, genotypes, false)
    def fitted = CLUMP.out.fitted.mix(FIT.out.fitted, FIT_GENOTYPES.out.fitted)

    def groups = files.flatMap { p, all -> p.groups.collect { group -> [group, all[group]] } }
    SCORE(steps.score, size.call('SCORE'), byBatch(fitted).combine(groups), cohort)

    def together = plan.map { p -> [p.folds.validation] }
    SPLIT_VALIDATE(steps.validate, size.call('SPLIT_VALIDATE'), byFolds(fitted, together).join(byFolds(SCORE.out, together), by: [0, 1]), ancestries, cohort)
    def validated = gathered(SPLIT_VALIDATE.out)
    if (settings.borrow) {
        def supplied = settings.borrow.contains('weights') && settings.weights ? OFFER_WEIGHTS(steps.offer_weights, size.call('OFFER_WEIGHTS'), cohort, outside_scores, borrowable, genotypes) : []
        def across_batches = byFolds(SPLIT_VALIDATE.out.map { own -> ['all', own] }, together).map { _all, folds, own -> [folds, own] }
        validated = gathered(BORROW(steps.borrow, size.call('BORROW'), across_batches, supplied, cohort))
    }
    STACK(steps.stack, size.call('STACK'), validated, cohort, few_calls, samples)
    EVALUATE(steps.evaluate, size.call('STACK'), cohort, untransformed, STACK.out.scores, STACK.out.candidates, outside_scores, gathered(DESCRIBE_GWAS.out.summary))

    if (settings.loco) {
        outputs = outputs.mix(LOCO(steps.loco, size.call('LOCO'), plan.flatMap { p -> p.batches }, validated, genotypes, cohort))
    }
    if (settings.correlate) {
        HALF_GWAS(steps.gwas, size.call('GWAS'), by_file, cohort, true)
        def halves = byFolds(HALF_GWAS.out.training, channel.value([[[1], [2]]])).map { row -> row + [[]] }
        FIT_HALVES(steps.fit, size.call('FIT'), methods.call('correlate'), halves, cohort, band, [], annotations, [], true)
        CORRELATE(steps.correlate, size.call('FIT'), gathered(FIT_HALVES.out.fitted.map { _batch, own -> own }), cohort, band)
        outputs = outputs.mix(CORRELATE.out.table, CORRELATE.out.notes)
    }

    scores = EVALUATE.out.scores
    trained = STACK.out.averaged
    made = outputs
        .mix(CLUMP.out.clumps, CLUMP.out.notes, FIT.out.notes, FIT_GENOTYPES.out.notes)
        .mix(STACK.out.results, STACK.out.section, STACK.out.notes, EVALUATE.out.metrics, EVALUATE.out.section, EVALUATE.out.notes)

    emit:
    scores
    trained
    made
}

// From [batch, files] for each task, to the same for each batch.
def byBatch(outputs) {
    outputs.groupTuple().map { batch, files -> [batch, byName(files)] }
}

// From [batch, files named fold<k>.*] for each task, to [batch, folds, files] for each of the `groups` of folds.
def byFolds(outputs, groups) {
    byBatch(outputs)
        .combine(groups)
        .flatMap { batch, files, all -> all.collect { folds -> [batch, folds, files.findAll { path -> (path.simpleName - 'fold').toInteger() in folds }] } }
}
