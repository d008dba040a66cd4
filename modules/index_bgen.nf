// Lists a .bgen's variants and people, so that PREPARE need not stage it.
process INDEX_BGEN {
    tag "file ${index + 1}"
    label 'medium'

    input:
    tuple val(index), path(bgen, stageAs: 'genotypes/*'), path(sample, stageAs: 'sample/*')
    val code

    output:
    tuple val(index), path('*.variants.parquet'), path('*.people.parquet')

    script:
    """
    crosspgs_step.py index_bgen --bgen genotypes/* --sample ${sample ? 'sample/*' : ''} --out .
    """
}
