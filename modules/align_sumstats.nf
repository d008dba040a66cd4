// Drops the external estimates that do not fit the cohort's frequencies. Sees no phenotype.
process ALIGN_SUMSTATS {
    label 'medium'

    input:
    path matched
    path cohort
    path statistics
    val code

    output:
    path 'external_*.npz', emit: aligned
    path 'plots', emit: plots
    path '*.html', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py align_sumstats --cohort ${cohort} --statistics ${statistics} --matched ${matched}
    """
}
