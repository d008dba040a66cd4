// Manhattan and QQ plots of the whole cohort's GWAS.
process DESCRIBE_GWAS {
    label 'medium'

    input:
    val dims
    path gwas, stageAs: 'everyone/*'
    path cohort
    val code

    output:
    path 'plots', emit: plots
    path '*.html', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py describe_gwas --cohort ${cohort} --gwas everyone
    """
}
