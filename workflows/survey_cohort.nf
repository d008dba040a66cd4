include { gathered } from '../functions/steps'
include { ANCESTRIES ; COMPUTE_PCS ; FIND_RELATIVES ; LD ; QUALITY_CONTROL ; SPLIT_FOLDS ; SURVEY } from '../modules/population'

// From one pass over the genotypes: quality control, relatives, PCs and LD, and then the folds.
// Only the folds see a phenotype, and only LD the methods, so -resume keeps the rest.
workflow SURVEY_COHORT {
    take:
    steps
    roster
    survey_plan
    cohort
    plan
    genotypes // a list of files
    checked // true, once all that the input files alone can show has been checked

    main:
    def size = { name -> survey_plan.map { p -> p.sizes[name] } }
    def in_use = survey_plan.combine(genotypes.map { files -> [files] }).flatMap { p, files -> p.files.collect { index -> [index, files[index]] } }
    SURVEY(steps.survey, size.call('SURVEY'), in_use, roster, checked)
    QUALITY_CONTROL(steps.quality_control, size.call('QUALITY_CONTROL'), gathered(SURVEY.out.counts))
    def statistics = QUALITY_CONTROL.out.statistics
    def call_rates = QUALITY_CONTROL.out.call_rates

    def panel = survey_plan.combine(gathered(SURVEY.out.panel).map { files -> [files] })
    def searches = panel.flatMap { p, files -> p.searches.collect { blocks -> [blocks, panelOf(files, blocks)] } }
    FIND_RELATIVES(steps.find_relatives, size.call('PANEL'), searches, roster, statistics, call_rates)
    COMPUTE_PCS(steps.compute_pcs, size.call('PANEL'), panel.filter { p, _files -> p.compute_pcs }.map { _p, files -> files }, roster, statistics, call_rates)

    LD(steps.ld, plan.map { p -> p.sizes.LD }, plan.map { p -> p.ld }, roster, statistics, gathered(COMPUTE_PCS.out), gathered(SURVEY.out.sample))
    SPLIT_FOLDS(steps.split, plan.map { p -> p.sizes.SPLIT_FOLDS }, cohort, statistics, call_rates, gathered(FIND_RELATIVES.out.mix(COMPUTE_PCS.out)))

    def to_divide = plan.combine(LD.out.mixed.count()).flatMap { p, mixed -> mixed || p.labelled ? [[p.ancestry_ld, mixed > 0]] : [] }
    ANCESTRIES(steps.ancestries, plan.map { p -> p.sizes.LD }, to_divide, SPLIT_FOLDS.out.cohort, gathered(SURVEY.out.sample), genotypes)

    final_cohort = SPLIT_FOLDS.out.cohort
    graph = LD.out.graph
    band = LD.out.band
    ancestries = gathered(ANCESTRIES.out.ancestries)
    few_calls = LD.out.few_calls
    samples = gathered(SURVEY.out.sample)
    made = QUALITY_CONTROL.out.notes.mix(LD.out.notes, SPLIT_FOLDS.out.notes, SPLIT_FOLDS.out.section, SPLIT_FOLDS.out.tables, ANCESTRIES.out.table, ANCESTRIES.out.notes)

    emit:
    final_cohort
    graph
    band
    ancestries
    few_calls
    samples
    made
}

// The files that a search of these blocks of people reads.
def panelOf(files, blocks) {
    def names = blocks.collect { block -> 'block' + block } + 'pilot'
    files.findAll { path -> path.simpleName in names }
}
