include { byName ; gathered } from '../functions/files'
include { COMPILE as COMPILE_KINSHIP ; commonKernels } from '../modules/compile'
include { COMPUTE_PCS } from '../modules/compute_pcs'
include { FIND_RELATIVES } from '../modules/find_relatives'
include { PLAN_RUN } from '../modules/plan_run'
include { QUALITY_CONTROL } from '../modules/quality_control'
include { SPLIT_FOLDS } from '../modules/split_folds'
include { SURVEY } from '../modules/survey'

// From one pass over the genotypes: quality control, relatives, PCs, and then the folds.
workflow SURVEY_COHORT {
    take:
    settings
    prepared
    genotypes // [index, file]
    kernels
    code

    main:
    PLAN_RUN(settings.subMap(['methods', 'correlate', 'folds', 'seed', 'ld_people', 'regression', 'external', 'relatives', 'pcs', 'pc_count']), prepared, code)
    plan = PLAN_RUN.out.plan.map { json -> new groovy.json.JsonSlurperClassic().parseText(json.text) }
    def dims = plan.map { p -> p.size }
    def groups = PLAN_RUN.out.panel_groups
    def in_use = plan.flatMap { p -> p.groups.flatten().collect { index -> [index] } }.join(genotypes)

    SURVEY(settings.subMap(['maf', 'max_missing', 'min_info', 'seed', 'external']), dims, in_use, prepared, PLAN_RUN.out.ld_people, groups, kernels, code)
    def counted = gathered(SURVEY.out.statistics.mix(SURVEY.out.missing))
    QUALITY_CONTROL(settings.subMap(['maf', 'max_missing', 'min_info', 'max_person_missing', 'hwe']), dims, counted, code)
    statistics = QUALITY_CONTROL.out.statistics
    def call_rates = QUALITY_CONTROL.out.call_rates

    // A lone task compiles the kinship kernels itself.
    def shared = plan.filter { p -> p.searches.size() + (p.compute_pcs ? 1 : 0) > 1 }
    COMPILE_KINSHIP(shared.map { _p -> commonKernels() + 'population.kinship' }, kernels, code)
    def kinship_kernels = COMPILE_KINSHIP.out.concat(kernels).first()

    def panel = plan.map { p -> [p] }.combine(SURVEY.out.panel.flatten().toList().map { files -> [byName(files)] })
    def searches = panel.flatMap { p, files -> p.searches.collect { blocks -> [blocks, panelOf(files, blocks)] } }
    FIND_RELATIVES(dims, searches, groups, statistics, call_rates, kinship_kernels, code)
    def whole = panel.filter { p, _files -> p.compute_pcs }.map { _p, files -> files }
    COMPUTE_PCS(settings.subMap(['pc_count']), dims, prepared, whole, groups, statistics, call_rates, kinship_kernels, code)

    def found = FIND_RELATIVES.out.mix(COMPUTE_PCS.out).toList().map { files -> byName(files) }
    SPLIT_FOLDS(settings.subMap(['folds', 'seed', 'balance_cases', 'relatives', 'pc_count', 'transform']), prepared, call_rates, found, code)

    cohort = SPLIT_FOLDS.out.cohort // the same people, with any computed PCs
    split = SPLIT_FOLDS.out.split
    passed = SPLIT_FOLDS.out.passed
    ld_people = PLAN_RUN.out.ld_people
    samples = SURVEY.out.sample
    overlap = SURVEY.out.overlap
    notes = QUALITY_CONTROL.out.notes.mix(SPLIT_FOLDS.out.notes)
    sections = SPLIT_FOLDS.out.section.flatten()
    results = SPLIT_FOLDS.out.tables.mix(SPLIT_FOLDS.out.plots)

    emit:
    cohort
    split
    passed
    plan
    ld_people
    statistics
    samples
    overlap
    notes
    sections
    results
}

// The files that a search of these blocks of people reads.
def panelOf(files, blocks) {
    def names = blocks.collect { block -> 'block' + block } + 'pilot'
    files.findAll { path -> path.simpleName in names }
}
