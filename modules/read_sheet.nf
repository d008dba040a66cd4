include { json } from './functions'

// The --sumstats sheet, however it was saved, becomes JSON.
process READ_SHEET {
    input:
    val settings
    path sheet, stageAs: 'sheet/*'
    path cohort
    val code

    output:
    path 'studies.json', emit: studies
    path '*.notes.json', emit: notes

    script:
    """
    crosspgs_step.py read_sheet --settings ${json(settings)} --cohort ${cohort} --sheet sheet/*
    """
}
