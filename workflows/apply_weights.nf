// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.
include { filesOf } from '../functions/files'
include { tasksOf } from '../functions/tasks'
include {
    APPLY_MODEL
    SCORE_WEIGHTS
    SUM_WEIGHTS
} from '../modules/apply_weights'

// Scores the cohort with published weights or a saved model.
workflow APPLY_WEIGHTS {
    take:
    earlier // the files and planned tasks of the workflows before this one

    main:
    // Gives new people their scores, percentiles, PCs and predictions.
    APPLY_MODEL(tasksOf('APPLY_MODEL', earlier))
    apply_model = filesOf(APPLY_MODEL.out)

    // Sums a genotype file's part of every published score.
    // A task for each genotype file.
    SCORE_WEIGHTS(tasksOf('SCORE_WEIGHTS', earlier))
    score_weights = filesOf(SCORE_WEIGHTS.out)

    // Adds the genotype files' parts up to one column for each published score.
    SUM_WEIGHTS(tasksOf('SUM_WEIGHTS', earlier.mix(score_weights)))
    sum_weights = filesOf(SUM_WEIGHTS.out)

    emit:
    earlier.mix(apply_model, score_weights, sum_weights)
}
