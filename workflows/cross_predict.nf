include { byName ; gathered } from '../functions/files'
include { CHECK_PREVALENCE } from '../modules/check_prevalence'
include { CLUMP ; CLUMP as FIT_HALVES } from '../modules/clump'
include { COMPILE as COMPILE_LOGISTIC ; COMPILE as COMPILE_METHODS } from '../modules/compile'
include { CORRELATE } from '../modules/correlate'
include { DESCRIBE_GWAS } from '../modules/describe_gwas'
include { EVALUATE } from '../modules/evaluate'
include { EXPORT_GWAS } from '../modules/export_gwas'
include { GWAS ; GWAS as HALF_GWAS } from '../modules/gwas'
include { HALVES } from '../modules/halves'
include { LD } from '../modules/ld'
include { SCORE } from '../modules/score'
include { SPLIT_VALIDATE } from '../modules/split_validate'
include { STACK } from '../modules/stack'
include { EXTERNAL_GWAS } from './external_gwas'
include { SURVEY_COHORT } from './survey_cohort'

// A batch is a list of trait numbers.
workflow CROSS_PREDICT {
    take:
    settings
    prepared
    genotypes // [index, bed]
    sumstats // a path, or []
    outside_scores // from --weights, or []
    kernels
    code

    main:
    if (settings.prevalence) {
        CHECK_PREVALENCE(settings.subMap(['prevalence']), prepared, code)
    }
    SURVEY_COHORT(settings, prepared, genotypes, kernels, code)
    def surveyed = SURVEY_COHORT.out
    def cohort = surveyed.cohort
    def split = surveyed.split
    def ld_people = surveyed.ld_people
    def statistics = surveyed.statistics
    def plan = surveyed.plan
    def dims = plan.map { p -> p.size }
    def batches = plan.flatMap { p -> p.batches.collect { batch -> [batch] } }
    // [group of indices, index, bed], for the files that hold a variant in use
    def grouped = plan
        .flatMap { p -> p.groups.collectMany { group -> group.collect { index -> [index, group] } } }
        .join(genotypes)
        .map { index, group, bed -> [group, index, bed] }
    def beds = grouped.map { _group, index, bed -> [index, bed] }

    COMPILE_METHODS(dims.filter { n -> n.dense }.map { _n -> ['kernels.band', 'kernels.dense'] }, kernels, code)
    def method_kernels = COMPILE_METHODS.out.concat(kernels).first()
    LD(settings.subMap(['methods', 'clump_r2', 'clump_kb']), dims, cohort, statistics, ld_people, gathered(surveyed.samples), method_kernels, code)

    COMPILE_LOGISTIC(plan.filter { p -> p.logistic }.map { _p -> ['gwas.logistic.scan'] }, kernels, code)
    def gwas_kernels = COMPILE_LOGISTIC.out.concat(kernels).first()
    GWAS(settings.subMap(['regression', 'maf', 'max_missing']), dims, batches.combine(beds), cohort, split, statistics, gwas_kernels, code)
    def training = byFold(GWAS.out.training) // [batch, fold, files]
    DESCRIBE_GWAS(dims, gathered(GWAS.out.everyone), cohort, code)

    def published = surveyed.results.mix(DESCRIBE_GWAS.out.plots)
    if (settings.save_gwas) {
        def by_batch = GWAS.out.training.groupTuple().map { batch, files -> [batch, byName(files.flatten())] }
        published = published.mix(EXPORT_GWAS(dims, by_batch, cohort, statistics, code))
    }

    def external = channel.value([:]) // aligned statistics by trait
    def told = [notes: channel.empty(), sections: channel.empty(), inputs: channel.empty()]
    if (settings.sumstats) {
        EXTERNAL_GWAS(settings, sumstats, cohort, statistics, gathered(GWAS.out.everyone), gathered(surveyed.overlap), kernels, code)
        def checked = EXTERNAL_GWAS.out
        // Waiting for the checks spares a refused run the scoring pass.
        external = checked.aligned.combine(checked.passed).toList().map { rows -> rows.collectEntries { row -> [row[0], row[1]] } }
        told = [notes: checked.notes, sections: checked.sections, inputs: checked.inputs]
        published = published.mix(checked.results)
    }
    def sources = training
        .combine(external)
        .map { batch, fold, files, aligned -> [batch, fold, files, aligned.subMap(batch).values().toList()] }
    CLUMP(settings.subMap(['methods', 'seed', 'shared_only']), dims, sources, cohort, split, statistics, LD.out.ld, method_kernels, code)
    def candidates = CLUMP.out.candidates // [batch, fold, folder]

    def groups = grouped
        .groupTuple()
        .map { group, indices, files -> [group, group.collect { index -> files[indices.indexOf(index)] }] }
    def all_folds = candidates.groupTuple().map { batch, folds, folders -> [batch, folds.toSorted().collect { fold -> folders[folds.indexOf(fold)] }] }
    SCORE(dims, all_folds.combine(groups), cohort, split, statistics, method_kernels, code)

    SPLIT_VALIDATE(settings.subMap(['validation', 'ensemble']), dims, candidates.join(byFold(SCORE.out), by: [0, 1]), cohort, split, code)
    STACK(settings.subMap(['validation']), dims, gathered(SPLIT_VALIDATE.out), cohort, split, statistics, LD.out.few_calls, code)
    EVALUATE(settings.subMap(['validation', 'prevalence']), dims, cohort, STACK.out.scores, STACK.out.candidates, outside_scores, code)

    def all_notes = surveyed.notes.mix(DESCRIBE_GWAS.out.notes, LD.out.notes, CLUMP.out.notes, STACK.out.notes, EVALUATE.out.notes, told.notes)
    if (settings.correlate) {
        def halves = HALVES(split, code)
        HALF_GWAS(settings.subMap(['regression', 'maf', 'max_missing']), dims, batches.combine(beds), cohort, halves, statistics, gwas_kernels, code)
        def by_half = byFold(HALF_GWAS.out.training).map { batch, half, files -> [batch, half, files, []] }
        FIT_HALVES([methods: 'bayes', seed: settings.seed], dims, by_half, cohort, halves, statistics, LD.out.ld, method_kernels, code)
        def fitted = gathered(FIT_HALVES.out.candidates.map { _batch, _half, folder -> folder })
        CORRELATE(dims, fitted, cohort, statistics, LD.out.ld, method_kernels, code)
        published = published.mix(CORRELATE.out.table)
        all_notes = all_notes.mix(CORRELATE.out.notes)
    }

    scores = STACK.out.scores.mix(surveyed.passed)
    notes = all_notes
    inputs = told.inputs
    sections = EVALUATE.out.section.mix(DESCRIBE_GWAS.out.section, STACK.out.section, surveyed.sections, told.sections)
    results = published.mix(CLUMP.out.clumps, STACK.out.tables, STACK.out.weights, EVALUATE.out.metrics, EVALUATE.out.plots)

    emit:
    scores
    notes
    inputs
    sections
    results
}

// From [batch, files named fold<k>.*] for each task, to [batch, k, files] for each fold.
def byFold(outputs) {
    outputs
        .transpose(by: 1)
        .map { batch, path -> [batch, (path.simpleName - 'fold').toInteger(), path] }
        .groupTuple(by: [0, 1])
        .map { batch, fold, files -> [batch, fold, byName(files)] }
}
