// One pass over a genotype file gives every fold's training GWAS for a batch of traits.
process GWAS {
    tag "file ${index + 1}, traits ${batch.first() + 1}-${batch.last() + 1}"

    input:
    val settings
    val size
    tuple val(batch), val(index), path(genotypes, stageAs: 'genotypes')
    path cohort
    val by_half

    output:
    tuple val(batch), path('fold*.gwas'), emit: training
    path 'everyone.*.gwas', emit: everyone

    script:
    """
    crosspgs_gwas.py --settings ${settings} --cohort ${cohort} --genotypes ${genotypes} --file ${index} \\
        --traits ${batch.join(' ')} --by-half ${by_half} --threads ${task.cpus}
    """
}

// Counts what a batch's GWAS left out, and writes its training GWAS in plink2's columns.
process DESCRIBE_GWAS {
    tag "traits ${batch.first() + 1}-${batch.last() + 1}"

    input:
    val settings
    val size
    tuple val(batch), path(training, stageAs: 'gwas/*')
    path everyone, stageAs: 'gwas/*'
    path cohort

    output:
    path 'text/gwas', emit: text, optional: true
    path '*.summary', emit: summary, optional: true
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py describe_gwas --settings ${settings} --cohort ${cohort} --gwas gwas \\
        --traits ${batch.join(' ')} --threads ${task.cpus}
    """
}
