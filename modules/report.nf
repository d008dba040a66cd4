// Joins the workflows' sections and notes into one page.
process REPORT {
    label 'small'

    input:
    path notes, stageAs: 'notes/*'
    path sections, stageAs: 'sections/*'
    val code

    output:
    path 'report.html', emit: page
    path 'counts.tsv', emit: counts

    script:
    """
    crosspgs_report.py --notes ${notes} --sections ${sections}
    """
}
