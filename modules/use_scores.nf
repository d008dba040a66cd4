// Made by `make graph` from the @Step declarations in bin/crosspgs. Do not edit.

// Builds the risk models, validates them against any follow-up, and applies them to any people.
// Code: bin/crosspgs/risk/steps/validate.py
// Takes: followup, people, saved, development, family_history, rates, mortality, model, risk_models, keep, remove,
// scores, summary, measured, roster, diagnoses, final_cohort
// Makes: assessed
// Publishes: risk, model
process ASSESS_RISK {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_validate_risk.py --threads ${task.cpus}
    """
}

// Lists the loci of all traits, and leaves the association's section for the report.
// Code: bin/crosspgs/association/steps/write.py
// Takes: association_summaries
// Publishes: association
process LIST_LOCI {
    tag "${title}"
    label 'medium'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py LIST_LOCI --threads ${task.cpus}
    """
}

// Joins the scores to the cohort, for all the steps that test them.
// Code: bin/crosspgs/evaluation/steps/gather.py
// Takes: final_cohort, surveyed_cohort, cohort, scores, given_scores, earlier_cohort_pcs, earlier_pcs
// Makes: tested
process GATHER_SCORES {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py GATHER_SCORES --threads ${task.cpus}
    """
}

// Tests whether each score's effect differs with each column of --interactions.
// Code: bin/crosspgs/downstream/steps/interactions.py
// Takes: tested, modifiers
// Publishes: interactions.tsv
process INTERACTIONS {
    tag "${title}"
    label 'regressions'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py INTERACTIONS --threads ${task.cpus}
    """
}

// Estimates each trait's causal effect on each outcome, from its instrument.
// Code: bin/crosspgs/downstream/steps/mendelian.py
// Takes: tested
// Publishes: mendelian.tsv
process MENDELIAN {
    tag "${title}"
    label 'regressions'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py MENDELIAN --threads ${task.cpus}
    """
}

// Estimates each score's effect within and between families, if there are enough siblings.
// Code: bin/crosspgs/downstream/steps/siblings.py
// Takes: tested
// Publishes: siblings.tsv
process COMPARE_SIBLINGS {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py COMPARE_SIBLINGS --threads ${task.cpus}
    """
}

// Measures each score against its trait and the outcomes.
// Code: bin/crosspgs/evaluation/steps/evaluate.py
// Takes: tested, candidates
// Makes: metrics, effects, table1
// Publishes: *.tsv
process EVALUATE {
    tag "${title}"
    label 'regressions'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py EVALUATE --threads ${task.cpus}
    """
}

// Writes the rows of a submission to the PGS Catalog.
// Code: bin/crosspgs/evaluation/steps/catalog.py
// Takes: tested, metrics, effects
// Publishes: pgs_catalog
process FILL_CATALOG {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py FILL_CATALOG --threads ${task.cpus}
    """
}

// Adjusts each main score for ancestry, in mean and variance. It reads no phenotype.
// Code: bin/crosspgs/evaluation/steps/percentiles.py
// Takes: tested, roster, scores
// Publishes: percentiles.tsv
process WRITE_PERCENTILES {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py WRITE_PERCENTILES --threads ${task.cpus}
    """
}

// Tests each score against the endpoints that were diagnosed after entry, by Cox regression.
// Code: bin/crosspgs/incident/steps/relate.py
// Takes: followup, keep, remove, tested, diagnoses
// Publishes: incident.tsv
process TEST_INCIDENT {
    tag "${title}"
    label 'regressions'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py TEST_INCIDENT --threads ${task.cpus}
    """
}

// Saves the run's scores as a model for other people.
// Code: bin/crosspgs/model/steps/save.py
// Takes: samples, published, terms, final_cohort, roster, cohort, averaged, genotypes
// Publishes: model
process SAVE_MODEL {
    tag "${title}"
    label 'heavy'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py SAVE_MODEL --threads ${task.cpus}
    """
}

// Writes a page for each person, with their percentile and absolute risk.
// Code: bin/crosspgs/personal/steps.py
// Takes: assessed
// Publishes: people
process WRITE_PAGES {
    tag "${title}"
    label 'tables'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py WRITE_PAGES --threads ${task.cpus}
    """
}

// Draws the sections, and joins them and the notes into one page.
// Code: bin/crosspgs/report/steps.py
// Takes: notes, sections, result_lists
// Publishes: report.html, counts.tsv, provenance, plots
process REPORT {
    tag "${title}"
    label 'medium'

    input:
    tuple val(title), val(size), val(jobs), path(inputs, stageAs: 'inputs/????/*')

    output:
    path 'made'

    script:
    """
    echo ${jobs} | crosspgs_step.py REPORT --threads ${task.cpus}
    """
}
