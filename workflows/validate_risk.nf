include { stageable } from '../functions/files'
include { ASSESS_RISK } from '../modules/assess_risk'
include { CHECK_RISK } from '../modules/check_risk'

// Each file is a value channel that holds a path or []. `risk_models` must be where the user put
// it, since it names files relative to itself.
workflow VALIDATE_RISK {
    take:
    settings
    followup
    development
    rates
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
    def named = risk_models.map { yaml -> savedModels(yaml) }
    def saved = named.map { files -> [files.keySet().toList(), files.values().collect { path -> stageable(path) }] }
    if (settings.risk_score) {
        CHECK_RISK(own, followup, development, rates, models, saved, cohort, code)
    }
    // Without --risk_score there is nothing to wait for, so this step is its own early check.
    ASSESS_RISK(own, followup, development, rates, models, saved, settings.risk_score ? scores : [], settings.risk_score ? weights_summary : [], code)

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

// The saved models that the YAML names, by their names as written, so that they can be staged.
// Whatever is wrong with the YAML or missing is left for the step to report.
def savedModels(yaml) {
    def models = yaml ? readYaml(yaml) : null
    def entries = models instanceof Map ? models.values().findAll { entry -> entry instanceof Map && entry.file } : []
    def files = entries.collectEntries { entry ->
        def name = entry.file.toString()
        [name, name.contains('://') ? file(name, glob: false) : yaml.resolveSibling(name).normalize()]
    }
    files.findAll { _name, path -> path.isFile() }
}

def readYaml(path) {
    try {
        return new org.yaml.snakeyaml.Yaml().load(path.text)
    }
    catch (_error) {
        return null
    }
}
