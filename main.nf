// The inputs that are given decide what runs. See --help, or docs/reference/parameters.md.
// Every decision is made in Python, starting in CONFIGURE. Nextflow finds the files and runs the tasks.

include { finish ; outcome } from './functions/ending'
include { filesOf } from './functions/files'
include { configuring ; simulating } from './functions/inputs'
include { helpText ; readParameters } from './functions/parameters'
include { codeDigest } from './functions/provenance'
include { CONFIGURE ; SIMULATE } from './modules/start'
include { APPLY_WEIGHTS } from './workflows/apply_weights'
include { CROSS_PREDICT } from './workflows/cross_predict'
include { PREPARE_INPUTS } from './workflows/prepare_inputs'
include { SURVEY_COHORT } from './workflows/survey_cohort'
include { USE_SCORES } from './workflows/use_scores'

workflow {
    if (params.help.toString() != 'false') {
        log.info(helpText())
        return null
    }
    def parameters = readParameters(params, args)
    def code = codeDigest()

    // Only -profile test has toy data to simulate.
    SIMULATE(channel.fromList(simulating(parameters.typed, code)))
    def simulated = filesOf(SIMULATE.out)
    CONFIGURE(simulated.toList().flatMap { toy -> configuring(parameters.typed, toy, code) })

    // Each workflow takes all that has been made so far, and adds its own files and planned tasks.
    // A step that the parameters do not call for gets no task.
    PREPARE_INPUTS(filesOf(CONFIGURE.out))
    APPLY_WEIGHTS(PREPARE_INPUTS.out)
    SURVEY_COHORT(APPLY_WEIGHTS.out)
    // The method's steps 1 to 5: split into folds, GWAS, clump, split-validate and stack.
    CROSS_PREDICT(SURVEY_COHORT.out)
    // Its step 6: build and validate absolute risks.
    USE_SCORES(CROSS_PREDICT.out)

    // Results reach --outdir only when the whole run has succeeded.
    def ended = [:]
    USE_SCORES.out.mix(simulated).toList().subscribe { made -> ended.putAll(outcome(made)) }
    workflow.onComplete = {
        finish(ended, parameters.platform, code)
    }
}
