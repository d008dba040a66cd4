// The last thing that a run does: publish and say where, or say what was wrong with the input.
include { publish } from './publish'
include { runRecord } from './provenance'

// `made` holds the run's `results`, `notes` and `inputs`.
def finish(made, parameters, code) {
    def refusal = workflow.errorMessage?.startsWith('Bad input: ') ? workflow.errorMessage : null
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
    try {
        publish(made.results, ['provenance/run.json': runRecord(parameters, made.inputs, code)], outdir, made.inputs)
    }
    catch (problem) {
        return fail("Could not write the results to ${outdir.toUriString()} (${rootCause(problem)}). Mend that and add -resume.")
    }
    def warnings = made.notes.collectMany { notes -> new groovy.json.JsonSlurper().parseText(notes.getText('UTF-8')).warnings }.unique().sort()
    warnings.take(20).each { warning -> log.warn(warning) }
    if (warnings.size() > 20) {
        log.warn("report.html has ${warnings.size() - 20} more warnings.")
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
