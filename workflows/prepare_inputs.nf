// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.
include { filesOf } from '../functions/files'
include { tasksOf } from '../functions/tasks'
include {
    READ_RECORDS
    DECODE_VCF
    LIST_WANTED
    READ_GENOME
    CALL_GENOMES
    INDEX_BGEN
    PREPARE
    CHECK_TRAITS
    CHECK_ONSET
    PLAN_THINNING
    MATCH_WEIGHTS
    RATE_VARIANTS
    THIN
    PREPARE_TRAITS
    PREPARE_ONSET
    INDEX_TEST_BGEN
    DECODE_TEST_VCF
    LIST_TEST_VARIANTS
    PLAN_ASSOCIATION
    CHECK_TEST_PEOPLE
    READ_MODIFIERS
    PLAN_RUN
    MATCH_SUMSTATS
    READ_FAMILY_HISTORY
    LIST_ENDPOINTS
    ANNOTATE
    LIST_SAVED_MODELS
    CHECK_RISK
} from '../modules/prepare_inputs'

// Reads and checks every input, so that a bad one ends the run early.
workflow PREPARE_INPUTS {
    take:
    earlier // the files and planned tasks of the workflows before this one

    main:
    // Finds who has each endpoint in the health records, and since when.
    READ_RECORDS(tasksOf('READ_RECORDS', earlier))
    read_records = filesOf(READ_RECORDS.out)

    // Turns a cohort's VCF or BCF into a .pgen and its lists, or marks the file as a genome.
    // A task for each genotype file.
    DECODE_VCF(tasksOf('DECODE_VCF', earlier))
    decode_vcf = filesOf(DECODE_VCF.out)

    // Lists the variants of --model or --weights, which are all that is read of a genome.
    LIST_WANTED(tasksOf('LIST_WANTED', earlier.mix(decode_vcf)))
    list_wanted = filesOf(LIST_WANTED.out)

    // Copies the records of a gVCF, VCF or consumer file that lie near the wanted variants.
    // A task for each genotype file.
    READ_GENOME(tasksOf('READ_GENOME', earlier.mix(decode_vcf, list_wanted)))
    read_genome = filesOf(READ_GENOME.out)

    // Calls the wanted variants in each genome, and joins everybody in one set of genotypes.
    CALL_GENOMES(tasksOf('CALL_GENOMES', earlier.mix(decode_vcf, list_wanted, read_genome)))
    call_genomes = filesOf(CALL_GENOMES.out)

    // Lists a .bgen's variants and people, so that PREPARE need not stage it.
    // A task for each genotype file.
    INDEX_BGEN(tasksOf('INDEX_BGEN', earlier))
    index_bgen = filesOf(INDEX_BGEN.out)

    // Decides on the people, variants and covariates. It sees no phenotype, and no genotype file.
    PREPARE(tasksOf('PREPARE', earlier.mix(decode_vcf, call_genomes, index_bgen)))
    prepare = filesOf(PREPARE.out)

    // Refuses a faulty --pheno before thinning, which takes a pass over the genotypes.
    CHECK_TRAITS(tasksOf('CHECK_TRAITS', earlier.mix(read_records, prepare)))
    check_traits = filesOf(CHECK_TRAITS.out)

    // Refuses a faulty --followup before thinning, which takes a pass over the genotypes.
    CHECK_ONSET(tasksOf('CHECK_ONSET', earlier.mix(read_records, prepare)))
    check_onset = filesOf(CHECK_ONSET.out)

    // Lists the tasks that thin a cohort with over --max_variants.
    PLAN_THINNING(tasksOf('PLAN_THINNING', earlier.mix(prepare, check_traits, check_onset)))
    plan_thinning = filesOf(PLAN_THINNING.out)

    // Turns scoring files into terms on the cohort's variants: a folder for each genotype file.
    MATCH_WEIGHTS(tasksOf('MATCH_WEIGHTS', earlier.mix(prepare)))
    match_weights = filesOf(MATCH_WEIGHTS.out)

    // Finds which variants pass the filters, and which are redundant.
    // A task for each genotype file.
    RATE_VARIANTS(tasksOf('RATE_VARIANTS', earlier.mix(
        decode_vcf, call_genomes, prepare, plan_thinning, match_weights
    )))
    rate_variants = filesOf(RATE_VARIANTS.out)

    // Makes a roster with the best of those variants.
    THIN(tasksOf('THIN', earlier.mix(prepare, plan_thinning, match_weights, rate_variants)))
    thin = filesOf(THIN.out)

    // Adds the traits of --pheno to the roster.
    PREPARE_TRAITS(tasksOf('PREPARE_TRAITS', earlier.mix(read_records, prepare, rate_variants, thin)))
    prepare_traits = filesOf(PREPARE_TRAITS.out)

    // Adds the age at onset in --followup to the roster.
    PREPARE_ONSET(tasksOf('PREPARE_ONSET', earlier.mix(read_records, prepare, rate_variants, thin)))
    prepare_onset = filesOf(PREPARE_ONSET.out)

    // Lists the variants and people of a .bgen of --test_genotypes.
    INDEX_TEST_BGEN(tasksOf('INDEX_TEST_BGEN', earlier))
    index_test_bgen = filesOf(INDEX_TEST_BGEN.out)

    // Turns a VCF or BCF of --test_genotypes into a .pgen and its lists.
    DECODE_TEST_VCF(tasksOf('DECODE_TEST_VCF', earlier))
    decode_test_vcf = filesOf(DECODE_TEST_VCF.out)

    // Finds the cohort's people in a file of --test_genotypes, and puts its variants in order.
    LIST_TEST_VARIANTS(tasksOf('LIST_TEST_VARIANTS', earlier.mix(prepare, index_test_bgen, decode_test_vcf)))
    list_test_variants = filesOf(LIST_TEST_VARIANTS.out)

    // Cuts the association into tasks, and refuses what only those would otherwise.
    PLAN_ASSOCIATION(tasksOf('PLAN_ASSOCIATION', earlier.mix(
        prepare, prepare_traits, prepare_onset, list_test_variants
    )))
    plan_association = filesOf(PLAN_ASSOCIATION.out)

    // Stops the run if the people in a file of --test_genotypes are not who its IDs say.
    CHECK_TEST_PEOPLE(tasksOf('CHECK_TEST_PEOPLE', earlier.mix(
        decode_vcf, call_genomes, prepare, decode_test_vcf, list_test_variants, plan_association
    )))
    check_test_people = filesOf(CHECK_TEST_PEOPLE.out)

    // Reads the columns of --interactions.
    READ_MODIFIERS(tasksOf('READ_MODIFIERS', earlier.mix(prepare_traits, prepare_onset)))
    read_modifiers = filesOf(READ_MODIFIERS.out)

    // Reads the --sumstats sheet, and cuts the survey and the cross-prediction into tasks.
    PLAN_RUN(tasksOf('PLAN_RUN', earlier.mix(prepare, prepare_traits, prepare_onset)))
    plan_run = filesOf(PLAN_RUN.out)

    // Matches one external GWAS, in one file or several, to the cohort's variants.
    MATCH_SUMSTATS(tasksOf('MATCH_SUMSTATS', earlier.mix(prepare_traits, prepare_onset, plan_run)))
    match_sumstats = filesOf(MATCH_SUMSTATS.out)

    // Joins the reports of relatives to the cohort's diseases.
    READ_FAMILY_HISTORY(tasksOf('READ_FAMILY_HISTORY', earlier.mix(prepare_traits, prepare_onset)))
    read_family_history = filesOf(READ_FAMILY_HISTORY.out)

    // Lists each endpoint's cases and excluded people, and the people with each code.
    LIST_ENDPOINTS(tasksOf('LIST_ENDPOINTS', earlier.mix(read_records, prepare, prepare_traits, prepare_onset)))
    list_endpoints = filesOf(LIST_ENDPOINTS.out)

    // Reads --annotations for the variants in use.
    ANNOTATE(tasksOf('ANNOTATE', earlier.mix(prepare, rate_variants, thin)))
    annotate = filesOf(ANNOTATE.out)

    // Lists the saved models that --risk_models names, so that they can be staged.
    LIST_SAVED_MODELS(tasksOf('LIST_SAVED_MODELS', earlier))
    list_saved_models = filesOf(LIST_SAVED_MODELS.out)

    // Refuses faulty risk inputs at the start of a run whose scores are still hours away.
    CHECK_RISK(tasksOf('CHECK_RISK', earlier.mix(
        read_records, prepare, prepare_traits, prepare_onset, list_saved_models
    )))
    check_risk = filesOf(CHECK_RISK.out)

    emit:
    earlier.mix(
        read_records, decode_vcf, list_wanted, read_genome, call_genomes, index_bgen, prepare, check_traits,
        check_onset, plan_thinning, match_weights, rate_variants, thin, prepare_traits, prepare_onset, index_test_bgen,
        decode_test_vcf, list_test_variants, plan_association, check_test_people, read_modifiers, plan_run,
        match_sumstats, read_family_history, list_endpoints, annotate, list_saved_models, check_risk
    )
}
