// The toy data of -profile test.
process SIMULATE {
    label 'small'

    input:
    val code

    output:
    path 'toy'

    script:
    """
    crosspgs_simulate.py --out toy
    """
}
