// A batch's training GWAS as text, in plink2's columns.
process EXPORT_GWAS {
    tag "traits ${batch.first() + 1}-${batch.last() + 1}"
    label 'medium'

    input:
    val dims
    tuple val(batch), path(gwas, stageAs: 'training/*')
    path cohort
    path statistics
    val code

    output:
    path 'gwas', optional: true // the negative control may be alone in its batch

    script:
    """
    crosspgs_step.py export_gwas --cohort ${cohort} --statistics ${statistics} --gwas training \\
        --traits ${batch.join(' ')} --folds ${dims.folds} --threads ${task.cpus}
    """
}
