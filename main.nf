// The inputs that are given decide what runs. See --help, or docs/parameters.md.

include { finish } from './functions/ending'
include { filesBeside ; stageable } from './functions/files'
include { fileRules ; findInputs } from './functions/inputs'
include { helpText ; readParameters ; taskSettings ; trainsOnset } from './functions/parameters'
include { codeDigest } from './functions/provenance'
include { filesByName } from './functions/publish'
include { gathered ; json ; readJson ; stepInputs ; stepSettings } from './functions/steps'
include { ANNOTATE ; DECODE_VCF ; INDEX_BGEN ; PLAN_RUN ; PREPARE ; PREPARE_TRAITS ; PREPARE_TRAITS as CHECK_TRAITS ; RATE_VARIANTS ; SIMULATE ; THIN } from './modules/cohort'
include { MATCH_SUMSTATS } from './modules/external'
include { APPLY_MODEL ; SAVE_MODEL } from './modules/model'
include { REPORT } from './modules/report'
include { ASSESS_RISK ; CHECK_RISK ; LIST_SAVED_MODELS } from './modules/risk'
include { APPLY_WEIGHTS } from './workflows/apply_weights'
include { CROSS_PREDICT } from './workflows/cross_predict'
include { SURVEY_COHORT } from './workflows/survey_cohort'

workflow {
    if (params.help.toString() != 'false') {
        log.info(helpText())
        return null
    }
    def parameters = readParameters(params, args)
    def code = codeDigest()
    def names = parameters.subMap(fileRules().keySet())
    def toy_names = names.findAll { _parameter, name -> name?.startsWith('toy:') }
    def given = findInputs(names - toy_names)
    def settings = withDerived(taskSettings(parameters), given)
    def steps = stepSettings(settings, code)

    // `found` has the files where the user keeps them, and `files` as they can be staged.
    def found = toy_names ? SIMULATE(steps.simulate).map { folder -> given + findInputs(toy_names, folder) } : channel.value(given)
    def files = found.map { all -> all.collectEntries { name, paths -> [name, paths.flatten().collect { path -> stageable(path) }] } }
    def inputsOf = { step -> files.map { all -> stepInputs(step, settings, all, code) } }
    def genotypes = channel.value([])

    def made = toy_names ? [SIMULATE.out] : [] // results, notes and sections
    def used = [found.map { all -> all.values().flatten() + all.model.collect { folder -> filesByName([folder]).values() }.flatten() }]
    def checks = [] // of all that the input files alone can show
    def cohort = channel.value([])
    def scores = channel.value([])
    def summary = channel.value([])

    if (settings.genotypes) {
        def filesets = found.flatMap { all ->
            all.genotypes.indexed().collect { index, path -> [index, stageable(path), all.sidecars[index].collect { sidecar -> stageable(sidecar) }] }
        }
        INDEX_BGEN(steps.index_bgen, filesets.filter { _index, path, _sidecars -> path.extension == 'bgen' })
        DECODE_VCF(steps.decode_vcf, filesets.filter { _index, path, _sidecars -> !(path.extension in ['bed', 'pgen', 'bgen']) }.map { index, path, _sidecars -> [index, path] })
        genotypes = files.combine(DECODE_VCF.out.pgen.toList().map { rows -> rows.collectEntries() }).map { all, decoded ->
            all.genotypes.indexed().collect { index, path -> decoded[index] ?: path }
        }.first()
        def lists = filesets
            .filter { _index, path, _sidecars -> path.extension in ['bed', 'pgen'] }
            .map { index, _path, sidecars -> [index] + sidecars }
            .mix(INDEX_BGEN.out, DECODE_VCF.out.lists)
            .toSortedList { one, other -> one[0] <=> other[0] }
            .map { rows -> [variant_lists: rows.collect { row -> row[1] }, people_lists: rows.collect { row -> row[2] }] }
        PREPARE(
            found.combine(files).combine(lists).map { own, all, listed ->
                stepInputs('prepare', settings + [genotype_files: own.genotypes.collect { path -> [name: path.name, bytes: path.size()] }], all + listed + (settings.model ? [covar: []] : [:]), code)
            }.first()
        )
        cohort = PREPARE.out.roster
        made << PREPARE.out.notes
    }
    if (settings.weights) {
        APPLY_WEIGHTS(steps, inputsOf.call('match_weights'), PREPARE.out.roster, genotypes)
        scores = APPLY_WEIGHTS.out.scores
        summary = APPLY_WEIGHTS.out.summary
        checks << APPLY_WEIGHTS.out.checked
        made << APPLY_WEIGHTS.out.made
    }
    if (settings.model) {
        scores = APPLY_MODEL(inputsOf.call('apply_model'), PREPARE.out.roster, genotypes).scores
        made << APPLY_MODEL.out.made.flatten()
    }
    def saving = [cohort: cohort, trained: [], samples: [], genotypes: genotypes]
    def borrowable = settings.weights && settings.borrow?.contains('weights') ? APPLY_WEIGHTS.out.matched : []
    def training = null // the roster and the survey's plan
    if (settings.trains) {
        def traits_step = settings.pheno ? 'prepare_traits' : 'prepare_onset'
        // Thinning takes a pass over the genotypes, for which a faulty table should not wait.
        def too_many = PREPARE.out.roster.combine(PREPARE.out.plan).filter { _roster, path -> readJson(path).thin }
        def thinning = CHECK_TRAITS(traits_step, inputsOf.call(traits_step), too_many.flatMap { roster, _path -> [roster] }).cohort.combine(PREPARE.out.plan).map { _cohort, path -> [readJson(path), path] }
        RATE_VARIANTS(steps.rate_variants, thinning.combine(genotypes.map { all -> [all] }).flatMap { p, _path, all -> p.files.collect { index -> [p.sizes.RATE_VARIANTS, index, all[index]] } }, PREPARE.out.roster)
        THIN(steps.thin, thinning.combine(gathered(RATE_VARIANTS.out).map { all -> [all] }).map { p, path, all -> [p.sizes.QUALITY_CONTROL, all, path] }, PREPARE.out.roster, borrowable)
        training = THIN.out.roster.concat(PREPARE.out.roster.combine(PREPARE.out.plan)).first()
        made << THIN.out.notes
        cohort = PREPARE_TRAITS(traits_step, inputsOf.call(traits_step), training.map { roster, _path -> roster }).cohort
        PLAN_RUN(inputsOf.call('plan_run'), cohort)
    }

    def risk = channel.empty() // the settings and files that the risk steps share
    if (settings.followup || settings.people) {
        // A YAML file without the word names no saved model, and needs no task to say so.
        LIST_SAVED_MODELS(steps.list_saved_models, files.flatMap { all -> all.risk_models }.filter { yaml -> yaml.text =~ /\bfile\b/ })
        def saved = LIST_SAVED_MODELS.out
            .combine(found)
            .map { listed, all -> readJson(listed).collectEntries { name -> [name, filesBeside(name, all.risk_models[0], null)] }.findAll { _name, paths -> paths } }
            .reduce([:]) { _none, named -> named }
        def rosters = settings.genotypes ? gathered(PREPARE.out.roster) : channel.value([])
        risk = saved.combine(files).combine(rosters.map { paths -> [paths] }).map { named, all, roster ->
            [settings + [saved_models: named.keySet().toList()], all + [saved: named.values().flatten().collect { path -> stageable(path) }, scores: [], summary: [], trained: [], roster: roster]]
        }
        used << saved.map { named -> named.values().flatten() }
        if (settings.risk_score && !settings.model) {
            checks << CHECK_RISK(risk.map { values, all -> stepInputs('check_risk', values, all, code) }, cohort)
        }
    }

    if (settings.trains) {
        def plan = PLAN_RUN.out.plan.map { path -> readJson(path) }
        def studies = plan.combine(found).flatMap { p, all -> p.studies.collect { study -> [study, filesBeside(study.file, all.sumstats[0], 'sumstats')] } }
        MATCH_SUMSTATS(inputsOf.call('match_sumstats'), studies.map { study, parts -> [json(study), parts.collect { path -> stageable(path) }] }, cohort)
        def matched = gathered(MATCH_SUMSTATS.out.matched)
        ANNOTATE(inputsOf.call('annotate'), training.flatMap { roster, _path -> settings.annotations ? [roster] : [] })
        def annotations = gathered(ANNOTATE.out.annotations)
        def checked = mixed(checks + [matched, annotations]).count().map { _count -> true }

        def surveyed = SURVEY_COHORT(steps, training.map { roster, _path -> roster }, training.map { _roster, path -> readJson(path) }, cohort, plan, genotypes, checked)
        def outside = settings.weights ? APPLY_WEIGHTS.out.sums : []
        CROSS_PREDICT(steps, settings, plan, genotypes, surveyed.final_cohort, cohort, surveyed.graph, surveyed.band, surveyed.ancestries, surveyed.few_calls, surveyed.samples, matched, annotations, outside, borrowable)
        scores = CROSS_PREDICT.out.scores
        saving += [cohort: surveyed.final_cohort, trained: cohort.combine(CROSS_PREDICT.out.trained), samples: surveyed.samples, genotypes: []]
        used << studies.map { _study, parts -> parts }
        made << mixed([PREPARE_TRAITS.out.notes, PLAN_RUN.out.notes, MATCH_SUMSTATS.out.notes, ANNOTATE.out.notes, surveyed.made, CROSS_PREDICT.out.made])
    }
    made << scores

    if ((settings.save_model != null ? settings.save_model : settings.trains) && settings.validation != 'stack') {
        def published = settings.weights ? [APPLY_WEIGHTS.out.sums, APPLY_WEIGHTS.out.matched] : [[], []]
        SAVE_MODEL(steps.save_model, saving.cohort, saving.trained, saving.samples, published[0], published[1], saving.genotypes)
        made << SAVE_MODEL.out.model.mix(SAVE_MODEL.out.notes)
    }

    if (settings.followup || settings.people) {
        // Without a score there is nothing to wait for, so this step is its own early check.
        def awaited = [scores: scores, summary: summary] + (settings.trains ? [trained: saving.cohort] : [:])
        def scored = settings.risk_score || settings.model ? mixed(awaited.collect { role, own -> gathered(own).map { paths -> [(role): paths] } }).reduce { all, one -> all + one } : channel.value([:])
        ASSESS_RISK(risk.combine(scored).map { values, all, own -> stepInputs('validate_risk', values, all + own, code) })
        made << ASSESS_RISK.out.results.mix(ASSESS_RISK.out.section, ASSESS_RISK.out.notes)
    }

    // A refusal closes every channel, which must not start the report.
    def all_made = gathered(mixed(made)).filter { _paths -> !nextflow.Global.session.aborted }
    def named = { pattern -> all_made.map { paths -> paths.findAll { path -> path.name ==~ pattern } } }
    def notes = named.call('.*\\.notes\\.json')
    REPORT(steps.report, notes, named.call('.*\\.section'))

    def ended = [:]
    gathered(named.call('(?!.*\\.(section|notes\\.json)$).*').mix(REPORT.out)).subscribe { paths -> ended.results = paths }
    notes.subscribe { paths -> ended.notes = paths }
    gathered(mixed(used)).subscribe { paths -> ended.inputs = paths.unique() }
    workflow.onComplete = {
        finish(ended, parameters, code)
    }
}

// What steps may ask for besides the parameters; bin/crosspgs/api/parameters.py derives the same.
def withDerived(settings, given) {
    settings + [
        trains: settings.pheno != null || trainsOnset(settings),
        risk_score: settings.risk_score ?: (trainsOnset(settings) ? 'onset' : null),
        has_followup: settings.followup != null,
        kinship: settings.relatives in ['estimate', 'ignore'] ? settings.relatives : 'table',
        weights_names: given.weights.collect { path -> stageable(path).name.tokenize('.')[0] },
        versions: [crosspgs: workflow.manifest.version, nextflow: workflow.nextflow.version.toString()],
    ]
}

def mixed(channels) {
    channels.inject { all, one -> all.mix(one) }
}
