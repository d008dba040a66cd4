// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.

// Checks the parameters, chooses the input files, and decides which steps will run.
// Code: bin/crosspgs/configuration/steps.py
// Takes: schema
// Makes: configuration, variant_lists, people_lists, bgen, bgen_sample, vcf, vcf_index, fai, test_variant_lists,
// test_people_lists, test_bgen, test_bgen_sample, test_vcf, given_scores, earlier_pcs, earlier_cohort_pcs,
// earlier_relatives, earlier_sex_check
process CONFIGURE {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py CONFIGURE --threads ${task.cpus}
    """
}

// Writes the toy data of -profile test.
// Code: bin/crosspgs/simulation/steps.py
// Publishes: toy
process SIMULATE {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py SIMULATE --threads ${task.cpus}
    """
}
