include { json } from './functions'

// Joins the workflows' sections and notes into one page.
process REPORT {
    input:
    val settings
    path provenance
    path notes, stageAs: 'notes/*'
    path sections, stageAs: 'sections/*'
    val code

    output:
    path 'report.html', emit: page
    path 'counts.tsv', emit: counts

    script:
    """
    crosspgs_step.py report --settings ${json(settings)} --versions ${provenance}/versions.tsv \\
        --notes ${notes} --sections ${sections}
    """
}
