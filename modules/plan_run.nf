include { json } from './functions'

// Cuts the run into tasks, and draws the samples for LD, kinship and PCs.
process PLAN_RUN {
    input:
    val settings
    path cohort
    val code

    output:
    path 'plan.json', emit: plan
    path 'ld_people.npy', emit: ld_people
    path 'panel_groups.npz', emit: panel_groups

    script:
    """
    crosspgs_step.py plan_run --settings ${json(settings)} --cohort ${cohort}
    """
}
