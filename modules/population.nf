// One genotype file's frequencies and call rates, and its samples for LD, kinship and PCs.
process SURVEY {
    tag "file ${index + 1}"

    input:
    val settings
    val size
    tuple val(index), path(genotypes, stageAs: 'genotypes')
    path roster
    val checked

    output:
    path '{statistics,missing}_*', emit: counts
    path '*.panel', emit: panel, optional: true
    path '*.sample', emit: sample

    script:
    """
    crosspgs_step.py survey --settings ${settings} --roster ${roster} --genotypes ${genotypes} \\
        --file ${index} --threads ${task.cpus}
    """
}

// Gathers the files' statistics of variants and people, and stops if the filters take most of either.
process QUALITY_CONTROL {
    input:
    val settings
    val size
    path parts, stageAs: 'parts/*'

    output:
    path 'statistics.parquet', emit: statistics
    path 'call_rates.parquet', emit: call_rates
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py quality_control --settings ${settings} --parts parts
    """
}

// The related pairs within one block of people, or between two.
process FIND_RELATIVES {
    tag "block ${blocks.collect { block -> block + 1 }.join(' and ')}"

    input:
    val settings
    val size
    tuple val(blocks), path(panel, stageAs: 'panel/*')
    path roster
    path statistics
    path call_rates

    output:
    path 'pairs_*.parquet'

    script:
    """
    crosspgs_step.py find_relatives --settings ${settings} --roster ${roster} --panel panel \\
        --statistics ${statistics} --call-rates ${call_rates} --blocks ${blocks.join(' ')}
    """
}

// Ancestry PCs, for a cohort whose covariates hold none.
process COMPUTE_PCS {
    input:
    val settings
    val size
    path panel, stageAs: 'panel/*'
    path roster
    path statistics
    path call_rates

    output:
    path 'pcs.parquet'

    script:
    """
    crosspgs_step.py compute_pcs --settings ${settings} --roster ${roster} --panel panel \\
        --statistics ${statistics} --call-rates ${call_rates}
    """
}

// LD for every fold and trait: the graph for clumping, and the band for the other methods.
process LD {
    input:
    val settings
    val size
    val wanted
    path roster
    path statistics
    path pcs
    path samples, stageAs: 'samples/*'

    output:
    path 'graph.ld', emit: graph, optional: true
    path 'band.ld', emit: band, optional: true
    path 'few_calls.npy', emit: few_calls
    path 'mixed', emit: mixed, optional: true
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py ld --settings ${settings} --wanted ${wanted.join(' ')} --roster ${roster} \\
        --statistics ${statistics} --pcs ${pcs} --samples ${samples} --threads ${task.cpus}
    """
}

// In a mixed cohort: who is of which ancestry, and the frequencies and LD of each.
process ANCESTRIES {
    input:
    val settings
    val size
    tuple val(wanted), val(mixed)
    path cohort
    path samples, stageAs: 'samples/*'
    path genotypes, stageAs: 'genotypes/file????'

    output:
    path '*.ancestry', emit: ancestries, optional: true
    path 'ancestries.tsv', emit: table, optional: true
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py ancestries --settings ${settings} --wanted ${wanted.join(' ')} --mixed ${mixed} \\
        --cohort ${cohort} --samples ${samples} --genotypes ${genotypes} --threads ${task.cpus}
    """
}

// Draws folds that keep families together, and completes the cohort with all that the survey found.
process SPLIT_FOLDS {
    input:
    val settings
    val size
    path cohort
    path statistics
    path call_rates
    path found, stageAs: 'found/*'

    output:
    path 'final_cohort', emit: cohort
    path '*.tsv', emit: tables
    path '*.section', emit: section
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_split.py --settings ${settings} --cohort ${cohort} --statistics ${statistics} \\
        --call-rates ${call_rates} --found found
    """
}
