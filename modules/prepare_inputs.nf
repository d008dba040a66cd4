// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.

// Finds who has each endpoint in the health records, and since when.
// Code: bin/crosspgs/incident/steps/read.py
// Takes: followup, keep, remove, records, endpoints
// Makes: diagnoses
process READ_RECORDS {
    tag "${title}"
    label 'records'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py READ_RECORDS --threads ${task.cpus}
    """
}

// Turns a cohort's VCF or BCF into a .pgen and its lists, or marks the file as a genome.
// Code: bin/crosspgs/genotypes/steps/decode_vcf.py
// Takes: vcf
// Makes: genotypes, variant_lists, people_lists, genome_marks
process DECODE_VCF {
    tag "${title}"
    label 'vcf_decoding'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py DECODE_VCF --threads ${task.cpus}
    """
}

// Lists the variants of --model or --weights, which are all that is read of a genome.
// Code: bin/crosspgs/genomes/steps.py
// Takes: model, weights, proxies, chain
// Makes: wanted, targets
process LIST_WANTED {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py LIST_WANTED --threads ${task.cpus}
    """
}

// Copies the records of a gVCF, VCF or consumer file that lie near the wanted variants.
// Code: bin/crosspgs/genomes/steps.py
// Takes: vcf, vcf_index, targets
// Makes: genomes
process READ_GENOME {
    tag "${title}"
    label 'vcf_decoding'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py READ_GENOME --threads ${task.cpus}
    """
}

// Calls the wanted variants in each genome, and joins everybody in one set of genotypes.
// Code: bin/crosspgs/genomes/steps.py
// Takes: reference, wanted, targets, genomes, fai
// Makes: genotypes, variant_lists, people_lists, listings
process CALL_GENOMES {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py CALL_GENOMES --threads ${task.cpus}
    """
}

// Lists a .bgen's variants and people, so that PREPARE need not stage it.
// Code: bin/crosspgs/genotypes/steps/index_bgen.py
// Takes: bgen, bgen_sample
// Makes: variant_lists, people_lists
process INDEX_BGEN {
    tag "${title}"
    label 'bgen_index'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py INDEX_BGEN --threads ${task.cpus}
    """
}

// Decides on the people, variants and covariates. It sees no phenotype, and no genotype file.
// Code: bin/crosspgs/planning/steps/prepare.py
// Takes: variant_lists, people_lists, keep, remove, extract, exclude, fold_file, train_keep, relatives, given_scores,
// earlier_relatives, earlier_sex_check, covar
// Makes: roster, survey_plan, too_many_variants
// Publishes: sex_check.tsv
process PREPARE {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py PREPARE --threads ${task.cpus}
    """
}

// Refuses a faulty --pheno before thinning, which takes a pass over the genotypes.
// Code: bin/crosspgs/cohort/steps.py
// Takes: covar, pheno, given_scores, diagnoses, roster
process CHECK_TRAITS {
    tag "${title}"
    label 'phenotypes'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py CHECK_TRAITS --threads ${task.cpus}
    """
}

// Refuses a faulty --followup before thinning, which takes a pass over the genotypes.
// Code: bin/crosspgs/risk/steps/onset.py
// Takes: covar, followup, diagnoses, roster
process CHECK_ONSET {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py CHECK_ONSET --threads ${task.cpus}
    """
}

// Lists the tasks that thin a cohort with over --max_variants.
// Code: bin/crosspgs/planning/steps/thinning.py
// Takes: configuration, roster
process PLAN_THINNING {
    tag "${title}"
    label 'medium'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py PLAN_THINNING --threads ${task.cpus}
    """
}

// Turns scoring files into terms on the cohort's variants: a folder for each genotype file.
// Code: bin/crosspgs/weights/steps/match.py
// Takes: weights, proxies, chain, roster
// Makes: terms, matching_summary
// Publishes: matching
process MATCH_WEIGHTS {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py MATCH_WEIGHTS --threads ${task.cpus}
    """
}

// Finds which variants pass the filters, and which are redundant.
// Code: bin/crosspgs/planning/steps/thinning.py
// Takes: roster, genotypes
// Makes: rated
process RATE_VARIANTS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py RATE_VARIANTS --threads ${task.cpus}
    """
}

// Makes a roster with the best of those variants.
// Code: bin/crosspgs/planning/steps/thinning.py
// Takes: roster, rated, terms
// Makes: thinned
process THIN {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py THIN --threads ${task.cpus}
    """
}

// Adds the traits of --pheno to the roster.
// Code: bin/crosspgs/cohort/steps.py
// Takes: covar, pheno, given_scores, diagnoses, thinned, roster
// Makes: cohort
process PREPARE_TRAITS {
    tag "${title}"
    label 'phenotypes'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py PREPARE_TRAITS --threads ${task.cpus}
    """
}

// Adds the age at onset in --followup to the roster.
// Code: bin/crosspgs/risk/steps/onset.py
// Takes: covar, followup, diagnoses, thinned, roster
// Makes: cohort
process PREPARE_ONSET {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py PREPARE_ONSET --threads ${task.cpus}
    """
}

// Lists the variants and people of a .bgen of --test_genotypes.
// Code: bin/crosspgs/association/steps/files.py
// Takes: test_bgen, test_bgen_sample
// Makes: test_variant_lists, test_people_lists
process INDEX_TEST_BGEN {
    tag "${title}"
    label 'bgen_index'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py INDEX_TEST_BGEN --threads ${task.cpus}
    """
}

// Turns a VCF or BCF of --test_genotypes into a .pgen and its lists.
// Code: bin/crosspgs/association/steps/files.py
// Takes: test_vcf
// Makes: test_genotypes, test_variant_lists, test_people_lists
process DECODE_TEST_VCF {
    tag "${title}"
    label 'vcf_decoding'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py DECODE_TEST_VCF --threads ${task.cpus}
    """
}

// Finds the cohort's people in a file of --test_genotypes, and puts its variants in order.
// Code: bin/crosspgs/association/steps/files.py
// Takes: exclude, roster, test_variant_lists, test_people_lists
// Makes: test_roster
process LIST_TEST_VARIANTS {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py LIST_TEST_VARIANTS --threads ${task.cpus}
    """
}

// Cuts the association into tasks, and refuses what only those would otherwise.
// Code: bin/crosspgs/association/steps/files.py
// Takes: exclude, configuration, cohort, roster, test_roster
process PLAN_ASSOCIATION {
    tag "${title}"
    label 'medium'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py PLAN_ASSOCIATION --threads ${task.cpus}
    """
}

// Stops the run if the people in a file of --test_genotypes are not who its IDs say.
// Code: bin/crosspgs/association/steps/check.py
// Takes: roster, genotypes, test_roster, test_genotypes
// Makes: identities
process CHECK_TEST_PEOPLE {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py CHECK_TEST_PEOPLE --threads ${task.cpus}
    """
}

// Reads the columns of --interactions.
// Code: bin/crosspgs/downstream/steps/modifiers.py
// Takes: covar, pheno, cohort
// Makes: modifiers
process READ_MODIFIERS {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py READ_MODIFIERS --threads ${task.cpus}
    """
}

// Reads the --sumstats sheet, and cuts the survey and the cross-prediction into tasks.
// Code: bin/crosspgs/planning/steps/prepare.py
// Takes: annotations, sumstats, configuration, survey_plan, cohort
// Makes: study_files
process PLAN_RUN {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py PLAN_RUN --threads ${task.cpus}
    """
}

// Matches one external GWAS, in one file or several, to the cohort's variants.
// Code: bin/crosspgs/external/steps/match.py
// Takes: chain, cohort, study_files
// Makes: matched
process MATCH_SUMSTATS {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py MATCH_SUMSTATS --threads ${task.cpus}
    """
}

// Joins the reports of relatives to the cohort's diseases.
// Code: bin/crosspgs/family/steps.py
// Takes: family_history, cohort
// Makes: family_reports
process READ_FAMILY_HISTORY {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py READ_FAMILY_HISTORY --threads ${task.cpus}
    """
}

// Lists each endpoint's cases and excluded people, and the people with each code.
// Code: bin/crosspgs/incident/steps/describe.py
// Takes: followup, keep, remove, diagnoses, cohort, roster
// Publishes: endpoints.tsv.gz, endpoint_counts.tsv, endpoint_codes.tsv
process LIST_ENDPOINTS {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py LIST_ENDPOINTS --threads ${task.cpus}
    """
}

// Reads --annotations for the variants in use.
// Code: bin/crosspgs/ld/steps/annotate.py
// Takes: annotations, thinned, roster
// Makes: variant_annotations
process ANNOTATE {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py ANNOTATE --threads ${task.cpus}
    """
}

// Lists the saved models that --risk_models names, so that they can be staged.
// Code: bin/crosspgs/risk/steps/list_models.py
// Takes: risk_models
// Makes: saved
process LIST_SAVED_MODELS {
    tag "${title}"

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py LIST_SAVED_MODELS --threads ${task.cpus}
    """
}

// Refuses faulty risk inputs at the start of a run whose scores are still hours away.
// Code: bin/crosspgs/risk/steps/check.py
// Takes: followup, people, saved, development, family_history, rates, mortality, model, risk_models, keep, remove,
// roster, diagnoses, cohort
process CHECK_RISK {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py CHECK_RISK --threads ${task.cpus}
    """
}
