// The inputs that are given decide what runs. See --help, or docs/parameters.md.

include { finish } from './functions/ending'
include { stageable } from './functions/files'
include { fileRules ; findInputs } from './functions/inputs'
include { helpText ; readParameters ; taskSettings } from './functions/parameters'
include { codeDigest } from './functions/provenance'
include { COMPILE ; commonKernels ; formatKernels } from './modules/compile'
include { PREPARE ; prepareSettings } from './modules/prepare'
include { REPORT } from './modules/report'
include { SIMULATE } from './modules/simulate'
include { VERSIONS } from './modules/versions'
include { WRITE_SCORES } from './modules/write_scores'
include { APPLY_WEIGHTS } from './workflows/apply_weights'
include { CROSS_PREDICT } from './workflows/cross_predict'
include { LIST_GENOTYPES } from './workflows/list_genotypes'
include { VALIDATE_RISK } from './workflows/validate_risk'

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
    def inputs = toy_names ? SIMULATE(code).map { folder -> given + findInputs(toy_names, folder) } : channel.value(given)
    def staged = { parameter -> inputs.map { found -> found[parameter].collect { path -> stageable(path) } } }
    // A sheet is passed where it stands, since the paths in it are relative to it.
    def sheet = { parameter -> inputs.map { found -> found[parameter] ? found[parameter][0] : [] } }

    def settings = taskSettings(parameters)
    settings.external = settings.sumstats != null
    settings.weights_names = given.weights.collect { path -> stageable(path).name.tokenize('.')[0] }

    def outputs = []
    def score_parts = []
    def used = [inputs.map { found -> found.values().flatten().unique() }]
    def results = VERSIONS(code)
    if (toy_names) {
        results = results.mix(SIMULATE.out)
    }
    def notes = channel.empty()
    def cohort = channel.value([])

    if (settings.genotypes) {
        LIST_GENOTYPES(inputs, code)
        PREPARE(
            prepareSettings(settings),
            inputs.map { found -> found.genotypes.collect { bed -> [name: bed.name, bytes: bed.size()] } },
            LIST_GENOTYPES.out.variants,
            LIST_GENOTYPES.out.people,
            staged.call('pheno'),
            staged.call('covar'),
            staged.call('keep'),
            staged.call('remove'),
            staged.call('extract'),
            staged.call('exclude'),
            staged.call('fold_file'),
            staged.call('train_keep'),
            staged.call('relatives'),
            code,
        )
        cohort = PREPARE.out.cohort
        notes = PREPARE.out.notes
        COMPILE(inputs.map { found -> commonKernels() + formatKernels(found.genotypes) }, [], code)
    }
    def genotypes = staged.call('genotypes').flatMap { beds -> beds.indexed().collect { index, bed -> [index, bed] } }

    if (settings.weights) {
        APPLY_WEIGHTS(settings, cohort, genotypes, staged.call('weights'), staged.call('proxies'), COMPILE.out, code)
        outputs << APPLY_WEIGHTS.out
        score_parts << APPLY_WEIGHTS.out.scores
    }
    if (settings.pheno) {
        def outside_scores = settings.weights ? APPLY_WEIGHTS.out.scores : []
        CROSS_PREDICT(settings, cohort, genotypes, sheet.call('sumstats'), outside_scores, COMPILE.out, code)
        outputs << CROSS_PREDICT.out
        used << CROSS_PREDICT.out.inputs
        score_parts << CROSS_PREDICT.out.scores
    }

    def scores = channel.value([])
    if (score_parts) {
        scores = WRITE_SCORES(settings.subMap(['validation']), allFiles(score_parts), code)
        results = results.mix(scores)
    }

    if (settings.followup) {
        def weights_summary = settings.weights ? APPLY_WEIGHTS.out.summary : []
        VALIDATE_RISK(settings, staged.call('followup'), staged.call('development'), staged.call('rates'), staged.call('keep'), staged.call('remove'), sheet.call('risk_models'), scores, weights_summary, cohort, code)
        outputs << VALIDATE_RISK.out
        used << VALIDATE_RISK.out.inputs
    }

    def all_notes = allFiles([notes] + outputs.collect { output -> output.notes })
    def versions = [version: workflow.manifest.version, nextflow: workflow.nextflow.version.toString()]
    REPORT(settings + versions, VERSIONS.out, all_notes, allFiles(outputs.collect { output -> output.sections }), code)

    def made = [:]
    allFiles([results, REPORT.out.page, REPORT.out.counts] + outputs.collect { output -> output.results }).subscribe { paths -> made.results = paths }
    all_notes.subscribe { paths -> made.notes = paths }
    allFiles(used).subscribe { paths -> made.inputs = paths }
    workflow.onComplete = {
        finish(made, parameters, code)
    }
}

// The files of several channels as one list, in an order that -resume will know again.
def allFiles(channels) {
    channels.inject { all, one -> all.mix(one) }.flatten().toSortedList { one, other -> one.name <=> other.name }
}
