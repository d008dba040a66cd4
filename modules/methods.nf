// A fold's training GWAS, meta-analysed if there is an external one, is clumped and thresholded.
process CLUMP {
    tag "fold ${folds.join(', ')}"

    input:
    val settings
    val size
    val methods
    tuple val(batch), val(folds), path(gwas, stageAs: 'training/*'), path(external, stageAs: 'external/*')
    path cohort
    path ld
    path ancestries

    output:
    tuple val(batch), path('fold*.fitted'), emit: fitted
    path 'clumps', emit: clumps, optional: true
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_clump.py --settings ${settings} --methods ${methods.join(',')} --traits ${batch.join(' ')} \\
        --folds ${folds.join(' ')} --cohort ${cohort} --ld ${ld} --gwas training --external external \\
        --ancestries ${ancestries} --threads ${task.cpus}
    """
}

// The other methods. Those that need the genotypes get every file, and as many folds as fit.
process FIT {
    tag "fold ${folds.join(', ')}"

    input:
    val settings
    val size
    val methods
    tuple val(batch), val(folds), path(gwas, stageAs: 'training/*'), path(external, stageAs: 'external/*')
    path cohort
    path ld
    path ancestries
    path annotations
    path genotypes, stageAs: 'genotypes/file????'
    val by_half

    output:
    tuple val(batch), path('fold*.fitted'), emit: fitted
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py fit --settings ${settings} --methods ${methods.join(',')} --traits ${batch.join(' ')} \\
        --folds ${folds.join(' ')} --cohort ${cohort} --ld ${ld} --gwas training --external external \\
        --ancestries ${ancestries} --annotations ${annotations} --threads ${task.cpus} \\
        --genotypes ${genotypes} --by-half ${by_half}
    """
}

// One pass over a group of genotype files scores every fold's candidates for a batch of traits.
process SCORE {
    tag "files ${indices.first() + 1}-${indices.last() + 1}"

    input:
    val settings
    val size
    tuple val(batch), path(fitted, stageAs: 'fitted/*'), val(indices), path(genotypes, stageAs: 'genotypes/file????')
    path cohort

    output:
    tuple val(batch), path('fold*.scored')

    script:
    """
    crosspgs_step.py score --settings ${settings} --cohort ${cohort} --fitted fitted \\
        --genotypes ${genotypes} --files ${indices.join(' ')} --threads ${task.cpus}
    """
}
