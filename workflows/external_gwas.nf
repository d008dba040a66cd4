include { matches ; stageable } from '../functions/files'
include { ALIGN_SUMSTATS } from '../modules/align_sumstats'
include { CHECK_SUMSTATS } from '../modules/check_sumstats'
include { MATCH_SUMSTATS } from '../modules/match_sumstats'
include { READ_SHEET } from '../modules/read_sheet'

// Only the last step sees the sheet's `overlap`, so changing it leaves the others cached.
workflow EXTERNAL_GWAS {
    take:
    settings
    sheet // a value: its path where the user keeps it, since its files are relative to it
    cohort
    statistics
    whole_gwas // a sorted list of files
    overlap_samples // a sorted list of files
    kernels
    code

    main:
    READ_SHEET(settings.subMap(['traits']), sheet.map { path -> stageable(path) }, cohort, code)
    def plan = READ_SHEET.out.studies.map { json -> new groovy.json.JsonSlurperClassic().parseText(json.getText('UTF-8')) }
    def studies = plan
        .flatMap { p -> p.studies }
        .combine(sheet)
        .map { study, path -> [study, partsOf(study.file, path)] }

    MATCH_SUMSTATS(studies.map { study, parts -> [study, parts.collect { path -> stageable(path) }] }, cohort, code)
    ALIGN_SUMSTATS(MATCH_SUMSTATS.out.matched.toSortedList { a, b -> a.name <=> b.name }.filter { all -> all }, cohort, statistics, code)
    def files = ALIGN_SUMSTATS.out.aligned
    CHECK_SUMSTATS(plan.map { p -> p.subMap(['no_overlap']) }, files, whole_gwas, overlap_samples, cohort, kernels, code)

    aligned = files.flatten().map { path -> [(path.simpleName - 'external_').toInteger(), path] }
    passed = CHECK_SUMSTATS.out.table.map { _table -> true }
    inputs = studies.flatMap { _study, parts -> parts }
    notes = READ_SHEET.out.notes.mix(MATCH_SUMSTATS.out.notes, ALIGN_SUMSTATS.out.notes, CHECK_SUMSTATS.out.notes)
    sections = ALIGN_SUMSTATS.out.section.mix(CHECK_SUMSTATS.out.section)
    results = ALIGN_SUMSTATS.out.plots.mix(CHECK_SUMSTATS.out.table)

    emit:
    aligned
    passed
    inputs
    notes
    sections
    results
}

def partsOf(name, sheet) {
    def absolute = name.startsWith('/') || name.startsWith('~/') || name.contains('://')
    matches(name, 'sumstats', absolute ? null : sheet.parent)
}
