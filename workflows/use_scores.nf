// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.
include { filesOf } from '../functions/files'
include { tasksOf } from '../functions/tasks'
include {
    ASSESS_RISK
    SAVE_MODEL
    WRITE_PAGES
    REPORT
} from '../modules/use_scores'

// Saves the model, turns scores into absolute risks, and writes the report.
workflow USE_SCORES {
    take:
    earlier // the files and planned tasks of the workflows before this one

    main:
    // STEP 6. Builds the risk models, validates them against any follow-up, and applies them to any people.
    ASSESS_RISK(tasksOf('ASSESS_RISK', earlier))
    assess_risk = filesOf(ASSESS_RISK.out)

    // Saves the run's scores as a model for other people.
    SAVE_MODEL(tasksOf('SAVE_MODEL', earlier))
    save_model = filesOf(SAVE_MODEL.out)

    // Writes a page for each person, with their percentile and absolute risk.
    WRITE_PAGES(tasksOf('WRITE_PAGES', earlier.mix(assess_risk)))
    write_pages = filesOf(WRITE_PAGES.out)

    // Draws the sections, and joins them and the notes into one page.
    REPORT(tasksOf('REPORT', earlier.mix(assess_risk, save_model, write_pages)))
    report = filesOf(REPORT.out)

    emit:
    earlier.mix(assess_risk, save_model, write_pages, report)
}
