// Draws the sections, and joins them and the notes into one page.
process REPORT {
    label 'medium'

    input:
    val settings
    path notes, stageAs: 'notes/*'
    path sections, stageAs: 'sections/*'

    output:
    path '{report.html,counts.tsv,provenance,plots}'

    script:
    """
    crosspgs_step.py report --settings ${settings} --notes ${notes} --sections ${sections}
    """
}
