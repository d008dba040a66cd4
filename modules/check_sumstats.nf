include { unpackKernels } from './compile'
include { json } from './functions'

// Tests every external GWAS for overlap and direction, in one task, so that they share the LD.
process CHECK_SUMSTATS {
    label 'medium'

    input:
    val settings
    path external, stageAs: 'external/*'
    path gwas, stageAs: 'gwas/*'
    path samples, stageAs: 'samples/*'
    path cohort
    path kernels
    val code

    output:
    path 'external_checks.tsv', emit: table
    path '*.html', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    ${unpackKernels(kernels)}
    crosspgs_step.py check_sumstats --settings ${json(settings)} --cohort ${cohort} --external external \\
        --gwas gwas --samples samples
    """
}
