// The toy data of -profile test.
process SIMULATE {
    input:
    val settings

    output:
    path 'toy'

    script:
    """
    crosspgs_step.py simulate --settings ${settings} --out toy
    """
}

// Lists a .bgen's variants and people, so that PREPARE need not stage it.
process INDEX_BGEN {
    tag "file ${index + 1}"
    label 'medium'

    input:
    val settings
    tuple val(index), path(bgen, stageAs: 'genotypes/*'), path(sample, stageAs: 'sample/*')

    output:
    tuple val(index), path('*.variants.parquet'), path('*.people.parquet')

    script:
    """
    crosspgs_step.py index_bgen --settings ${settings} --bgen genotypes/* --sample ${sample ? 'sample/*' : ''} --out .
    """
}

// Turns a VCF or BCF into a .pgen and its lists. It takes no parameter, so -resume keeps it.
process DECODE_VCF {
    tag "file ${index + 1}"
    label 'medium'

    input:
    val settings
    tuple val(index), path(vcf, stageAs: 'genotypes/*')

    output:
    tuple val(index), path('*.pgen'), emit: pgen
    tuple val(index), path('*.variants.parquet'), path('*.people.parquet'), emit: lists

    script:
    """
    crosspgs_step.py decode_vcf --settings ${settings} --vcf genotypes/* --out .
    """
}

// Decides on the people, variants and covariates. It sees no phenotype, and no genotype file.
process PREPARE {
    label 'medium'

    input:
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'roster', emit: roster
    path 'plan.json', emit: plan
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py prepare --settings ${settings}
    """
}

// Adds the phenotypes, from --pheno or from the follow-up.
process PREPARE_TRAITS {
    label 'medium'

    input:
    val step
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')
    path roster

    output:
    path 'cohort', emit: cohort
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py ${step} --settings ${settings} --roster ${roster}
    """
}

// Cuts the run into tasks and reads the --sumstats sheet.
process PLAN_RUN {
    input:
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')
    path cohort

    output:
    path 'plan.json', emit: plan
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py plan_run --settings ${settings} --cohort ${cohort}
    """
}

// Reads --annotations for the variants in use.
process ANNOTATE {
    label 'medium'

    input:
    tuple val(settings), path(inputs, stageAs: 'inputs/????/*')
    path roster

    output:
    path '*.annotations', emit: annotations
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py annotate --settings ${settings} --roster ${roster}
    """
}

// With too many variants: which of a file's pass the filters, and which are redundant.
process RATE_VARIANTS {
    tag "file ${index + 1}"

    input:
    val settings
    tuple val(size), val(index), path(genotypes, stageAs: 'genotypes')
    path roster

    output:
    path '*.parquet'

    script:
    """
    crosspgs_step.py rate_variants --settings ${settings} --roster ${roster} --genotypes ${genotypes} \\
        --file ${index} --threads ${task.cpus}
    """
}

// The roster with the best of those variants.
process THIN {
    input:
    val settings
    tuple val(size), path(rated), path(plan)
    path roster
    path terms, stageAs: 'terms/*'

    output:
    tuple path('thinned'), path('thinned.json'), emit: roster
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py thin --settings ${settings} --roster ${roster} --plan ${plan} --rated ${rated} --terms ${terms}
    """
}
