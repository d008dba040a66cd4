// The last thing that a run does: publish and say where, or say what was wrong with the input.
include { publish } from './publish'
include { runRecord } from './provenance'

// `made` holds the run's `results`, `notes` and `inputs`.
def finish(made, parameters, code) {
    def refusal = workflow.errorMessage?.find('(?s)^(Bad input: |The disk ).*')
    if (refusal) {
        fail(refusal - 'Bad input: ')
    }
    if (!workflow.success || workflow.preview) {
        return null
    }
    if (workflow.stats.ignoredCount) {
        return fail('A task failed and your configuration ignored it, so there are no results.')
    }
    def outdir = file(parameters.outdir, glob: false)
    def logs = ['trace', 'timeline'].findResults { kind -> nextflow.Global.session.config[kind]?.file?.toString()?.find('provenance/[^/]+$') }
    def aside = null
    try {
        aside = publish(made.results, ['provenance/run.json': runRecord(parameters, made.inputs, code)], outdir, made.inputs, logs)
    }
    catch (problem) {
        def cause = rootCause(problem).toString()
        return fail(
            cause =~ 'No space left|[Qq]uota exceeded'
                ? "The disk that holds ${outdir.toUriString()} is full, or your quota there is used up. Free some space or choose another --outdir, and add -resume."
                : "Could not write the results to ${outdir.toUriString()} (${cause}). Mend that and add -resume."
        )
    }
    def told = made.notes.collect { notes -> new groovy.json.JsonSlurper().parseText(notes.getText('UTF-8')) }
    def warnings = ['first', 'warnings'].collectMany { kind -> told.collectMany { notes -> notes[kind] }.sort() }.unique()
    warnings.take(20).each { warning -> log.warn(warning) }
    if (warnings.size() > 20) {
        log.warn("report.html has ${warnings.size() - 20} more warnings.")
    }
    told.collectMany { notes -> notes.verdicts }.each { verdict -> log.info(verdict) }
    if (aside) {
        log.info("Earlier results that differ were moved to ${aside.toUriString()}")
    }
    log.info("Results: ${outdir.toUriString()}")
}

// `error` would go unheard once the run is over.
def fail(message) {
    try {
        error(message)
    }
    catch (plain) {
        log.error(message, plain)
        nextflow.Global.session.abort(plain)
    }
}

// Nextflow wraps what an included function throws.
def rootCause(problem) {
    problem.cause ? rootCause(problem.cause) : problem
}
