include { json } from './functions'

// A task of its own, so that a changed --prevalence reruns nothing heavy.
process CHECK_PREVALENCE {
    input:
    val settings
    path cohort
    val code

    script:
    """
    crosspgs_step.py check_prevalence --settings ${json(settings)} --cohort ${cohort}
    """
}
