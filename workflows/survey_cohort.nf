// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.
include { filesOf } from '../functions/files'
include { tasksOf } from '../functions/tasks'
include {
    SURVEY
    QUALITY_CONTROL
    COMPUTE_PCS
    FIND_RELATIVES
    COMPLETE_COHORT
} from '../modules/survey_cohort'

// Quality control, relatives and PCs, from one pass that sees no phenotype.
workflow SURVEY_COHORT {
    take:
    earlier // the files and planned tasks of the workflows before this one

    main:
    // Counts frequencies and call rates, and draws the samples for LD, kinship and PCs.
    // A task for each genotype file.
    SURVEY(tasksOf('SURVEY', earlier))
    survey = filesOf(SURVEY.out)

    // Filters variants and people, and stops if that takes most of either.
    QUALITY_CONTROL(tasksOf('QUALITY_CONTROL', earlier.mix(survey)))
    quality_control = filesOf(QUALITY_CONTROL.out)

    // Computes the ancestry PCs that the covariates lack.
    COMPUTE_PCS(tasksOf('COMPUTE_PCS', earlier.mix(survey, quality_control)))
    compute_pcs = filesOf(COMPUTE_PCS.out)

    // Finds the related pairs within one block of people, or between two.
    // A task for each pair of blocks of people.
    FIND_RELATIVES(tasksOf('FIND_RELATIVES', earlier.mix(survey, quality_control)))
    find_relatives = filesOf(FIND_RELATIVES.out)

    // Adds the survey's findings to a cohort that needs no folds.
    COMPLETE_COHORT(tasksOf('COMPLETE_COHORT', earlier.mix(survey, quality_control, compute_pcs, find_relatives)))
    complete_cohort = filesOf(COMPLETE_COHORT.out)

    emit:
    earlier.mix(survey, quality_control, compute_pcs, find_relatives, complete_cohort)
}
