// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.
include { filesOf } from '../functions/files'
include { tasksOf } from '../functions/tasks'
include {
    ASSESS_RISK
    LIST_LOCI
    GATHER_SCORES
    INTERACTIONS
    MENDELIAN
    COMPARE_SIBLINGS
    EVALUATE
    FILL_CATALOG
    WRITE_PERCENTILES
    TEST_INCIDENT
    SAVE_MODEL
    WRITE_PAGES
    REPORT
} from '../modules/use_scores'

// Tests the scores, saves the model, gives absolute risks and writes the report.
workflow USE_SCORES {
    take:
    earlier // the files and planned tasks of the workflows before this one

    main:
    // STEP 6. Builds the risk models, validates them against any follow-up, and applies them to any people.
    ASSESS_RISK(tasksOf('ASSESS_RISK', earlier))
    assess_risk = filesOf(ASSESS_RISK.out)

    // Lists the loci of all traits, and leaves the association's section for the report.
    LIST_LOCI(tasksOf('LIST_LOCI', earlier))
    list_loci = filesOf(LIST_LOCI.out)

    // Joins the scores to the cohort, for all the steps that test them.
    GATHER_SCORES(tasksOf('GATHER_SCORES', earlier))
    gather_scores = filesOf(GATHER_SCORES.out)

    // Tests whether each score's effect differs with each column of --interactions.
    INTERACTIONS(tasksOf('INTERACTIONS', earlier.mix(assess_risk, list_loci, gather_scores)))
    interactions = filesOf(INTERACTIONS.out)

    // Estimates each trait's causal effect on each outcome, from its instrument.
    MENDELIAN(tasksOf('MENDELIAN', earlier.mix(assess_risk, list_loci, gather_scores)))
    mendelian = filesOf(MENDELIAN.out)

    // Estimates each score's effect within and between families, if there are enough siblings.
    COMPARE_SIBLINGS(tasksOf('COMPARE_SIBLINGS', earlier.mix(assess_risk, list_loci, gather_scores)))
    compare_siblings = filesOf(COMPARE_SIBLINGS.out)

    // Measures each score against its trait and the outcomes.
    EVALUATE(tasksOf('EVALUATE', earlier.mix(assess_risk, list_loci, gather_scores)))
    evaluate = filesOf(EVALUATE.out)

    // Writes the rows of a submission to the PGS Catalog.
    FILL_CATALOG(tasksOf('FILL_CATALOG', earlier.mix(
        assess_risk, list_loci, gather_scores, interactions, mendelian, compare_siblings, evaluate
    )))
    fill_catalog = filesOf(FILL_CATALOG.out)

    // Adjusts each main score for ancestry, in mean and variance. It reads no phenotype.
    WRITE_PERCENTILES(tasksOf('WRITE_PERCENTILES', earlier.mix(assess_risk, list_loci, gather_scores)))
    write_percentiles = filesOf(WRITE_PERCENTILES.out)

    // Tests each score against the endpoints that were diagnosed after entry, by Cox regression.
    TEST_INCIDENT(tasksOf('TEST_INCIDENT', earlier.mix(assess_risk, list_loci, gather_scores)))
    test_incident = filesOf(TEST_INCIDENT.out)

    // Saves the run's scores as a model for other people.
    SAVE_MODEL(tasksOf('SAVE_MODEL', earlier))
    save_model = filesOf(SAVE_MODEL.out)

    // Writes a page for each person, with their percentile and absolute risk.
    WRITE_PAGES(tasksOf('WRITE_PAGES', earlier.mix(assess_risk)))
    write_pages = filesOf(WRITE_PAGES.out)

    // Draws the sections, and joins them and the notes into one page.
    REPORT(tasksOf('REPORT', earlier.mix(
        assess_risk, list_loci, gather_scores, interactions, mendelian, compare_siblings, evaluate, fill_catalog,
        write_percentiles, test_incident, save_model, write_pages
    )))
    report = filesOf(REPORT.out)

    emit:
    earlier.mix(
        assess_risk, list_loci, gather_scores, interactions, mendelian, compare_siblings, evaluate, fill_catalog,
        write_percentiles, test_incident, save_model, write_pages, report
    )
}
