// One external GWAS, in one file or several, is matched to the cohort's variants.
process MATCH_SUMSTATS {
    label 'medium'

    input:
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')
    tuple val(study), path(parts, stageAs: 'parts/????/*')
    path cohort

    output:
    path 'matched_*', emit: matched
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py match_sumstats --settings ${settings} --study ${study} --cohort ${cohort} \\
        --files parts/*/*
    """
}

// Drops the external estimates that do not fit the cohort's frequencies, and meta-analyses the
// studies of each ancestry. Sees no phenotype.
process ALIGN_SUMSTATS {
    input:
    val settings
    val size
    path matched
    path ancestries
    path genotypes, stageAs: 'genotypes/file????'
    path cohort

    output:
    path 'external_*', emit: aligned
    path '*.section', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py align_sumstats --settings ${settings} --cohort ${cohort} --matched ${matched} \\
        --ancestries ${ancestries} --genotypes ${genotypes}
    """
}

// Tests every external GWAS for overlap and direction, in one task, so that they share the LD.
process CHECK_SUMSTATS {
    input:
    val settings
    val size
    val no_overlap
    path external, stageAs: 'external/*'
    path gwas, stageAs: 'gwas/*'
    path ancestries
    path genotypes, stageAs: 'genotypes/file????'
    path cohort

    output:
    path 'external_checks.tsv', emit: table
    path '*.section', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py check_sumstats --settings ${settings} --no-overlap ${no_overlap.join(' ')} \\
        --cohort ${cohort} --external external --gwas gwas --ancestries ${ancestries} --genotypes ${genotypes}
    """
}
