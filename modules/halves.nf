// The cohort's two halves as folds, for GWAS that share nobody.
process HALVES {
    input:
    path split
    val code

    output:
    path 'halves.npy'

    script:
    """
    crosspgs_step.py halves --split ${split}
    """
}
