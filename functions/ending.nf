// The last thing that a run does: publish and say where, or say what was wrong with the input.
include { filesByName ; publish } from './publish'
include { runRecord } from './provenance'

// What `finish` needs of all that the run has made, which is a list of what `filesOf` gives.
def outcome(made) {
    def files = made.collectMany { one -> one.files }.toSorted { entry -> entry.id }
    def paths = { kind -> files.findAll { entry -> entry.kind == kind }.collect { entry -> entry.path } }
    def given = files.findResults { entry -> entry.original }.unique()
    def inFolders = filesByName(given.findAll { path -> path.isDirectory() }).values()
    [
        results: paths.call('result'),
        notes: paths.call('notes'),
        configuration: paths.call('configuration')[0],
        inputs: given + inFolders,
    ]
}

// `made` is the run's `outcome`, and `platform` has the parameters that CONFIGURE does not see.
def finish(made, platform, code) {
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
    def outdir = file(platform.outdir, glob: false)
    def parameters = readJson(made.configuration).parameters + platform
    def logs = ['trace', 'timeline'].findResults { kind ->
        nextflow.Global.session.config[kind]?.file?.toString()?.find('provenance/[^/]+$')
    }
    def aside = null
    try {
        def record = ['provenance/run.json': runRecord(parameters, made.inputs, code)]
        aside = publish(made.results, record, outdir, made.inputs, logs)
    }
    catch (problem) {
        def cause = rootCause(problem).toString()
        return fail(
            cause =~ 'No space left|[Qq]uota exceeded'
                ? "The disk that holds ${outdir.toUriString()} is full, or your quota there is used up. " +
                    "Free some space or choose another --outdir, and add -resume."
                : "Could not write the results to ${outdir.toUriString()} (${cause}). Mend that and add -resume."
        )
    }
    def told = made.notes.collect { notes -> readJson(notes) }
    def warnings = ['first', 'warnings']
        .collectMany { kind -> told.collectMany { notes -> notes[kind] }.sort() }
        .unique()
    // The invisible marks tell the report where counts of people stand: see cells.py.
    warnings.take(20).each { warning -> log.warn(warning.replace('\u2063', '')) }
    if (warnings.size() > 20) {
        log.warn("report.html has ${warnings.size() - 20} more warnings.")
    }
    told.collectMany { notes -> notes.verdicts }.each { verdict -> log.info(verdict) }
    if (aside) {
        log.info("Earlier results that differ were moved to ${aside.toUriString()}")
    }
    log.info("Results: ${outdir.toUriString()}")
}

def readJson(path) {
    new groovy.json.JsonSlurper().parseText(path.getText('UTF-8'))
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
