// The software that tasks run with, which may be an image's and not the launching machine's.
process VERSIONS {
    input:
    val code

    output:
    path 'provenance'

    script:
    """
    crosspgs_step.py versions --out provenance/versions.tsv
    """
}
