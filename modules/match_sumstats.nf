include { json } from './functions'

// One external GWAS, in one file or several, is matched to the cohort's variants.
process MATCH_SUMSTATS {
    label 'medium'

    input:
    tuple val(study), path(parts, stageAs: 'parts/????/*')
    path cohort
    val code

    output:
    path 'matched_*.parquet', emit: matched
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py match_sumstats --study ${json(study)} --cohort ${cohort} --files parts/*/*
    """
}
