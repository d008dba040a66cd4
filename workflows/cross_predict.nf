// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.
include { filesOf } from '../functions/files'
include { tasksOf } from '../functions/tasks'
include {
    SPLIT_FOLDS
    GWAS
    DESCRIBE_GWAS
    LD
    ANCESTRIES
    ALIGN_SUMSTATS
    CHECK_SUMSTATS
    CLUMP
    FIT
    FIT_GENOTYPES
    SCORE
    SPLIT_VALIDATE
    OFFER_WEIGHTS
    BORROW
    INSTRUMENT
    STACK
    WRITE_SCORES
    LOCO
    EXPORT_LOCO
    ASSOCIATE
    ASSOCIATE_TEST_FILE
    WRITE_ASSOCIATION
    HALF_GWAS
    FIT_HALVES
    CORRELATE
} from '../modules/cross_predict'

// Gives everybody a score that their own phenotype has not touched.
workflow CROSS_PREDICT {
    take:
    earlier // the files and planned tasks of the workflows before this one

    main:
    // STEP 1. Draws folds that keep families together, and completes the cohort with the survey's findings.
    SPLIT_FOLDS(tasksOf('SPLIT_FOLDS', earlier))
    split_folds = filesOf(SPLIT_FOLDS.out)

    // STEP 2. One pass over a genotype file gives every fold's training GWAS.
    // A task for each genotype file and batch of traits.
    GWAS(tasksOf('GWAS', earlier.mix(split_folds)))
    gwas = filesOf(GWAS.out)

    // Counts what the GWAS left out, and writes each fold's in plink2's columns.
    // A task for each batch of traits.
    DESCRIBE_GWAS(tasksOf('DESCRIBE_GWAS', earlier.mix(split_folds, gwas)))
    describe_gwas = filesOf(DESCRIBE_GWAS.out)

    // Measures LD for every fold and trait: a graph for clumping, and a band for the other methods.
    LD(tasksOf('LD', earlier))
    ld = filesOf(LD.out)

    // In a mixed cohort, finds who is of which ancestry, and the frequencies and LD of each.
    ANCESTRIES(tasksOf('ANCESTRIES', earlier.mix(split_folds, ld)))
    ancestries = filesOf(ANCESTRIES.out)

    // Drops external estimates that do not fit the cohort, and pools the studies of each ancestry.
    ALIGN_SUMSTATS(tasksOf('ALIGN_SUMSTATS', earlier.mix(split_folds, gwas, ancestries)))
    align_sumstats = filesOf(ALIGN_SUMSTATS.out)

    // Tests every external GWAS for overlap with the cohort, and for its direction.
    CHECK_SUMSTATS(tasksOf('CHECK_SUMSTATS', earlier.mix(split_folds, gwas, ancestries, align_sumstats)))
    check_sumstats = filesOf(CHECK_SUMSTATS.out)

    // STEP 3. Clumps and thresholds a fold's training GWAS, meta-analysed with any external one.
    // A task for each fold and batch of traits.
    CLUMP(tasksOf('CLUMP', earlier.mix(split_folds, gwas, ld, ancestries, align_sumstats, check_sumstats)))
    clump = filesOf(CLUMP.out)

    // Fits the methods that need a GWAS and the band of LD.
    // A task for each fold and batch of traits.
    FIT(tasksOf('FIT', earlier.mix(split_folds, gwas, ld, ancestries, align_sumstats, check_sumstats)))
    fit = filesOf(FIT.out)

    // Fits the methods that need the genotypes, in as many folds at once as fit in memory.
    // A task for each fold and batch of traits.
    FIT_GENOTYPES(tasksOf('FIT_GENOTYPES', earlier.mix(
        split_folds, gwas, ld, ancestries, align_sumstats, check_sumstats
    )))
    fit_genotypes = filesOf(FIT_GENOTYPES.out)

    // One pass over some genotype files scores every fold's candidates.
    // A task for each group of genotype files and batch of traits.
    SCORE(tasksOf('SCORE', earlier.mix(split_folds, clump, fit, fit_genotypes)))
    score = filesOf(SCORE.out)

    // STEP 4. Each half of a fold takes the candidate that does best in the other half.
    // A task for each fold and batch of traits.
    SPLIT_VALIDATE(tasksOf('SPLIT_VALIDATE', earlier.mix(split_folds, ancestries, clump, fit, fit_genotypes, score)))
    split_validate = filesOf(SPLIT_VALIDATE.out)

    // Puts the published scores and their weights in the form in which they can be borrowed.
    OFFER_WEIGHTS(tasksOf('OFFER_WEIGHTS', earlier.mix(split_folds)))
    offer_weights = filesOf(OFFER_WEIGHTS.out)

    // Blends other scores into each trait's own, across the batches of traits.
    // A task for each fold.
    BORROW(tasksOf('BORROW', earlier.mix(split_folds, split_validate, offer_weights)))
    borrow = filesOf(BORROW.out)

    // Scores each fold with the other folds' index variants under --instrument_p.
    INSTRUMENT(tasksOf('INSTRUMENT', earlier.mix(split_folds, gwas, ld, ancestries, align_sumstats, check_sumstats)))
    instrument = filesOf(INSTRUMENT.out)

    // STEP 5. Stacks the folds into one score per person, and averages their weights for new people.
    STACK(tasksOf('STACK', earlier.mix(split_folds, gwas, describe_gwas, ld, split_validate, borrow, instrument)))
    stack = filesOf(STACK.out)

    // Writes the cross-predicted scores, beside any of --weights.
    WRITE_SCORES(tasksOf('WRITE_SCORES', earlier.mix(split_folds, gwas, describe_gwas, instrument, stack)))
    write_scores = filesOf(WRITE_SCORES.out)

    // One more pass gives the recommended scores without each chromosome in turn.
    // A task for each batch of traits.
    LOCO(tasksOf('LOCO', earlier.mix(split_folds, split_validate, borrow)))
    loco = filesOf(LOCO.out)

    // Writes the scores without each chromosome for regenie, on the scale of its offsets.
    // A task for each batch of traits.
    EXPORT_LOCO(tasksOf('EXPORT_LOCO', earlier.mix(split_folds, loco)))
    export_loco = filesOf(EXPORT_LOCO.out)

    // Tests a genotype file's variants in everybody, given the score of the other chromosomes.
    ASSOCIATE(tasksOf('ASSOCIATE', earlier.mix(split_folds, loco)))
    associate = filesOf(ASSOCIATE.out)

    // Does the same for a file of --test_genotypes.
    ASSOCIATE_TEST_FILE(tasksOf('ASSOCIATE_TEST_FILE', earlier.mix(split_folds, loco)))
    associate_test_file = filesOf(ASSOCIATE_TEST_FILE.out)

    // Writes each trait's association as GWAS-SSF, with its metadata and index.
    // A task for each batch of traits.
    WRITE_ASSOCIATION(tasksOf('WRITE_ASSOCIATION', earlier.mix(split_folds, associate, associate_test_file)))
    write_association = filesOf(WRITE_ASSOCIATION.out)

    // Runs the GWAS of each half of the cohort, for --correlate.
    // A task for each genotype file and batch of traits.
    HALF_GWAS(tasksOf('HALF_GWAS', earlier.mix(split_folds, ld)))
    half_gwas = filesOf(HALF_GWAS.out)

    // Fits `bayes` in each half of the cohort, for --correlate.
    // A task for each fold and batch of traits.
    FIT_HALVES(tasksOf('FIT_HALVES', earlier.mix(split_folds, ld, half_gwas)))
    fit_halves = filesOf(FIT_HALVES.out)

    // Correlates each trait's score from one half of the cohort with the others' from the other.
    CORRELATE(tasksOf('CORRELATE', earlier.mix(split_folds, ld, half_gwas, fit_halves)))
    correlate = filesOf(CORRELATE.out)

    emit:
    earlier.mix(
        split_folds, gwas, describe_gwas, ld, ancestries, align_sumstats, check_sumstats, clump, fit, fit_genotypes,
        score, split_validate, offer_weights, borrow, instrument, stack, write_scores, loco, export_loco, associate,
        associate_test_file, write_association, half_gwas, fit_halves, correlate
    )
}
