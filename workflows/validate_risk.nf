include { stageable } from '../functions/files'
include { ASSESS_RISK } from '../modules/assess_risk'
include { CHECK_RISK } from '../modules/check_risk'
include { LIST_SAVED_MODELS } from '../modules/list_saved_models'

// Each file is a value channel that holds a path or []. `risk_models` must be where the user put
// it, since it names files relative to itself.
workflow VALIDATE_RISK {
    take:
    settings
    followup
    development
    rates
    keep
    remove
    risk_models
    scores
    weights_summary
    cohort
    code

    main:
    def own = settings.subMap(
        ['rate_per', 'risk_score', 'horizon', 'subgroups', 'age_groups', 'ancestry', 'risk_threshold', 'par_method', 'missing_codes', 'folds', 'seed', 'validation', 'weights_names']
    )
    def models = risk_models.map { yaml -> yaml ? stageable(yaml) : [] }
    // A YAML file without the word names no saved model, and needs no task to say so.
    LIST_SAVED_MODELS(models.filter { yaml -> yaml && yaml.text =~ /\bfile\b/ }, code)
    def named = LIST_SAVED_MODELS.out
        .combine(risk_models)
        .map { names, yaml -> savedModels(new groovy.json.JsonSlurperClassic().parseText(names.text), yaml) }
        .reduce([:]) { _none, files -> files }
    def saved = named.map { files -> [files.keySet().toList(), files.values().collect { path -> stageable(path) }] }
    if (settings.risk_score) {
        CHECK_RISK(own, followup, development, rates, keep, remove, models, saved, cohort, code)
    }
    // Without --risk_score there is nothing to wait for, so this step is its own early check.
    ASSESS_RISK(own, followup, development, rates, keep, remove, models, saved, settings.risk_score ? scores : [], settings.risk_score ? weights_summary : [], code)

    notes = ASSESS_RISK.out.notes
    sections = ASSESS_RISK.out.section
    results = ASSESS_RISK.out.risk.mix(ASSESS_RISK.out.plots)
    inputs = named.map { files -> files.values().toList() }

    emit:
    notes
    sections
    results
    inputs
}

// By their names as written. A missing file is left for the step to report.
def savedModels(names, yaml) {
    def files = names.collectEntries { name ->
        [name, name.contains('://') ? file(name, glob: false) : yaml.resolveSibling(name).normalize()]
    }
    files.findAll { _name, path -> path.isFile() }
}
