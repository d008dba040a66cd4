// The toy data of -profile test.
process SIMULATE {
    input:
    val code

    output:
    path 'toy'

    script:
    """
    crosspgs_step.py simulate --out toy
    """
}
