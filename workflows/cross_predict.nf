include { CLUMP } from '../modules/clump'
include { COMPILE as COMPILE_LOGISTIC ; commonKernels } from '../modules/compile'
include { EVALUATE } from '../modules/evaluate'
include { EXPORT_GWAS } from '../modules/export_gwas'
include { FILTER_VARIANTS } from '../modules/filter_variants'
include { GWAS } from '../modules/gwas'
include { LD } from '../modules/ld'
include { SCORE } from '../modules/score'
include { SPLIT_FOLDS } from '../modules/split_folds'
include { SPLIT_VALIDATE } from '../modules/split_validate'
include { STACK } from '../modules/stack'
include { SURVEY } from '../modules/survey'
include { EXTERNAL_GWAS } from './external_gwas'

// A batch is a list of trait numbers. Gathered files are sorted, so that -resume knows them.
workflow CROSS_PREDICT {
    take:
    settings
    cohort
    genotypes // [index, bed]
    sumstats // a path, or []
    kernels
    code

    main:
    def some = { names -> (settings + [external: settings.sumstats != null]).subMap(names) }

    SPLIT_FOLDS(some.call(['folds', 'seed', 'balance_cases', 'ld_people', 'regression', 'external']), cohort, code)
    def split = SPLIT_FOLDS.out.split
    def ld_people = SPLIT_FOLDS.out.ld_people
    def plan = SPLIT_FOLDS.out.plan.map { json -> new groovy.json.JsonSlurperClassic().parseText(json.text) }
    def dims = plan.map { p -> p.size }
    def batches = plan.flatMap { p -> p.batches.collect { batch -> [batch] } }
    // [group of indices, index, bed], for the files that hold a variant in use
    def grouped = plan
        .flatMap { p -> p.groups.collectMany { group -> group.collect { index -> [index, group] } } }
        .join(genotypes)
        .map { index, group, bed -> [group, index, bed] }
    def beds = grouped.map { _group, index, bed -> [index, bed] }

    SURVEY(some.call(['maf', 'max_missing', 'seed', 'external']), dims, beds, cohort, ld_people, kernels, code)
    FILTER_VARIANTS(some.call(['maf', 'max_missing']), gathered(SURVEY.out.statistics), code)
    def statistics = FILTER_VARIANTS.out.statistics
    LD(some.call(['clump_r2', 'clump_kb']), dims, cohort, statistics, ld_people, gathered(SURVEY.out.sample), kernels, code)

    COMPILE_LOGISTIC(plan.filter { p -> p.logistic }.map { _p -> commonKernels() + 'prediction.logistic' }, kernels, code)
    def gwas_kernels = COMPILE_LOGISTIC.out.concat(kernels).first()
    GWAS(some.call(['regression']), dims, batches.combine(beds), cohort, split, statistics, gwas_kernels, code)
    def training = byFold(GWAS.out.training) // [batch, fold, files]

    def published = SPLIT_FOLDS.out.table
    if (settings.save_gwas) {
        def by_batch = GWAS.out.training.groupTuple().map { batch, files -> [batch, byName(files.flatten())] }
        published = published.mix(EXPORT_GWAS(dims, by_batch, cohort, statistics, code))
    }

    def external = channel.value([:]) // aligned statistics by trait
    def told = [notes: channel.empty(), sections: channel.empty(), inputs: channel.empty()]
    if (settings.sumstats) {
        EXTERNAL_GWAS(settings, sumstats, cohort, statistics, gathered(GWAS.out.everyone), gathered(SURVEY.out.overlap), kernels, code)
        def checked = EXTERNAL_GWAS.out
        // Waiting for the checks spares a refused run the scoring pass.
        external = checked.aligned.combine(checked.passed).toList().map { rows -> rows.collectEntries { row -> [row[0], row[1]] } }
        told = [notes: checked.notes, sections: checked.sections, inputs: checked.inputs]
        published = published.mix(checked.results)
    }
    def sources = training
        .combine(external)
        .map { batch, fold, files, aligned -> [batch, fold, files, aligned.subMap(batch).values().toList()] }
    CLUMP(some.call(['shared_only']), dims, sources, cohort, split, statistics, LD.out, kernels, code)
    def candidates = CLUMP.out.candidates // [batch, fold, file]

    def groups = grouped
        .groupTuple()
        .map { group, indices, files -> [group, group.collect { index -> files[indices.indexOf(index)] }] }
    def all_folds = candidates.groupTuple().map { batch, _folds, files -> [batch, byName(files)] }
    SCORE(dims, all_folds.combine(groups), cohort, split, statistics, kernels, code)

    def validation = some.call(['validation'])
    SPLIT_VALIDATE(validation, dims, candidates.join(byFold(SCORE.out), by: [0, 1]), cohort, split, code)
    STACK(validation, dims, gathered(SPLIT_VALIDATE.out), cohort, split, code)
    EVALUATE(some.call(['validation', 'prevalence']), dims, cohort, STACK.out.scores, STACK.out.candidates, code)

    emit:
    scores = STACK.out.scores
    notes = FILTER_VARIANTS.out.notes.mix(CLUMP.out.notes, STACK.out.notes, told.notes)
    inputs = told.inputs
    sections = EVALUATE.out.section.mix(told.sections)
    results = published.mix(CLUMP.out.clumps, STACK.out.table, EVALUATE.out.metrics, EVALUATE.out.plots)
}

def byName(files) {
    files.toSorted { path -> path.name }
}

def gathered(files) {
    files.flatten().collect().map { all -> byName(all) }
}

// From [batch, files named fold<k>.*] for each task, to [batch, k, files] for each fold.
def byFold(outputs) {
    outputs
        .transpose(by: 1)
        .map { batch, path -> [batch, (path.simpleName - 'fold').toInteger(), path] }
        .groupTuple(by: [0, 1])
        .map { batch, fold, files -> [batch, fold, byName(files)] }
}
