include { json } from './functions'

// Checks and joins the inputs. The .bed files stay where they are: only their sizes are needed.
process PREPARE {
    label 'medium'

    input:
    val settings
    val genotype_files
    path bims, stageAs: 'inputs/bim/????/*'
    path fams, stageAs: 'inputs/fam/????/*'
    path pheno, stageAs: 'inputs/pheno/*'
    path covar, stageAs: 'inputs/covar/*'
    path keep, stageAs: 'inputs/keep/*'
    path remove, stageAs: 'inputs/remove/*'
    path extract, stageAs: 'inputs/extract/*'
    path exclude, stageAs: 'inputs/exclude/*'
    path fold_file, stageAs: 'inputs/fold_file/*'
    path train_keep, stageAs: 'inputs/train_keep/*'
    path relatives, stageAs: 'inputs/relatives/????/*'
    val code

    output:
    path 'cohort', emit: cohort
    path 'prepare.notes.json', emit: notes

    script:
    """
    crosspgs_step.py prepare --settings ${json(settings + [genotype_files: genotype_files])} \\
        --inputs inputs --out cohort --notes-file prepare.notes.json
    """
}

// Only these go to PREPARE, so that a change to any other parameter leaves it cached.
def prepareSettings(settings) {
    settings.subMap(
        ['traits', 'outcomes', 'binary', 'quantitative', 'missing_codes', 'average', 'transform', 'covar_cols', 'categorical', 'pcs', 'folds', 'relatives', 'ancestry', 'negative_control']
    ) + [followup: settings.followup != null]
}
